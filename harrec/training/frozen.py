"""Fit an I3D stream's class layer on features that are extracted once."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import special

from harrec.core.tensorfile import Arrays
from harrec.data.splitting import validation_splits
from harrec.heads import linear
from harrec.heads.calibration import calibrate
from harrec.heads.discriminant import fit_discriminant
from harrec.heads.head import features_for
from harrec.heads.linear import LinearHead
from harrec.scoring.outcome import Details
from harrec.training.task import Fit, Task, references

INNER_FOLDS = 5
SPANS_A_CLASS = 60  # Of recordings, whose timelines have a head of their own. Hours of them hold thousands.


def fit_frozen(task: Task) -> Fit:
    """A linear discriminant, with its probabilities calibrated on clips that each fit did not see."""
    job, fold = task.job, task.fold
    settings, dataset, labels = job.settings, job.dataset, job.dataset.labels
    if dataset.is_timelines:
        kept = set(references(dataset, fold, SPANS_A_CLASS))
        fold = dataclasses.replace(fold, train=tuple(clip for clip in fold.train if clip in kept))
    both_views = task.mirror and job.stream.mirror_use == "both_views"

    def examples(clip: int) -> np.ndarray:
        """`[examples, D]`. The first is what the head is asked about."""
        views = job.features[clip].views[:, 0]
        if both_views:
            return views.mean(0, keepdims=True)
        return views if task.mirror else views[:1]

    def fit(clips: Sequence[int] | np.ndarray) -> Arrays:
        rows = [examples(clip) for clip in clips]
        targets = np.repeat(labels[list(clips)], list(map(len, rows)))
        return fit_discriminant(np.concatenate(rows), targets, len(dataset.classes), settings.class_weighting)

    splits = validation_splits(dataset, fold, settings.seed, INNER_FOLDS)
    validation = np.concatenate([held for _, held in splits])
    scores = np.vstack([linear.scores(fit(kept), np.stack([examples(i)[0] for i in held])) for kept, held in splits])
    factor, _ = calibrate(scores, labels[validation])
    layer = fit(fold.train)
    head = LinearHead(layer | {name: np.float32(factor) * layer[name] for name in ("kernel", "bias")}, both_views)

    def features_of(clips: Sequence[int]) -> list[np.ndarray]:
        return [features_for(head, job.features[clip].views) for clip in clips]

    held_out = validation, special.softmax(factor * scores, 1)
    return task.finish(job.extractor.loaded, head, held_out, features_of, Details())
