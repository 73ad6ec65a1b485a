"""An I3D stream's head: one linear layer on the clip's features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf


@dataclass(frozen=True)
class LinearHead:
    # "kernel" and "bias". A discriminant also has the "mean" and "scale" of its roots, and may have "blocks",
    # `[D, blocks]`, with a 1 for the block that each feature belongs to.
    arrays: Mapping[str, Any]
    both_views: bool = False  # Whether the clip's mirror image counts in the answer.

    def classify(self, features: tf.Tensor) -> tf.Tensor:
        """All of a clip's features `[N, D]` to float32 probabilities `[classes]`."""
        return tf.nn.softmax(self.evidence(features))

    def classify_each(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """`classify` for one or more clips at once, `[clips, classes]`."""
        return tf.nn.softmax(scores(self.arrays, np.stack([features.mean(0) for features in clips]))).numpy()

    def evidence(self, features: tf.Tensor) -> tf.Tensor:
        """Features to one score a class that is smooth in them, so that Grad-CAM always has a gradient."""
        return scores(self.arrays, tf.reduce_mean(features, 0, keepdims=True))[0]


def root(features: tf.Tensor) -> tf.Tensor:
    """Evens out the few large activations. The offset keeps the gradient finite at zero."""
    return tf.sqrt(features + 1e-8)


def direction(layer: Mapping[str, tf.Tensor], roots: tf.Tensor) -> tf.Tensor:
    """Rows of roots `[N, D]`, standardised and of length 1. If the layer has "blocks", each block has length 1."""
    standard = (roots - layer["mean"]) * layer["scale"]
    if "blocks" not in layer:
        squares = (standard * standard) @ np.ones((layer["scale"].shape[0], 1), np.float32)
        return standard / (squares + 1e-12) ** 0.5  # With operators alone, NumPy rows need no call of TensorFlow.
    inverse_lengths = tf.math.rsqrt(tf.maximum(tf.matmul(tf.square(standard), layer["blocks"]), 1e-12))
    return standard * tf.matmul(inverse_lengths, layer["blocks"], transpose_b=True)


def scores(layer: Mapping[str, tf.Tensor], features: tf.Tensor) -> tf.Tensor:
    """Rows `[N, D]` to logits `[N, classes]`. A layer that was trained with its network takes them as they are."""
    if "mean" in layer:
        return scores_of_roots(layer, root(features))
    return tf.matmul(features, layer["kernel"]) + layer["bias"]


def scores_of_roots(layer: Mapping[str, tf.Tensor], roots: tf.Tensor) -> tf.Tensor:
    return direction(layer, roots) @ layer["kernel"] + layer["bias"]
