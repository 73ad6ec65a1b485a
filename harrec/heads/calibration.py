"""Turn scores into probabilities that mean what they say."""

import numpy as np
from scipy import optimize, special

EVENNESS = 0.1  # The penalty on a weight's distance from the mean weight. It matters only when clips are few.
LEAST_WEIGHT = 0.01  # Where nothing predicts the held-out labels, the scores still rank the classes.


def calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The factor s for which softmax(s * scores) best predicts held-out labels, and the log loss that is left."""
    targets = _softened(labels, scores.shape[1])
    spread = max(float(scores.std(1).mean()), 1e-6)

    def loss(power: float) -> float:
        return float(-np.sum(targets * special.log_softmax(scores * (np.exp(power) / spread), 1)))

    best = optimize.minimize_scalar(loss, bounds=(-2, 4), method="bounded")
    return float(np.exp(best.x) / spread), float(best.fun / len(labels))


def mixing_weights(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The positive weights `[K]` for which softmax(scores @ weights) best predicts held-out labels.

    `scores` is `[N, classes, K]`. Its K kinds may have any scale, and one that tells nothing gets next to no weight.
    """
    centred = scores - scores.mean(1, keepdims=True, dtype=float)
    spreads = np.maximum(centred.std((0, 1)), 1e-6)
    standard, targets, kinds = centred / spreads, _softened(labels, scores.shape[1]), scores.shape[2]

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs, uneven = special.log_softmax(standard @ weights, 1), weights - weights.mean()
        gradient = np.tensordot(np.exp(logs) - targets, standard, 2) + 2 * EVENNESS * uneven
        return float(EVENNESS * uneven @ uneven - np.sum(targets * logs)), gradient

    bounds = [(LEAST_WEIGHT, None)] * kinds
    return optimize.minimize(loss_and_gradient, np.full(kinds, 1 / kinds), jac=True, bounds=bounds).x / spreads


def _softened(labels: np.ndarray, classes: int) -> np.ndarray:
    """As in Platt's method the targets allow for one pseudo-error, so that a few clips cannot prove certainty."""
    return np.where(np.arange(classes) == labels[:, None], len(labels) + 1, 1 / (classes - 1)) / (len(labels) + 2)
