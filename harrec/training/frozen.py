"""Fit an I3D stream's class layer on features that are extracted once."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import special

from harrec.data.splitting import validation_splits
from harrec.heads.calibration import mixing_weights
from harrec.heads.linear import LinearHead
from harrec.heads.mixture import Candidates, fit_candidates
from harrec.scoring.outcome import Details
from harrec.streams.backbones import I3DBackbone
from harrec.training.task import Fit, Task, references

INNER_FOLDS = 5
SPANS_A_CLASS = 60  # Of recordings, whose timelines have a head of their own. Hours of them hold thousands.


def fit_frozen(task: Task) -> Fit:
    """Linear discriminants, mixed so as to predict the clips that each fit did not see."""
    job, fold = task.job, task.fold
    settings, dataset, labels = job.settings, job.dataset, job.dataset.labels
    if dataset.is_timelines:
        kept = set(references(dataset, fold, SPANS_A_CLASS))
        fold = dataclasses.replace(fold, train=tuple(clip for clip in fold.train if clip in kept))
    assert isinstance(job.stream.backbone, I3DBackbone)
    widths = job.stream.backbone.block_widths
    both_views = task.mirror and job.stream.mirror_use == "both_views"

    def examples(clip: int) -> np.ndarray:
        """`[examples, D]`. The first is what the head is asked about."""
        views = job.features[clip].views[:, 0]
        if both_views:
            return views.mean(0, keepdims=True)
        return views if task.mirror else views[:1]

    def fit(clips: Sequence[int] | np.ndarray) -> Candidates:
        rows = [examples(clip) for clip in clips]
        targets = np.repeat(labels[list(clips)], list(map(len, rows)))
        return fit_candidates(np.concatenate(rows), widths, targets, len(dataset.classes), settings.class_weighting)

    splits = validation_splits(dataset, fold, settings.seed, INNER_FOLDS)
    validation = np.concatenate([held for _, held in splits])
    scores = np.vstack([fit(kept).scores(np.stack([examples(i)[0] for i in held])) for kept, held in splits])
    weights = mixing_weights(scores, labels[validation])
    head = LinearHead(fit(fold.train).mixed(weights), both_views)

    def features_of(clips: Sequence[int]) -> list[np.ndarray]:
        return [examples(clip)[:1] for clip in clips]

    held_out = validation, special.softmax(scores @ weights, 1)
    return task.finish(job.extractor.loaded, head, held_out, features_of, Details())
