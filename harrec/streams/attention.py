"""Weight a network's maps by where things move, so that a small subject is not lost in the average."""

import tensorflow as tf

LEAST = 1e-6  # Where nothing stands out, every cell has this same weight.


def motion_weights(maps: tf.Tensor, energy: tf.Tensor) -> tf.Tensor:
    """A weight `[V, t, h, w]` for each cell of `maps`, `[V, t, h, w, C]`, from squared motion `[V, T, H, W]`.

    It is the cell's motion above that of the median cell at its time, which is the camera's or noise.
    """
    (_, _, height, width, _), views, times = maps.shape, tf.shape(maps)[0], tf.shape(maps)[1]
    cells, sides = (times, height, width), (tf.shape(energy)[1], *energy.shape[2:])
    sizes = [(side + count - 1) // count for side, count in zip(sides, cells, strict=True)]
    padding = [(0, count * size - side) for count, size, side in zip(cells, sizes, sides, strict=True)]
    by_cell = [views, times, sizes[0], height, sizes[1], width, sizes[2]]
    motion = tf.sqrt(tf.reduce_mean(tf.reshape(tf.pad(energy, [(0, 0), *padding]), by_cell), (2, 4, 6)))
    median = tf.sort(tf.reshape(motion, [views, times, height * width]))[..., height * width // 2]
    return tf.nn.relu(motion - median[..., None, None]) + LEAST
