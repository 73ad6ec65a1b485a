"""Where one subject is, over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Track:
    """A subject's boxes. Times are seconds on the player's clock, and boxes are pixels of the upright frame."""

    subject: str
    times: np.ndarray  # `[N]`, rising. From one to the next, the box moves evenly.
    boxes: np.ndarray  # `[N, 4]`: left, top, right and bottom.
    end: float  # When the last frame that shows the subject ends.

    @property
    def start(self) -> float:
        return float(self.times[0])

    def at(self, times: ArrayLike) -> np.ndarray:
        """The box at each time, `[..., 4]`. Before the start it is the first one, and after the end the last."""
        return np.stack([np.interp(np.asarray(times, float), self.times, side) for side in self.boxes.T], -1)

    def presence(self, start: float, end: float) -> float:
        """Its area times the seconds for which it is seen in the span. The main person of a clip has the most."""
        first, last = max(start, self.start), min(end, self.end)
        return float(areas(self.at(np.linspace(first, last, 16))).mean()) * max(last - first, 0)


def areas(boxes: np.ndarray) -> np.ndarray:
    """`[..., 4]` to `[...]`. A box that is turned inside out has none."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0).prod(-1)


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area of the intersection of boxes `[..., 4]` that broadcast together."""
    corners = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return areas(np.concatenate(corners, -1))


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over the union of boxes `[..., 4]` that broadcast together."""
    shared = shared_areas(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-12)
