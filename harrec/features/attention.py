"""Weight a network's maps by where things move, so that a small subject is not lost in the average."""

import tensorflow as tf

from harrec.networks import i3d

LEAST = 1e-6  # Where nothing stands out, every cell has this same weight.


def attend(maps: tf.Tensor, energy: tf.Tensor) -> tf.Tensor:
    """Scales maps `[t, h, w, C]` so that their average is weighted by squared motion `[T, H, W]`. Sizes are static.

    A cell's weight is its motion above that of the median cell at its time, which is the camera's or noise.
    """
    sides = [(cells, -(-side // cells)) for cells, side in zip(maps.shape[:3], energy.shape, strict=True)]
    energy = tf.pad(energy, [(0, cells * each - side) for (cells, each), side in zip(sides, energy.shape, strict=True)])
    motion = tf.sqrt(tf.reduce_mean(tf.reshape(energy, [n for pair in sides for n in pair]), (1, 3, 5)))
    ranked = tf.sort(tf.reshape(motion, [maps.shape[0], -1]))
    weights = tf.nn.relu(motion - ranked[:, ranked.shape[1] // 2, None, None])[..., None] + LEAST
    return tf.cast(maps, tf.float32) * (weights / i3d.average(weights[None])[0])
