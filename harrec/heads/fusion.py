"""Fuse the streams' scores: as paper 1 does, or with fitted weights."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from harrec.heads.calibration import mixing_weights

SMALLEST = 1e-30


def fusion_weights(accuracies: Sequence[float], fusion: str) -> np.ndarray:
    """Each stream's validation accuracy, or ones for averaged fusion and where no stream got a clip right."""
    return np.array(accuracies, float) if fusion == "weighted" and any(accuracies) else np.ones(len(accuracies))


def fitted_weights(probabilities: Sequence[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The weights with which the streams' probabilities for validation clips, each `[N, classes]`, fuse best."""
    return mixing_weights(np.log(np.maximum(np.stack(probabilities, -1), SMALLEST)), labels)


def fuse(
    probabilities: Sequence[tf.Tensor], weights: Sequence[float] | np.ndarray, fusion: str, scores: str
) -> tf.Tensor:
    """Equation 2 for any number of streams, each `[..., classes]`: the sum of weight times score.

    The paper does not say whether a score is a probability or a logit; `scores` does. The sum is divided by the
    weights' total, which changes no ranking and makes the result a distribution. The "fitted" `fusion` departs from
    the paper: it always adds logits, and its weights keep their total, since streams that agree are surer together.
    """
    stacked, is_fitted = tf.cast(tf.stack(list(probabilities), -1), tf.float32), fusion == "fitted"
    shares = tf.constant(weights if is_fitted else np.divide(weights, np.sum(weights)), tf.float32)
    if is_fitted or scores == "logits":
        return tf.nn.softmax(tf.reduce_sum(tf.math.log(tf.maximum(stacked, SMALLEST)) * shares, -1))
    return tf.reduce_sum(stacked * shares, -1)
