"""How much moves in a clip. Features alone do not tell an idle scene from a quiet action."""

from typing import Any

import tensorflow as tf

from harrec.inputs import sampling
from harrec.motion.flow import to_grey
from harrec.streams.base import Sensor

CELLS = 16


class Activity(Sensor):
    name = "activity"
    chunk = 16

    def recipes(self) -> tuple[list[Any], list[Any]]:
        return [], []

    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        return sampling.frame_indices(times, sampling.window_times(times, duration, self.chunk, 0))[:, None]

    def normalize(self, prepared: tf.Tensor) -> tf.Tensor:
        """The mean grey level of each cell of a coarse grid, in which noise averages out."""
        size = CELLS * (self.settings.frame_size // CELLS)
        grey = tf.image.resize(to_grey(prepared)[..., None], [size, size])
        return tf.reduce_mean(tf.reshape(grey, [-1, CELLS, size // CELLS, CELLS, size // CELLS, 1]), (2, 4))

    def embed(self, inputs: tf.Tensor) -> tf.Tensor:
        """The deviation over time of the cell that changes most, in grey levels."""
        return tf.reshape(tf.reduce_max(tf.math.reduce_std(inputs, 0)), [1, 1])

    @property
    def input_shape(self) -> tuple[int, int, int]:
        return CELLS, CELLS, 1
