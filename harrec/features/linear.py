"""An I3D stream's class layer."""

from collections.abc import Mapping

import tensorflow as tf


def root(features: tf.Tensor) -> tf.Tensor:
    """Evens out the few large activations. The offset keeps the gradient finite at zero."""
    return tf.sqrt(features + 1e-8)


def direction(fitted: Mapping[str, tf.Tensor], features: tf.Tensor) -> tf.Tensor:
    """Rows `[N, D]` as standardised roots of length 1."""
    return tf.math.l2_normalize((root(features) - fitted["mean"]) * fitted["scale"], 1)


def scores(fitted: Mapping[str, tf.Tensor], features: tf.Tensor) -> tf.Tensor:
    """Rows `[N, D]` to logits `[N, classes]`. A layer that was trained with its network has no "mean"."""
    inputs = direction(fitted, features) if "mean" in fitted else features
    return tf.matmul(inputs, fitted["kernel"]) + fitted["bias"]
