"""Turn scores into probabilities that mean what they say."""

import numpy as np
from scipy import optimize, special


def calibrate(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The factor s for which softmax(s * scores) best predicts held-out labels, and the log loss that is left.

    As in Platt's method the targets are softened by one pseudo-error, so that a few clips cannot prove certainty.
    """
    count, classes = scores.shape
    targets = np.where(np.arange(classes) == labels[:, None], count + 1, 1 / (classes - 1)) / (count + 2)
    spread = max(float(scores.std(1).mean()), 1e-6)

    def loss(power: float) -> float:
        return float(-np.sum(targets * special.log_softmax(scores * (np.exp(power) / spread), 1)))

    best = optimize.minimize_scalar(loss, bounds=(-2, 4), method="bounded")
    return float(np.exp(best.x) / spread), float(best.fun / count)
