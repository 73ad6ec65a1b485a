"""Bring frames of any size to the size at which a run works."""

import tensorflow as tf

from harrec.settings import Settings

MARGIN = 256 / 224  # Paper 1 crops 224 pixels from a short side of 256.
LONGEST = 2  # With --framing=crop, the middle of a frame up to this aspect ratio is kept.


def frame(images: tf.Tensor, settings: Settings) -> tf.Tensor:
    """uint8 `[N, H, W, 3]` to uint8: --crop's region, squeezed into a square or scaled by its short side."""
    if settings.crop:
        size = tf.cast(tf.shape(images)[1:3], tf.float32)
        left, top, right, bottom = settings.crop
        start = tf.cast(size * [top, left], tf.int32)
        stop = tf.maximum(tf.cast(tf.round(size * [bottom, right]), tf.int32), start + 1)
        images = images[:, start[0] : stop[0], start[1] : stop[1]]
    target = tf.constant([settings.frame_size] * 2)
    if settings.framing == "crop":
        shape = tf.shape(images)[1:3]
        shape = tf.minimum(shape, LONGEST * tf.reduce_min(shape))
        images = centre(images, shape[0], shape[1])
        target = tf.cast(tf.round(shape / tf.reduce_min(shape) * round(settings.frame_size * MARGIN)), tf.int32)
    return tf.saturate_cast(tf.round(tf.image.resize(images, target, antialias=True)), tf.uint8)


def centre(images: tf.Tensor, height: tf.Tensor | int, width: tf.Tensor | int) -> tf.Tensor:
    """The middle of `[N, H, W, C]`."""
    top, left = (tf.shape(images)[1] - height) // 2, (tf.shape(images)[2] - width) // 2
    return images[:, top : top + height, left : left + width]
