"""Look for subjects in frame after frame. The detector sees a few frames a second, and the tracker sees the rest."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from harrec.data.tracks import Track
from harrec.perception.tracker import Followed, Tracker
from harrec.video.picture import Picture, Size
from harrec.video.reader import Video

DETECTION_SECONDS = 0.4  # From one frame that the detector sees to the next.
CARRYING_SECONDS = 0.04
# The detector sees frames scaled to between these numbers of pixels. At the most, it finds people of 60 pixels in 720p.
FEWEST_PIXELS, MOST_PIXELS = 256 * 320, 576 * 1024
TRACKER_SHRINK = 2  # The tracker's pictures are this many times smaller a side.

Detect = Callable[[float, Callable[[], np.ndarray]], np.ndarray]  # From a frame's time and picture to detections.


class Search:
    """One video's search. It may be given the video in parts, in their order."""

    def __init__(self, detect: Detect, like: Video) -> None:
        """All parts have frames of the size of `like`'s."""
        self._detect, self._tracker, self._ended = detect, Tracker(), list[Followed]()
        self._size = detection_size(like.height, like.width * like.stretch)
        height, width = (max(1, side // TRACKER_SHRINK) for side in self._size)
        self._small = height, width
        self._to_small, self._to_frame = (
            [width, height, width, height, 1],
            [like.width / width, like.height / height] * 2,
        )
        self._latest = -math.inf

    def take(self, time: float, picture: Picture, must_detect: bool = False) -> None:
        """Takes the next frame. `time` is on the player's clock."""
        detects = must_detect or _is_due(self._latest, time, DETECTION_SECONDS)
        if not detects and not (self._tracker.followed and _is_due(self._latest, time, CARRYING_SECONDS)):
            return
        small, self._latest = picture.rgb(self._small), time
        self._tracker.carry(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
        if detects:
            detections = self._detect(time, lambda: picture.rgb(self._size)) * self._to_small
            self._ended += [each for each in self._tracker.match(time, small, detections) if each.is_real]

    def tracks(self, name: str, times: np.ndarray, end: float) -> list[Track]:
        """Everyone so far, as `name` and a number. `times` are the frames', of which the last ends at `end`."""
        present = [each for each in self._tracker.followed if each.is_real or len(times) == 1]
        real = sorted([*self._ended, *present], key=_arrival)
        return [self._track(f"{name} {number}", each, times, end) for number, each in enumerate(real, 1)]

    def _track(self, subject: str, followed: Followed, times: np.ndarray, end: float) -> Track:
        after = np.searchsorted(times, followed.times[-1], "right")
        boxes = np.array(followed.boxes) * self._to_frame
        return Track(subject, np.array(followed.times), boxes, float(times[after]) if after < len(times) else end)


def detection_size(height: float, width: float) -> Size:
    scale = math.sqrt(np.clip(height * width, FEWEST_PIXELS, MOST_PIXELS) / (height * width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def _is_due(latest: float, time: float, period: float) -> bool:
    """Frames are chosen by the clock, so that every span of a recording shares their detections."""
    return bool(np.floor(time / period + 1e-3) > np.floor(latest / period + 1e-3))


def _arrival(followed: Followed) -> tuple[float, float]:
    """By time, and then from left to right."""
    return followed.times[0], followed.boxes[0][0]
