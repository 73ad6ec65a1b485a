"""Fit an I3D stream's class layer on features that are extracted once."""

import numpy as np
from scipy import special
from sklearn.linear_model import Ridge
from sklearn.utils.class_weight import compute_sample_weight

from harrec.datasets.splitting import validation_splits
from harrec.streams.base import Head
from harrec.training.calibration import calibrate
from harrec.training.task import Outcome, Task

INNER_FOLDS = 5
PENALTY = 0.5  # For each standardised feature.
SOFTENING = 0.1  # Of the mean deviation, added to each, so that features that hardly vary are not blown up.


def fit_frozen(task: Task) -> Outcome:
    """Ridge regression onto the classes, with its probabilities calibrated on clips that each fit did not see."""
    stream, dataset, fold = task.extractor.stream, task.dataset, task.fold
    settings, labels = stream.settings, dataset.labels
    rows = task.extractor.features(dataset.clips)
    views = np.stack([each.mean(1) for each in rows])

    def fit(clips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, targets = views[clips].reshape(-1, views.shape[2]), np.repeat(labels[clips], views.shape[1])
        return fit_linear(features, targets, len(dataset.classes), settings.class_weighting)

    splits = validation_splits(dataset, fold, settings.seed, INNER_FOLDS)
    validation = np.concatenate([held for _, held in splits])
    layers = (fit(kept) for kept, _ in splits)
    scores = np.vstack(
        [views[held, 0] @ kernel + bias for (_, held), (kernel, bias) in zip(splits, layers, strict=True)]
    )
    factor, _ = calibrate(scores, labels[validation])
    kernel, bias = fit(np.array(fold.train))
    stream.set_head(Head({"kernel": (factor * kernel).astype(np.float32), "bias": (factor * bias).astype(np.float32)}))
    return task.outcome(validation, special.softmax(factor * scores, 1), lambda clips: [rows[i][0] for i in clips])


def fit_linear(features: np.ndarray, labels: np.ndarray, classes: int, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
    """Returns a kernel `[D, classes]` and a bias, with the standardisation folded in."""
    features = features.astype(np.float64)
    scale = feature_scales(features)
    weights = compute_sample_weight("balanced" if balanced else None, labels)
    model = Ridge(PENALTY * features.shape[1], solver="cholesky").fit(
        features * scale, np.eye(classes)[labels], weights
    )
    return (model.coef_ * scale).T, model.intercept_


def feature_scales(features: np.ndarray) -> np.ndarray:
    deviation = features.std(0)
    return 1 / (deviation + SOFTENING * deviation.mean() + 1e-8)
