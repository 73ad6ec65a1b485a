"""Foreground masks, from DeepLab or from the flow itself."""

from collections.abc import Sequence

import tensorflow as tf

from harrec.networks import deeplab
from harrec.settings import VOC_CLASSES

FRAMES_A_CALL = {"cpu": 4, "gpu": 16}  # Never 1: see `networks.unit.LEAST_IMAGES`.
MOVING = 0.004  # The least motion against the background that counts, as a share of the frame's height.


def deeplab_masks(
    network: deeplab.DeepLabV3, frames: tf.Tensor, classes: Sequence[str] = (), device: str = "cpu"
) -> tf.Tensor:
    """uint8 RGB `[N, H, W, 3]` to bool `[N, H, W]`: true where one of `classes` (default: any) is the likeliest."""
    count, height, width, _ = tf.unstack(tf.shape(frames), 4)
    batch = FRAMES_A_CALL[device]
    inside = sorted({1 + VOC_CLASSES.index(name) for name in classes or VOC_CLASSES})
    outside = [i for i in range(deeplab.CLASSES) if i not in inside]

    def segment(start: tf.Tensor) -> tf.Tensor:
        images = tf.gather(frames, tf.minimum(start + tf.range(batch), count - 1))
        images = tf.image.resize(tf.cast(images, tf.float32) / 127.5 - 1, [deeplab.SIZE] * 2)
        logits = network(tf.ensure_shape(images, [batch, deeplab.SIZE, deeplab.SIZE, 3]))
        best = (deeplab.enlarge(tf.gather(logits, side, axis=-1), height, width) for side in (inside, outside))
        return tf.greater(*(tf.reduce_max(x, 1) for x in best))

    masks = tf.map_fn(segment, tf.range(0, count, batch), fn_output_signature=tf.bool, parallel_iterations=2)
    return tf.reshape(masks, [-1, height, width])[:count]


def motion_masks(flow: tf.Tensor) -> tf.Tensor:
    """Flow `[N, H, W, 2]` in pixels to bool `[N, H, W]`: what moves against the median flow, which is the camera's."""
    samples = tf.sort(tf.reshape(flow[:, ::4, ::4], [tf.shape(flow)[0], -1, 2]), axis=1)
    camera = samples[:, tf.shape(samples)[1] // 2]
    return tf.norm(flow - camera[:, None, None], axis=-1) > MOVING * tf.cast(tf.shape(flow)[1], tf.float32)
