"""Frame one decoded picture."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.perception.framing import Framing
from harrec.video.picture import Picture


@dataclass(frozen=True)
class Framer:
    framing: Framing
    # Whether FFmpeg shrinks a large frame while it converts its colours. That is several times as quick, but differs
    # from the graph's own scaling by about one grey level, so only long recordings are read that way.
    rough: bool = False

    def __call__(self, picture: Picture) -> np.ndarray:
        """Gives uint8 RGB `[H, W, 3]`."""
        framing = self.framing
        height, width = picture.shown_size
        smaller = framing.enough_pixels(height, width)
        if self.rough and smaller[0] < height and smaller[1] < width:
            image = picture.rgb(smaller)
            if not (framing.region or framing.keeps_aspect):
                return image
        else:
            image = picture.rgb(square_pixels=framing.keeps_aspect)
        return _traced(framing)(image[None]).numpy()[0]


@functools.cache
def _traced(framing: Framing) -> Callable[[np.ndarray], tf.Tensor]:
    return tf.function(framing.apply, [tf.TensorSpec([None, None, None, 3], tf.uint8)], autograph=False)
