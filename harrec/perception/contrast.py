"""Paper 2's preprocessing, on float32 RGB `[N, H, W, 3]` in 0..255. Its constants are our reading of the paper."""

import math
from collections.abc import Callable

import tensorflow as tf

GCN_BIAS = 10.0  # Keeps nearly flat frames from being blown up into noise.
GCN_SPREAD = 57.0  # Grey levels to a standard deviation: about ImageNet's.
ELEMENT = 15  # The side of the bottom-hat's square.


def normalize_globally(images: tf.Tensor) -> tf.Tensor:
    """Global contrast normalisation, with one mean and variance a frame, mapped back around mid-grey."""
    mean, variance = tf.nn.moments(images, (1, 2, 3), keepdims=True)
    return tf.clip_by_value(127.5 + GCN_SPREAD * (images - mean) * tf.math.rsqrt(GCN_BIAS + variance), 0, 255)


def bottom_hat(images: tf.Tensor) -> tf.Tensor:
    """The morphological closing less the image: dark details smaller than the square."""

    def dilate(x: tf.Tensor) -> tf.Tensor:
        return tf.nn.max_pool2d(tf.nn.max_pool2d(x, (ELEMENT, 1), 1, "SAME"), (1, ELEMENT), 1, "SAME")

    return -dilate(-dilate(images)) - images


def enhance_locally(images: tf.Tensor) -> tf.Tensor:
    """Deepens dark details by the bottom-hat, then applies c log(1 + x), with c such that 255 stays 255."""
    return tf.math.log1p(tf.maximum(images - bottom_hat(images), 0)) * (255 / math.log(256))


def equalize(images: tf.Tensor) -> tf.Tensor:
    """Histogram equalisation of each frame's each channel, as OpenCV does it."""
    count = tf.shape(images)[0]
    levels = tf.cast(tf.round(images), tf.int32)
    bins = levels + 256 * tf.reshape(tf.range(3 * count), [-1, 1, 1, 3])
    counts = tf.reshape(tf.math.bincount(tf.reshape(bins, [-1]), minlength=768 * count), [-1, 256])
    below = tf.cast(tf.cumsum(counts, 1), tf.float32)
    darkest = tf.reduce_min(tf.where(below > 0, below, below[:, -1:]), 1, keepdims=True)
    rest = below[:, -1:] - darkest
    table = tf.where(rest > 0, tf.round((below - darkest) * 255 / rest), tf.range(256.0))
    return tf.gather(tf.reshape(table, [-1]), bins)


CONTRASTS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "none": lambda images: images,
    "global": normalize_globally,
    "local": enhance_locally,
    "combined": lambda images: (normalize_globally(images) + enhance_locally(images)) / 2,
}
