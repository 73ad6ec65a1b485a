"""Paper 1's flow enhancement."""

import tensorflow as tf

from harrec.motion.flow import ZERO


def enhance_flow(flow: tf.Tensor, mask: tf.Tensor, alpha: float) -> tf.Tensor:
    """Equation 1, on uint8 flow `[..., 2]` and a bool mask `[...]`.

    Inside the mask, bytes above 128 are multiplied by 1 + alpha and bytes below it by 1 - alpha. The paper does not say
    how the product becomes a byte again: here it is rounded, and saturates at 255.
    """
    byte = tf.range(256, dtype=tf.float64)
    enhanced = tf.saturate_cast(tf.round(byte * (1 + alpha * tf.sign(byte - ZERO))), tf.uint8)
    table = tf.concat([tf.cast(byte, tf.uint8), enhanced], 0)
    return tf.gather(table, tf.cast(flow, tf.int32) + 256 * tf.cast(mask, tf.int32)[..., None])
