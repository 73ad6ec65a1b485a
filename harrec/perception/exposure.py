"""Brighten a dark clip. One curve serves all its frames, since a curve for each would look like motion."""

import numpy as np
import tensorflow as tf

from harrec.perception.flow import to_grey

STRIDE = 4  # The curve is found from one frame, row and column in this many.
BRIGHT, DARK = 90.0, 45.0  # Mean grey levels. The curve sets in below the first, and has full strength at the second.
BLACK, WHITE = 0.01, 0.998  # The quantiles of the grey levels that are stretched to black and to white.
LEAST_RANGE = 12.0  # Grey levels. Stretching fewer would show nothing but noise.
MEAN = 0.4  # After the stretch, the mildest of `GAMMAS` is taken that lifts the mean to this share of white.
GAMMAS = np.linspace(1, 0.35, 27, dtype=np.float32)
SAMPLES = 512  # Evenly spaced quantiles, which stand for all the pixels.


def brighten(frames: tf.Tensor) -> tf.Tensor:
    """uint8 RGB `[N, H, W, 3]` to the same. A clip that is well lit is returned as it is."""
    curve = curve_for(frames)
    return tf.cond(tf.size(curve) > 0, lambda: tf.gather(curve, tf.cast(frames, tf.int32)), lambda: frames)


def curve_for(frames: tf.Tensor) -> tf.Tensor:
    """What each of the 256 levels becomes, as uint8. It is empty for a clip that is well lit."""
    grey = tf.reshape(to_grey(frames[::STRIDE, ::STRIDE, ::STRIDE]), [-1])
    strength = tf.minimum((BRIGHT - tf.reduce_mean(grey)) / (BRIGHT - DARK), 1)
    return tf.cond(strength > 0, lambda: _curve(grey, strength), lambda: tf.zeros([0], tf.uint8))


def _curve(grey: tf.Tensor, strength: tf.Tensor) -> tf.Tensor:
    ordered = tf.sort(grey)

    def quantiles(shares: np.ndarray | float) -> tf.Tensor:
        return tf.gather(ordered, tf.cast(tf.cast(tf.size(grey) - 1, tf.float32) * shares, tf.int32))

    black = strength * quantiles(BLACK)
    white = 255 + strength * (tf.maximum(quantiles(WHITE), black + LEAST_RANGE) - 255)

    def stretched(levels: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value((levels - black) / (white - black), 0, 1)

    means = tf.reduce_mean(stretched(quantiles((np.arange(SAMPLES) + 0.5) / SAMPLES)) ** GAMMAS[:, None], 1)
    too_mild = tf.reduce_sum(tf.cast(means[:-1] < MEAN * strength, tf.int32))
    return tf.cast(tf.round(255 * stretched(tf.range(256.0)) ** tf.gather(GAMMAS, too_mild)), tf.uint8)
