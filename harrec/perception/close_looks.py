"""Choose where the detector looks a second time. In a large picture it misses small people whom it finds in a crop."""

import cv2
import numpy as np

from harrec.data.tracks import areas, shared_areas

# Lengths are in the tracker's pixels.
LARGE_PICTURE = 160  # Its shorter side is at least this.
LARGEST_HINT = 60  # Anything larger would have been found.
LEAST_SIDE, SIDE_OVER_HINT = 64, 2  # Of the square that is looked at.
MOST_LOOKS = 2  # In one frame.
MOVED_LEVELS, LEAST_MOVED_PIXELS = 16, 12
JOINING = np.ones((7, 7), np.uint8)  # Moving pixels that lie this close are one thing.
REST_SECONDS = 1.0  # Where nobody was found, such as in a tree that sways, it does not look again for so long.
EDGE_SHARE = 0.01  # A box that comes this near to a region's edge has been cut by it.


class CloseLooks:
    """It looks where a small subject was lost, and where something small moved that no box explains."""

    def __init__(self) -> None:
        self._grey: np.ndarray | None = None
        self._found = np.zeros((0, 4))
        self._fruitless: list[tuple[float, np.ndarray]] = []

    def choose(self, time: float, grey: np.ndarray, found: np.ndarray, expected: np.ndarray) -> list[np.ndarray]:
        """From the boxes that were `found`, and those of subjects who are `expected`, to regions of the picture."""
        size = np.array(grey.shape[::-1])
        if size.min() < LARGE_PICTURE:
            return []
        self._fruitless = [(when, region) for when, region in self._fruitless if time - when < REST_SECONDS]
        lost = [box for box in expected if not shared_areas(box, found).any()]
        resting = [region for _, region in self._fruitless]
        moved = [box for box in self.unexplained_motion(grey, found) if not _is_inside_any(box, resting)]
        regions: list[np.ndarray] = []
        for hint in (*lost, *moved):
            length = (hint[2:] - hint[:2]).max()
            if length <= LARGEST_HINT and not _is_inside_any(hint, regions):
                side = max(LEAST_SIDE, round(SIDE_OVER_HINT * length))
                corner = np.clip((hint[:2] + hint[2:] - side) // 2, 0, size - side).astype(int)
                regions.append(np.concatenate([corner, corner + side]))
        return regions[:MOST_LOOKS]

    def remember(self, time: float, grey: np.ndarray, found: np.ndarray, regions: list[np.ndarray]) -> None:
        """`found` now includes what the regions held."""
        self._grey, self._found = grey, found
        self._fruitless += [(time, region) for region in regions if not shared_areas(region, found).any()]

    def unexplained_motion(self, grey: np.ndarray, found: np.ndarray) -> np.ndarray:
        """The boxes of what changed since the detector last looked, away from those found. The largest is first."""
        if self._grey is None:
            return np.zeros((0, 4))
        moved = (cv2.absdiff(grey, self._grey) > MOVED_LEVELS).astype(np.uint8)
        count, labels, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(moved, JOINING))
        pixels = np.bincount(labels[moved > 0], minlength=count)
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        is_explained = shared_areas(boxes[:, None], np.vstack([found, self._found])).any(1)
        kept = np.flatnonzero((pixels >= LEAST_MOVED_PIXELS) & ~is_explained)
        return boxes[kept[np.argsort(-pixels[kept], kind="stable")]]


def placed(detections: np.ndarray, region: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """Rows of box and score in shares of a region, to those that it does not cut, in the picture's pixels."""
    is_inner_edge = region != [0, 0, *grey.shape[::-1]]
    is_cut = (np.abs(detections[:, :4] - [0, 0, 1, 1]) < EDGE_SHARE) & is_inner_edge
    side = region[2] - region[0]
    return detections[~is_cut.any(1)] * [side, side, side, side, 1] + [*region[:2], *region[:2], 0]


def _is_inside_any(box: np.ndarray, regions: list[np.ndarray]) -> bool:
    return any(shared_areas(box, region) >= areas(box) for region in regions)
