"""Fit an I3D stream's class layer on features that are extracted once."""

from collections.abc import Sequence

import numpy as np
from scipy import special
from sklearn.linear_model import Ridge

from harrec.datasets.splitting import validation_splits
from harrec.features import linear
from harrec.streams.base import Head
from harrec.tensorfile import Arrays
from harrec.training.calibration import calibrate
from harrec.training.task import Outcome, Task

INNER_FOLDS = 5
SHRINKAGE = 0.4  # Added to the scatter of rows of length 1, so it matters less the more clips there are.
SOFTENING = 0.1  # Of the mean deviation, added to each, so that features that hardly vary are not blown up.


def fit_frozen(task: Task) -> Outcome:
    """A linear discriminant, with its probabilities calibrated on clips that each fit did not see."""
    stream, dataset, fold = task.extractor.stream, task.dataset, task.fold
    settings, labels = stream.settings, dataset.labels
    rows = task.extractor.features(dataset.clips)
    views = np.stack([each.mean(1) for each in rows])
    if not task.mirror:
        views = views[:, :1]
    elif stream.traits.get("symmetric"):
        views = views.mean(1, keepdims=True)

    def fit(clips: np.ndarray) -> Arrays:
        features, targets = views[clips].reshape(-1, views.shape[2]), np.repeat(labels[clips], views.shape[1])
        return fit_discriminant(features, targets, len(dataset.classes), settings.class_weighting)

    splits = validation_splits(dataset, fold, settings.seed, INNER_FOLDS)
    validation = np.concatenate([held for _, held in splits])
    scores = np.vstack([linear.scores(fit(kept), views[held, 0]) for kept, held in splits])
    factor, _ = calibrate(scores, labels[validation])
    layer = fit(np.array(fold.train))
    calibrated = layer | {name: np.float32(factor) * layer[name] for name in ("kernel", "bias")}
    stream.set_head(Head(calibrated, {"mirrored": task.mirror}))

    def rows_of(clips: Sequence[int]) -> list[np.ndarray]:
        return [np.concatenate(rows[i]) if stream.symmetric else rows[i][0] for i in clips]

    return task.outcome(validation, special.softmax(factor * scores, 1), rows_of)


def fit_discriminant(features: np.ndarray, labels: np.ndarray, classes: int, balanced: bool) -> Arrays:
    """Returns what `linear.scores` needs. A class without rows gets the lowest score that any of these rows gives."""
    roots = linear.root(features).numpy()
    layer = {"mean": roots.mean(0), "scale": feature_scales(roots)}
    points = linear.direction(layer, features).numpy().astype(np.float64)
    members, counts = np.eye(classes)[labels], np.bincount(labels, minlength=classes)
    centres = members.T @ points / np.maximum(counts, 1)[:, None]
    spread = points - centres[labels]
    # (scatter + shrinkage)^-1 times the centres, as a ridge regression, which is quick with few rows too.
    explained = Ridge(SHRINKAGE, fit_intercept=False, solver="cholesky").fit(spread, spread @ centres.T).coef_
    kernel = (centres - explained).T / SHRINKAGE
    bias = -np.sum(centres.T * kernel, 0) / 2 + (0 if balanced else np.log(np.maximum(counts, 1)) / len(points))
    bias[counts == 0] = np.min(points @ kernel + bias)
    return {name: array.astype(np.float32) for name, array in (layer | {"kernel": kernel, "bias": bias}).items()}


def feature_scales(features: np.ndarray) -> np.ndarray:
    deviation = features.std(0)
    return 1 / (deviation + SOFTENING * deviation.mean() + 1e-8)
