"""How much moves, and where the shot changes. Features alone do not tell an idle scene from a quiet action."""

import numpy as np
import tensorflow as tf

from harrec.perception.flow import to_grey
from harrec.perception.framing import Framing

CELLS = 16  # A grid has this many cells a side, so that noise averages out in each.
FRAMES = 16  # So many frames, spread over a clip, give its activity.
CUT_LEVELS = 3.0  # At a cut, the grid changes by this many grey levels on average,
CUT_RATIO = 3.0  # and this many times more than in any of
CUT_REACH = 4  # this many frames before and after.


def grids(frames: tf.Tensor, framing: Framing) -> tf.Tensor:
    """Framed uint8 RGB `[N, H, W, 3]` to the mean grey level of each cell, float32 `[N, CELLS, CELLS]`."""
    cell = framing.size // CELLS
    grey = tf.image.resize(to_grey(frames)[..., None], [CELLS * cell] * 2)
    return tf.nn.avg_pool2d(grey, cell, cell, "VALID")[..., 0]


def level(grids: tf.Tensor) -> tf.Tensor:
    """Grids `[N, CELLS, CELLS]` to the deviation over time of the cell that changes most, in grey levels."""
    return tf.reduce_max(tf.math.reduce_std(grids, 0))


def changes(grids: np.ndarray) -> np.ndarray:
    """How much each grid but the first differs from the one before it, in grey levels."""
    return np.abs(np.diff(grids, axis=0)).mean((1, 2))


def find_cuts(changes: np.ndarray) -> np.ndarray:
    """From `changes` to the positions of the frames with which a new shot begins."""
    if not len(changes):
        return np.zeros(0, int)
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(changes, CUT_REACH), 2 * CUT_REACH + 1)
    nearby = np.delete(neighbourhoods, CUT_REACH, axis=1).max(1)
    return 1 + np.flatnonzero(changes > np.maximum(CUT_LEVELS, CUT_RATIO * nearby))
