"""A video as a camera that follows one subject would have filmed it."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from harrec.video.picture import Convert, Picture, Size
from harrec.video.reader import Video

BEYOND_THE_FRAME = (128, 128, 128)
SIDES = (256, 512)  # A view has as many pixels a side as its window usually has, within these limits.


class View(Video):
    """What a moving window shows of a video, as square pictures."""

    def __init__(self, scene: Video, windows: np.ndarray) -> None:
        """`windows` holds the left, top, right and bottom for each of the scene's frames. They may pass its edges."""
        self.scene, self.windows = scene, windows
        self.times, self.duration, self.origin = scene.times, scene.duration, scene.origin
        self.height = self.width = int(np.clip(np.median(windows[:, 3] - windows[:, 1]), *SIDES))

    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        numbers, to_fetch = itertools.tee(indices)
        for number, picture in zip(numbers, self.scene.pictures(to_fetch), strict=True):
            yield functools.partial(self._crop, picture, self.windows[number])

    def _crop(self, picture: Picture, window: np.ndarray, size: Size | None) -> np.ndarray:
        """The window is not rounded to whole pixels, since the flow would see its jumps."""
        frame, (height, width) = picture.as_made_by(Picture.rgb), size or (self.height, self.width)
        left, top = map(math.floor, window[:2])
        right, bottom = map(math.ceil, window[2:])
        inside = frame[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
        canvas = Image.new("RGB", (right - left, bottom - top), BEYOND_THE_FRAME)
        canvas.paste(Image.fromarray(inside), (max(-left, 0), max(-top, 0)))
        box = tuple(window - [left, top, left, top])
        return np.array(canvas.resize((width, height), Image.Resampling.BILINEAR, box))


class Excerpt(Video):
    """Some frames of a video, which follow one another."""

    def __init__(self, video: Video, frames: range) -> None:
        self._video, self.numbers = video, frames
        first = float(video.times[frames.start])
        end = video.times[frames.stop] if frames.stop < len(video.times) else video.duration
        self.times, self.duration = video.times[frames.start : frames.stop] - first, float(end - first)
        self.origin, self.height, self.width = video.origin + first, video.height, video.width
        self.stretch = video.stretch

    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        return self._video._fetch(self.numbers[i] for i in indices)
