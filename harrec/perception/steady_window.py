"""The window in which the streams see a subject. It is steady, since the flow would take any jitter for motion."""

import numpy as np
from scipy import ndimage

from harrec.data.tracks import Track

MARGIN = 1.35  # The window's side over the longer side of the subject's box.
STEP_SECONDS = 0.04  # The path is worked out at this rate, whatever the video's.
SIZE_SECONDS = 4.0  # The window fits the largest box in this time, so that it does not close in on someone who bends.
SIZE_SLACK = 0.15  # It keeps its size until the log of that box's has changed by this much,
PLACE_SLACK = 0.12  # and its place until the subject has moved by this share of its side.
EASING_SECONDS = 0.25


def steady_windows(track: Track, times: np.ndarray, stretch: float) -> np.ndarray:
    """The window at each time, `[T, 4]`. It is square when pixels are shown `stretch` times as wide as high."""
    steps = track.start + STEP_SECONDS * np.arange(round((track.end - track.start) / STEP_SECONDS) + 1)
    boxes = track.at(steps) * [stretch, 1, stretch, 1]
    sizes = np.maximum((boxes[:, 2:] - boxes[:, :2]).max(1), 1)
    largest = ndimage.maximum_filter1d(sizes, round(SIZE_SECONDS / STEP_SECONDS))
    sides = MARGIN * np.exp(_steadied(np.log(largest), np.full(len(steps), SIZE_SLACK)))
    x, y = (_steadied(centres, PLACE_SLACK * sides) for centres in (boxes[:, :2] + boxes[:, 2:]).T / 2)
    edges = (x - sides / 2) / stretch, y - sides / 2, (x + sides / 2) / stretch, y + sides / 2
    return np.column_stack([np.interp(times, steps, edge) for edge in edges])


def _steadied(values: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Values that wander within the slack give a constant. Dragging from both ends, it neither lags nor leads."""
    both_ways = (_dragged(values, slack) + _dragged(values[::-1], slack[::-1])[::-1]) / 2
    return ndimage.gaussian_filter1d(both_ways, EASING_SECONDS / STEP_SECONDS, mode="nearest")


def _dragged(values: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Where a weight goes that the values pull along on a rope of length `slack`."""
    path, place = np.empty_like(values), values[0]
    for step, (low, high) in enumerate(zip(values - slack, values + slack, strict=True)):
        path[step] = place = min(max(place, low), high)
    return path
