"""Random views for fine-tuning. Each depends only on its seed, so a resumed run sees the same ones."""

import tensorflow as tf

SHIFT = 1 / 16  # With --framing=whole there is no margin to crop from, so the frame moves by up to this share.


def random_crop(prepared: tf.Tensor, size: int, has_margin: bool, draws: tf.Tensor) -> tf.Tensor:
    """Cuts the network's square from every step of `[steps, H, W, C]`, at the place that two draws in 0..1 give."""
    if not has_margin:
        margin = round(size * SHIFT)
        prepared = tf.pad(prepared, [[0, 0], [margin, margin], [margin, margin], [0, 0]], "REFLECT")
    corner = tf.cast(draws * tf.cast(tf.shape(prepared)[1:3] - size + 1, tf.float32), tf.int32)
    return prepared[:, corner[0] : corner[0] + size, corner[1] : corner[1] + size]
