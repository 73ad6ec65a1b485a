"""Decide, from a fold's training side alone, whether a mirrored clip still shows its class."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

from harrec.core.partition import grouped_parts
from harrec.data.clips import Dataset, Fold
from harrec.extraction.clips import stream_features
from harrec.heads import linear
from harrec.heads.discriminant import fit_discriminant
from harrec.streams.backbones import I3DBackbone
from harrec.streams.catalog import KINDS
from harrec.training.frozen import INNER_FOLDS
from harrec.training.task import Job, references

ONE_SIDED_95 = 1.64  # Standard deviations.

# From clips' indices to each stream's features `[clips, 2, D]`: of the clip, then of its mirror image.
Views = Callable[[Sequence[int]], Sequence[np.ndarray]]


def mirroring_rule(jobs: Sequence[Job]) -> Callable[[Fold], bool]:
    """Says for a fold whether these streams learn from mirrored clips: as --flip says, or as validation shows."""
    settings, dataset = jobs[0].settings, jobs[0].dataset

    judges = [job for job in jobs if job.stream.mirror_use == "both_views"]  # Then others may lack mirror images.
    judges = judges or [job for job in jobs if job.stream.mirror_use == "examples"]

    def views_of(clips: Sequence[int]) -> list[np.ndarray]:
        return [_both_views(job, clips) for job in judges]

    @functools.cache
    def mirrors(fold: Fold) -> bool:
        if settings.flip is not None:
            return settings.flip
        return mirroring_is_safe(views_of, dataset, fold, settings.seed)

    return mirrors


def _both_views(job: Job, clips: Sequence[int]) -> np.ndarray:
    """`[clips, 2, D]`. A network that is to be fine-tuned is asked as it is at the start."""
    if job.stream.tuned:
        backbone = KINDS[job.stream.name].describe(job.settings.replace(finetune="head")).backbone
        if isinstance(backbone, I3DBackbone):  # A tuned stream's view has no plain flow to count.
            backbone = dataclasses.replace(backbone, counts_motion=False)
        frozen = dataclasses.replace(job.extractor.loaded, stream=dataclasses.replace(job.stream, backbone=backbone))
        extractor = dataclasses.replace(job.extractor, loaded=frozen, views=2)
        features = stream_features([job.dataset.clips[i] for i in clips], extractor, job.cache)
    else:
        features = [job.features[i].views for i in clips]
    return np.stack([views.mean(1) for views in features]).clip(0)  # The discriminant takes roots, and FC has signs.


def mirroring_is_safe(views_of: Views, dataset: Dataset, fold: Fold, seed: int) -> bool:
    """It is safe unless two classes are each other's mirror image, or learning from mirrored clips clearly costs."""
    clips = np.array(references(dataset, fold))
    labels, classes = dataset.labels[clips], len(dataset.classes)
    plain, mirrored, learnt_both_ways = np.zeros((3, len(clips), classes))
    for views in views_of(clips.tolist()):
        for held in grouped_parts(labels, dataset.groups[clips], INNER_FOLDS, seed):
            kept = np.delete(np.arange(len(clips)), held)
            one_way = fit_discriminant(views[kept, 0], labels[kept], classes, balanced=True)
            both_ways = fit_discriminant(np.concatenate(views[kept]), labels[kept].repeat(2), classes, balanced=True)
            plain[held] += linear.scores(one_way, views[held, 0]).numpy()
            mirrored[held] += linear.scores(one_way, views[held, 1]).numpy()
            learnt_both_ways[held] += linear.scores(both_ways, views[held, 0]).numpy()
    return not (_classes_swap(plain, mirrored, labels) or _clearly_worse(learnt_both_ways, plain, labels))


def _classes_swap(plain: np.ndarray, mirrored: np.ndarray, labels: np.ndarray) -> bool:
    """Whether two classes are taken for each other when they are mirrored, and only then."""
    taken_for = {label: plain[labels == label].mean(0).argmax() for label in set(labels)}
    mirrored_to = {label: mirrored[labels == label].mean(0).argmax() for label in set(labels)}
    changed = {label: other for label, other in mirrored_to.items() if other not in (label, taken_for[label])}
    return any(changed.get(other) == label for label, other in changed.items())


def _clearly_worse(scores: np.ndarray, baseline: np.ndarray, labels: np.ndarray) -> bool:
    """McNemar's test on the clips that only one of the two gets right."""
    gains = (scores.argmax(1) == labels).astype(int) - (baseline.argmax(1) == labels)
    return bool(-gains.sum() > ONE_SIDED_95 * np.sqrt(np.count_nonzero(gains)))
