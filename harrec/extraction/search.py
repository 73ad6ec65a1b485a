"""Look for subjects in frame after frame. The detector sees a few frames a second, and the tracker sees the rest."""

import functools
import math
from collections.abc import Callable

import cv2
import numpy as np

from harrec.data.tracks import Track, areas, shared_areas
from harrec.perception import close_looks
from harrec.perception.tracker import Followed, Tracker, are_sure
from harrec.video.picture import Picture, Size, resized
from harrec.video.reader import Video

DETECTION_SECONDS = 0.4  # From one frame that the detector sees to the next.
CARRYING_SECONDS = 0.04
# The detector sees frames scaled to between these numbers of pixels. At the most, it finds people of 60 pixels in 720p.
FEWEST_PIXELS, MOST_PIXELS = 320 * 400, 576 * 1024
TRACKER_SHRINK = 2  # The tracker's pictures are this many times smaller a side.
SECONDS_A_PIXEL = 6e-7

CLOSE_SIZE = (352, 352)  # The height and width at which the detector sees a region.
EXPECTED_SECONDS = 1.0  # For so long after they were last seen, a subject is looked for closely.

# From a frame's time, the region of it that is meant (empty for all of it) and that region's picture, to detections.
Detect = Callable[[float, list[int], Callable[[], np.ndarray]], np.ndarray]


class Search:
    """One video's search. It may be given the video in parts, in their order."""

    def __init__(self, detect: Detect, like: Video) -> None:
        """All parts have frames of the size of `like`'s."""
        self._detect, self._tracker, self._ended = detect, Tracker(), list[Followed]()
        self._size = detection_size(like.height, like.width * like.stretch)
        height, width = (max(1, side // TRACKER_SHRINK) for side in self._size)
        self._small = height, width
        self._to_small = [width, height, width, height, 1]
        self._to_frame = [like.width / width, like.height / height] * 2
        self._close_looks = close_looks.CloseLooks()
        self._latest = self._detected = -math.inf

    def take(self, time: float, picture: Picture, must_detect: bool = False) -> None:
        """Takes the next frame. `time` is on the player's clock."""
        detects = must_detect or _is_due(self._latest, time, DETECTION_SECONDS)
        if not detects and not (self._tracker.followed and _is_due(self._latest, time, CARRYING_SECONDS)):
            return
        small, self._latest = picture.rgb(self._small), time
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        self._tracker.carry(grey)
        if detects and not must_detect and self._may_skip(time, small, grey):
            self._tracker.coast(time)
        elif detects:
            self._detected, detections = time, self._look(time, picture, grey)
            self._ended += [each for each in self._tracker.match(time, small, detections) if each.is_real]

    def _may_skip(self, time: float, small: np.ndarray, grey: np.ndarray) -> bool:
        """Every other look is spared while nothing new can be expected of it."""
        if time - self._detected > 1.5 * DETECTION_SECONDS or not self._tracker.is_settled(small):
            return False
        return not len(self._close_looks.unexplained_motion(grey, self._tracker.carried))

    def _look(self, time: float, picture: Picture, grey: np.ndarray) -> np.ndarray:
        """Rows of box and score, in the tracker's pixels."""
        found = self._detect(time, [], lambda: picture.rgb(self._size)) * self._to_small
        expected = [each.carried for each in self._tracker.followed if time - each.times[-1] <= EXPECTED_SECONDS]
        regions = self._close_looks.choose(time, grey, found[are_sure(found), :4], np.reshape(expected, (-1, 4)))
        for region in regions:
            closer = self._detect(time, region.tolist(), functools.partial(self._crop, picture, region))
            # What the crop shows replaces the unsure boxes there, which are often parts of a person.
            replaced = ~are_sure(found) & (shared_areas(found[:, :4], region) >= areas(found[:, :4]))
            found = np.vstack([found[~replaced], close_looks.placed(closer, region, grey)])
        self._close_looks.remember(time, grey, found[are_sure(found), :4], regions)
        return found

    def _crop(self, picture: Picture, region: np.ndarray) -> np.ndarray:
        left, top, right, bottom = (region * self._to_frame).astype(int)
        return resized(picture.as_made_by(Picture.rgb)[top : bottom + 1, left : right + 1], CLOSE_SIZE)

    def tracks(self, name: str, times: np.ndarray, end: float) -> list[Track]:
        """Everyone so far, as `name` and a number. `times` are the frames', of which the last ends at `end`."""
        present = [each for each in self.followed if each.is_real or len(times) == 1]
        real = sorted([*self._ended, *present], key=_arrival)
        return [self._track(f"{name} {number}", each, times, end) for number, each in enumerate(real, 1)]

    @property
    def followed(self) -> list[Followed]:
        """Those who are still followed, in the order of their arrival."""
        return sorted(self._tracker.followed, key=_arrival)

    @property
    def has_newcomer(self) -> bool:
        return any(each.times == [self._detected] for each in self._tracker.followed)

    def track_until(self, end: float, subject: str, followed: Followed) -> Track:
        """A track so far. If the detector saw them when it last looked, the flow carries it on to `end`."""
        times, boxes = followed.times, followed.boxes
        if times[-1] >= self._detected:
            times, boxes = [*times, end], [*boxes, followed.carried]
        return Track(subject, np.array(times), np.array(boxes) * self._to_frame, times[-1])

    def forget_before(self, time: float) -> None:
        """Keeps a search without an end from growing."""
        self._ended.clear()
        for each in self._tracker.followed:
            each.forget_before(time)

    def _track(self, subject: str, followed: Followed, times: np.ndarray, end: float) -> Track:
        after = np.searchsorted(times, followed.times[-1], "right")
        boxes = np.array(followed.boxes) * self._to_frame
        return Track(subject, np.array(followed.times), boxes, float(times[after]) if after < len(times) else end)


def detection_size(height: float, width: float) -> Size:
    scale = math.sqrt(np.clip(height * width, FEWEST_PIXELS, MOST_PIXELS) / (height * width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def estimate_seconds(height: int, width: int, seconds: float) -> float:
    """Roughly how long a search of such a video takes on two cores."""
    return (1 + seconds / DETECTION_SECONDS) * math.prod(detection_size(height, width)) * SECONDS_A_PIXEL


def _is_due(latest: float, time: float, period: float) -> bool:
    """Frames are chosen by the clock, so that every span of a recording shares their detections."""
    return bool(np.floor(time / period + 1e-3) > np.floor(latest / period + 1e-3))


def _arrival(followed: Followed) -> tuple[float, float]:
    """By time, and then from left to right."""
    return followed.times[0], followed.boxes[0][0]
