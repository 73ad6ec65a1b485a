"""Foreground masks, from DeepLab or from the flow itself."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from harrec.core.settings import VOC_CLASSES

FRAMES_A_CALL = {"cpu": 2, "gpu": 16, "onnx": 2}  # Never 1: see `networks.unit.LEAST_IMAGES`.
MOVING = 0.004  # The least motion against the background that counts, as a share of the frame's height.


def deeplab_masks(
    weights: Mapping[str, tf.Tensor], frames: tf.Tensor, size: tf.Tensor, classes: Sequence[str], device: str
) -> tf.Tensor:
    """uint8 RGB `[N, H, W, 3]` to bool `[N, *size]`: true where one of `classes`, or any if none, is the likeliest."""
    from harrec.networks import deeplab, tensors  # They import Keras, which a stored graph does not need.

    with tf.init_scope():
        network = deeplab.empty_network()
    count, batch = tf.shape(frames)[0], FRAMES_A_CALL[device]
    inside = sorted({1 + VOC_CLASSES.index(name) for name in classes or VOC_CLASSES})
    outside = [i for i in range(deeplab.CLASSES) if i not in inside]

    def segment(start: tf.Tensor) -> tf.Tensor:
        images = tf.gather(frames, tf.minimum(start + tf.range(batch), count - 1))
        images = tf.image.resize(tf.cast(images, tf.float32) / 127.5 - 1, [deeplab.SIZE] * 2)
        with tensors.using(network, weights):
            logits = network(tf.ensure_shape(images, [batch, deeplab.SIZE, deeplab.SIZE, 3]))
        best = (deeplab.enlarge(tf.gather(logits, side, axis=-1), size[0], size[1]) for side in (inside, outside))
        return tf.greater(*(tf.reduce_max(x, 1) for x in best))

    masks = tf.map_fn(segment, tf.range(0, count, batch), fn_output_signature=tf.bool, parallel_iterations=2)
    return tf.reshape(masks, [-1, size[0], size[1]])[:count]


def key_steps(count: tf.Tensor, every: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Picks one of `count` steps in about `every`. Returns those, and for each step the number of its nearest."""
    keys = (count + every - 1) // every
    return (2 * tf.range(keys) + 1) * count // (2 * keys), (2 * tf.range(count) + 1) * keys // (2 * count)


def carry(masks: tf.Tensor, shifts: tf.Tensor) -> tf.Tensor:
    """Gives each pixel the value of `masks`, bool `[N, H, W]`, at `shifts` pixels from it, `[N, H, W, 2]`, x then y."""
    count, height, width = tf.unstack(tf.shape(masks), 3)
    right, down = tf.unstack(tf.cast(tf.round(shifts), tf.int32), 2, axis=-1)
    columns = tf.clip_by_value(tf.range(width) + right, 0, width - 1)
    rows = tf.clip_by_value(tf.range(height)[:, None] + down, 0, height - 1)
    return tf.gather(tf.reshape(masks, [-1]), (tf.range(count)[:, None, None] * height + rows) * width + columns)


def motion_masks(flow: tf.Tensor) -> tf.Tensor:
    """Flow `[N, H, W, 2]` in pixels to bool `[N, H, W]`: what moves against the median flow, which is the camera's."""
    samples = tf.sort(tf.reshape(flow[:, ::4, ::4], [tf.shape(flow)[0], -1, 2]), axis=1)
    camera = samples[:, tf.shape(samples)[1] // 2]
    return tf.norm(flow - camera[:, None, None], axis=-1) > MOVING * tf.cast(tf.shape(flow)[1], tf.float32)
