"""Operators that ONNX lacks, in terms of those that it has."""

import functools
import math
from collections.abc import Callable

import tensorflow as tf


def atan2(y: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    angle = tf.atan(y / tf.where(tf.equal(x, 0), 1e-30, x))
    return tf.where(x < 0, angle + tf.where(y < 0, -math.pi, math.pi), angle)


def search(comes_before: Callable[..., tf.Tensor], rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each of `values`, `[1, M]`, how many of the rising `rows`, `[1, N]`, come before it. It halves the range."""
    row = rows[0]

    def step(known: tf.Tensor, leap: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        further = tf.minimum(known + leap, tf.size(row))
        return tf.where(comes_before(tf.gather(row, further - 1), values), further, known), leap // 2

    start = tf.zeros_like(values, tf.int32), tf.constant(2**30)
    return tf.while_loop(lambda _, leap: leap > 0, step, start)[0]


REWRITES: dict[str, Callable[..., tf.Tensor]] = {
    "All": lambda x, axes: tf.reduce_min(tf.cast(x, tf.int32), axes) > 0,
    "Atan2": atan2,
    "DivNoNan": lambda x, y: tf.where(tf.equal(y, 0), y, x / y),
    "Log1p": lambda x: tf.math.log(1 + x),
    "LowerBound": functools.partial(search, tf.less),
    "NotEqual": lambda x, y: ~tf.equal(x, y),
    "OnesLike": lambda x: tf.fill(tf.shape(x), tf.constant(1, x.dtype)),
    "Rsqrt": lambda x: 1 / tf.sqrt(x),
    "Square": lambda x: x * x,
    "SquaredDifference": lambda x, y: tf.square(x - y),
    "UpperBound": functools.partial(search, tf.less_equal),
    "ZerosLike": lambda x: tf.fill(tf.shape(x), tf.constant(0, x.dtype)),
}
