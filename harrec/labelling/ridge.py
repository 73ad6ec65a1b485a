"""Ridge regression from points of length 1 to class scores, solved through the examples' likeness to each other."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

PENALTY = 0.3
BIAS_PENALTY = 20.0
# A class scores less on new footage than on its examples, so in full the common classes' bias would hide the rare ones.
KEPT_OF_BIAS = 0.5


class Ridge(NamedTuple):
    """A point's scores are its likeness to the examples times `shares`, plus `bias`."""

    shares: np.ndarray  # `[N, classes]`.
    bias: np.ndarray  # `[classes]`.


def fit_ridge(likeness: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Ridge:
    """`likeness` is `[N, N]`, and `targets` `[N, classes]`."""
    if not len(targets):
        return Ridge(targets, np.zeros(targets.shape[1], np.float32))
    factor = linalg.cho_factor(likeness + np.diag(PENALTY / weights), check_finite=False)
    shares, of_ones = linalg.cho_solve(factor, targets), linalg.cho_solve(factor, np.ones(len(targets)))
    bias = shares.sum(0) / (BIAS_PENALTY + of_ones.sum())
    return Ridge((shares - np.outer(of_ones, bias)).astype(np.float32), (KEPT_OF_BIAS * bias).astype(np.float32))


def balancing_weights(classes: np.ndarray) -> np.ndarray:
    """With these, every class has the same total weight."""
    counts = np.bincount(classes)
    return len(classes) / max(int(np.count_nonzero(counts)), 1) / counts[classes]
