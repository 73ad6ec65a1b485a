"""What tells a tracker that two boxes hold the same subject: how a box's content moves, and its colours."""

import cv2
import numpy as np

# The points that are followed, as shares of a box. They keep to its middle, since its edges show background.
POINTS = np.stack(np.meshgrid(np.linspace(0.35, 0.65, 3), np.linspace(0.15, 0.6, 6)), -1).reshape(-1, 2)
FLOW_WINDOW, FLOW_LEVELS = (11, 11), 3
PATCH = (16, 48)  # The width and height at which a box's colours are counted.
BANDS = 3  # Head and shoulders, trunk, and legs each have their own histogram.
LEVELS = 6  # Of each colour channel.
BAND_BINS = LEVELS**3


def shifts(boxes: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far the content of each box `[N, 4]` moves from one grey picture to the next, `[N, 2]` in their pixels.

    It is the median of Lucas and Kanade's flow at a few points.
    """
    points = (boxes[:, None, :2] + POINTS * (boxes[:, None, 2:] - boxes[:, None, :2])).astype(np.float32)
    flat = points.reshape(-1, 1, 2)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, flat, flat.copy(), winSize=FLOW_WINDOW, maxLevel=FLOW_LEVELS
    )
    return np.median(((moved - flat) * found[..., None]).reshape(points.shape), axis=1)


def colours(boxes: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Boxes `[N, 4]` in the pixels of a uint8 RGB picture to unit vectors `[N, D]`, alike where the colours are."""
    weights = np.tile(np.hanning(PATCH[0]), PATCH[1])  # The middle of a box counts most.
    bands = np.arange(PATCH[0] * PATCH[1]) * BANDS // (PATCH[0] * PATCH[1])
    counts = np.zeros((len(boxes), BANDS * BAND_BINS))
    for own, box in zip(counts, boxes, strict=True):
        left, top = np.minimum(box[:2].astype(int), np.subtract(picture.shape[1::-1], 1))
        patch = cv2.resize(picture[top : int(box[3]) + 1, left : int(box[2]) + 1], PATCH, interpolation=cv2.INTER_AREA)
        levels = (LEVELS * np.sqrt(patch.reshape(-1, 3) / 256)).astype(int)  # The root tells dark clothes apart.
        own += np.bincount(bands * BAND_BINS + levels @ LEVELS ** np.arange(3), weights, len(own))
    return np.sqrt(counts / weights.sum())
