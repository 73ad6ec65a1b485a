"""Turn scores into probabilities that mean what they say."""

import numpy as np
from scipy import optimize, special


def sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    """The factor s for which softmax(s * scores) best predicts held-out labels.

    As in Platt's method the targets are softened by one pseudo-error, so that a few clips cannot prove certainty.
    """
    count, classes = scores.shape
    targets = np.where(np.arange(classes) == labels[:, None], count + 1, 1 / (classes - 1)) / (count + 2)
    spread = max(float(scores.std(1).mean()), 1e-6)

    def loss(power: float) -> float:
        return float(-np.sum(targets * special.log_softmax(scores * (np.exp(power) / spread), 1)))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-2, 4), method="bounded").x) / spread)
