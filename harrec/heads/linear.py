"""An I3D stream's head: one linear layer on the clip's features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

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
        return tf.math.l2_normalize(standard, 1)
    inverse_lengths = tf.math.rsqrt(tf.maximum(tf.matmul(tf.square(standard), layer["blocks"]), 1e-12))
    return standard * tf.matmul(inverse_lengths, layer["blocks"], transpose_b=True)


def scores(layer: Mapping[str, tf.Tensor], features: tf.Tensor) -> tf.Tensor:
    """Rows `[N, D]` to logits `[N, classes]`. A layer that was trained with its network takes them as they are."""
    if "mean" in layer:
        return scores_of_roots(layer, root(features))
    return tf.matmul(features, layer["kernel"]) + layer["bias"]


def scores_of_roots(layer: Mapping[str, tf.Tensor], roots: tf.Tensor) -> tf.Tensor:
    return tf.matmul(direction(layer, roots), layer["kernel"]) + layer["bias"]
