"""Count which way, and how fast, things move. A network that knows only RGB takes in little of that from painted flow.

These are the histograms of flow and of motion boundaries (Laptev et al., 2008; Dalal et al., 2006), with two more for
the order of time: one of acceleration, and one of which direction follows which.
"""

import math

import tensorflow as tf

CELLS = 28  # The flow is averaged in a grid of this many cells a side.
DIRECTIONS, LENGTHS = 8, 6  # The bins. Each length is twice the one before.
SHORTEST_FLOW, SHORTEST_GRADIENT = 0.5, 0.12  # The first length, in 224ths of the frame's side.
LAGS = (1, 3, 6)  # Steps between the directions that are paired.
LEAST_SPEED = 1e-3  # Every cell counts at least as if it moved this fast, so that a still clip has a total.
WIDTH = 4 * DIRECTIONS * LENGTHS + len(LAGS) * DIRECTIONS**2


def motion_histograms(flow: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each cell counts by its speed, once the median flow, which is the camera's, is taken out.

    Args:
        flow: `[V, T, H, W, 2]`, x then y, in 224ths of the frame's side.

    Returns:
        Each step's counts, `[V, T, WIDTH]`, and the total by which they are to be divided, `[V, T, 1]`.
    """
    views, steps = tf.shape(flow)[0], tf.shape(flow)[1]
    fine = tf.image.resize(tf.reshape(flow, [-1, *flow.shape[2:]]), [2 * CELLS] * 2)
    flow = tf.reshape(tf.nn.avg_pool2d(fine, 2, 2, "VALID"), [views, steps, CELLS, CELLS, 2])
    camera = tf.sort(tf.reshape(flow, [views, steps, CELLS**2, 2]), 2)[:, :, CELLS**2 // 2]
    x, y = tf.unstack(flow - camera[:, :, None, None], 2, axis=-1)
    speed = tf.sqrt(x * x + y * y) + LEAST_SPEED
    totals = tf.reduce_sum(speed, (2, 3))[..., None]

    def count(across: tf.Tensor, down: tf.Tensor, shortest: float) -> tf.Tensor:
        """`[V, T, DIRECTIONS, LENGTHS]` of these vectors. Each is shared between the bins next to it."""
        across, down, weights = (tf.reshape(each, [views, steps, CELLS**2, 1]) for each in (across, down, speed))
        turns = tf.atan2(down, across) / math.tau * DIRECTIONS - tf.range(DIRECTIONS, dtype=tf.float32)
        octaves = tf.math.log(tf.sqrt(across * across + down * down) / shortest + 1e-6) / math.log(2)
        by_direction = _tent(turns - DIRECTIONS * tf.round(turns / DIRECTIONS)) * weights
        by_length = _tent(tf.minimum(octaves, LENGTHS - 1) - tf.range(LENGTHS, dtype=tf.float32))
        return tf.matmul(by_direction, by_length, transpose_a=True)

    moving = count(x, y, SHORTEST_FLOW)
    boundaries = [count(_later(each, 3) - each, _later(each, 2) - each, SHORTEST_GRADIENT) for each in (x, y)]
    accelerating = count(_later(x, 1) - x, _later(y, 1) - y, SHORTEST_FLOW)
    directions = tf.reduce_sum(moving, -1)
    pairs = [directions[..., None] * _later(directions / totals, 1, lag)[:, :, None] for lag in LAGS]
    counts = [tf.reshape(each, [views, steps, -1]) for each in (moving, *boundaries, accelerating, *pairs)]
    return tf.concat(counts, -1), totals


def _tent(distances: tf.Tensor) -> tf.Tensor:
    return tf.nn.relu(1 - tf.abs(distances))


def _later(values: tf.Tensor, axis: int, by: int = 1) -> tf.Tensor:
    """The values that lie `by` places further along the axis. The last ones stand for all beyond them."""
    length = tf.shape(values)[axis]
    return tf.gather(values, tf.minimum(tf.range(length) + by, length - 1), axis=axis)
