"""How much moves, and where the shot changes. Features alone do not tell an idle scene from a quiet action."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from harrec.perception.flow import to_grey
from harrec.perception.framing import Framing

CELLS = 16  # A grid has this many cells a side, so that noise averages out in each.
FRAMES = 16  # So many frames, spread over a clip, give its activity.
CUT_LEVELS = 3.0  # At a cut, the grid changes by this many grey levels on average,
CUT_RATIO = 3.0  # and this many times more than in any of
CUT_REACH = 4  # this many frames before and after.

# Seconds from a possible boundary between actions. The first three spans are equally long.
CUE_SPANS = np.array([(-0.6, -0.2), (-0.2, 0.2), (0.2, 0.6), (-0.1, 0.1), (-0.4, 0.4), (-1, -0.6), (0.6, 1)])
BEFORE, ACROSS, AFTER = range(3)
CUE_NOISE = 0.05  # Grey levels.


def grids(frames: tf.Tensor, framing: Framing) -> tf.Tensor:
    """Framed uint8 RGB `[N, H, W, 3]` to the mean grey level of each cell, float32 `[N, CELLS, CELLS]`."""
    cell = framing.size // CELLS
    grey = tf.image.resize(to_grey(frames)[..., None], [CELLS * cell] * 2)
    return tf.nn.avg_pool2d(grey, cell, cell, "VALID")[..., 0]


def level(grids: tf.Tensor) -> tf.Tensor:
    """Grids `[..., N, CELLS, CELLS]` to the deviation over time of the cell that changes most, in grey levels."""
    return tf.reduce_max(tf.math.reduce_std(grids, -3), (-2, -1))


def spread_over(count: int) -> np.ndarray:
    """The positions of the `FRAMES` that give the activity of `count` frames."""
    return ((np.arange(FRAMES) + 0.5) * count / FRAMES).astype(int)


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


def boundary_cues(grids_at: Callable[[np.ndarray], np.ndarray], times: np.ndarray) -> np.ndarray:
    """`[N, 8]`: the log of how much the picture changes in each of `CUE_SPANS`, and how unlike before and after are."""
    grids = grids_at(times[:, None, None] + CUE_SPANS)
    logs = np.log(np.abs(grids[:, :, 1] - grids[:, :, 0]).mean((2, 3)) + CUE_NOISE)
    return np.column_stack([logs, np.abs(logs[:, BEFORE] - logs[:, AFTER])]).astype(np.float32)


def suddenness(cues: np.ndarray) -> np.ndarray:
    """`boundary_cues` to -1..1: how much more the picture changes at each time than just before and after it."""
    return np.clip(cues[:, ACROSS] - np.maximum(cues[:, BEFORE], cues[:, AFTER]), -1, 1)
