"""Paper 1's flow enhancement."""

import tensorflow as tf

from harrec.perception.flow import ZERO


def enhance_flow(flow: tf.Tensor, mask: tf.Tensor, alpha: float) -> tf.Tensor:
    """Equation 1, on uint8 flow `[..., 2]` and a bool mask `[...]`.

    Inside the mask, bytes above 128 are multiplied by 1 + alpha and bytes below it by 1 - alpha. The paper does not say
    how the product becomes a byte again: here it is rounded, and saturates at 255.
    """
    byte = tf.cast(flow, tf.float64)
    change = alpha * tf.cast(mask, tf.float64)[..., None] * tf.sign(byte - ZERO)
    return tf.cast(tf.minimum(tf.round(byte * (1 + change)), 255), tf.uint8)
