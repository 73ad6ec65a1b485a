"""Fit the layer that weighs a moment's scores with those before and after it."""

import numpy as np
from scipy import optimize, special

from harrec.core.tensorfile import Arrays

# A class's own scores count through weights that all classes share, which few examples suffice to fit. Weights from
# one class to another are held back: strongly where the classes compete anyway, and less where each has its own track.
SHARED_PENALTY, BIAS_PENALTY = 5.0, 0.5
CROSS_PENALTY = {"one track": 1000.0, "separate tracks": 5.0}
ITERATIONS = 60


def fit_context(inputs: np.ndarray, truth: np.ndarray, separate_tracks: bool) -> Arrays:
    """A logistic regression from `[N, F, classes]` to bool `[N, classes]`. Its "kernel" is `[F * classes, classes]`."""
    count, width, classes = inputs.shape
    flat, own = inputs.reshape(count, -1), np.eye(classes, dtype=np.float32)
    targets = truth.astype(np.float32) if separate_tracks else (truth / truth.sum(1, keepdims=True)).astype(np.float32)
    cross = CROSS_PENALTY["separate tracks" if separate_tracks else "one track"]
    penalties = np.repeat([SHARED_PENALTY, BIAS_PENALTY, cross], [width, classes, width * classes**2])

    def layer(values: np.ndarray) -> Arrays:
        shared, bias, crossing = np.split(values.astype(np.float32), [width, width + classes])
        kernel = crossing.reshape(width, classes, classes) + shared[:, None, None] * own
        return {"kernel": kernel.reshape(-1, classes), "bias": bias}

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        arrays = layer(values)
        logits = flat @ arrays["kernel"] + arrays["bias"]
        if separate_tracks:
            total, chances = np.logaddexp(0, logits), special.expit(logits)
        else:
            total, chances = special.logsumexp(logits, 1), special.softmax(logits, 1)
        slopes = (flat.T @ (chances - targets)).reshape(width, classes, classes)
        gradient = np.concatenate([slopes.trace(0, 1, 2), (chances - targets).sum(0), slopes.ravel()])
        fit = total.sum(dtype=float) - (targets * logits).sum(dtype=float)
        return fit + penalties @ values**2, gradient + 2 * penalties * values

    start = np.zeros(len(penalties))
    return layer(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}).x)
