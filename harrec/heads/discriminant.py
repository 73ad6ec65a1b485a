"""Fit a shrunk linear discriminant."""

import numpy as np
from scipy import linalg

from harrec.core.tensorfile import Arrays
from harrec.heads import linear

SHRINKAGE = 0.25  # Added to the scatter of rows of length 1, so it matters less the more clips there are.
SOFTENING = 0.1  # Of the mean deviation, added to each, so that features that hardly vary are not blown up.


def fit_discriminant(features: np.ndarray, labels: np.ndarray, classes: int, balanced: bool) -> Arrays:
    """Returns what `linear.scores` needs. A class without rows gets the lowest score that any of these rows gives."""
    return fit_on_roots(linear.root(features).numpy(), labels, classes, balanced, SHRINKAGE)


def fit_on_roots(roots: np.ndarray, labels: np.ndarray, classes: int, balanced: bool, shrinkage: float) -> Arrays:
    layer = {"mean": roots.mean(0), "scale": feature_scales(roots)}
    return layer | fit_on_points(linear.direction(layer, roots), labels, classes, balanced, shrinkage)


def fit_on_points(points: np.ndarray, labels: np.ndarray, classes: int, balanced: bool, shrinkage: float) -> Arrays:
    """The "kernel" and "bias" for rows of length 1."""
    members, counts = np.eye(classes, dtype=np.float32)[labels], np.bincount(labels, minlength=classes)
    centres = members.T @ points / np.maximum(counts, 1, dtype=np.float32)[:, None]
    kernel = _divide_by_scatter(points - centres[labels], centres.T, shrinkage)
    bias = -np.sum(centres.T * kernel, 0) / 2
    if not balanced:
        bias += np.log(np.maximum(counts, 1)) / len(points)
    bias[counts == 0] = np.min(points @ kernel + bias)
    return {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}


def feature_scales(features: np.ndarray) -> np.ndarray:
    deviation = features.std(0)
    return 1 / (deviation + SOFTENING * deviation.mean() + 1e-8)


def _divide_by_scatter(spread: np.ndarray, columns: np.ndarray, shrinkage: float) -> np.ndarray:
    """`(spread.T @ spread + shrinkage I)^-1 @ columns`. With few rows, Woodbury's identity gives a smaller system."""
    rows, features = spread.shape
    if rows >= features:
        return linalg.cho_solve(
            linalg.cho_factor(spread.T @ spread + shrinkage * np.eye(features, dtype=np.float32)), columns
        )
    small = linalg.cho_factor(spread @ spread.T + shrinkage * np.eye(rows, dtype=np.float32))
    return (columns - spread.T @ linalg.cho_solve(small, spread @ columns)) / shrinkage
