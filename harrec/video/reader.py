"""The one video reader. It knows the time of every frame that really decodes, and fetches frames by index."""

import abc
import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import ArrayLike

from harrec.errors import HarrecError, VideoError
from harrec.video.container import REMEDY, frame_rate, open_video
from harrec.video.decoding import decode
from harrec.video.images import IMAGE_FPS, numbered_images, read_image
from harrec.video.picture import is_sideways, to_rgb

KEPT_BYTES = 96 << 20  # A clip that decodes to less stays in memory. A longer one is decoded again when it is read.
ROUNDING = 0.0015  # Matroska rounds times to milliseconds.
MIN_SIDE = 8
MAX_SECONDS = 7 * 24 * 3600


class Video(abc.ABC):
    """A clip's frames and their times."""

    times: np.ndarray  # float64 seconds, from 0.
    duration: float  # To the end of the last frame.
    height: int
    width: int
    stretch: float = 1.0  # A pixel's width over its height.

    @abc.abstractmethod
    def _pictures(self, indices: Iterable[int]) -> Iterator[np.ndarray]: ...

    def frames(self, indices: Iterable[int], square_pixels: bool = False) -> Iterator[np.ndarray]:
        """Yields upright uint8 RGB `[H, W, 3]`, all of the first frame's size, for indices that never go back."""
        width = max(1, round(self.width * self.stretch)) if square_pixels else self.width
        for picture in self._pictures(indices):
            same = picture.shape[:2] == (self.height, width)
            yield picture if same else cv2.resize(picture, (width, self.height), interpolation=cv2.INTER_AREA)


class ArrayVideo(Video):
    """Frames that the caller holds."""

    def __init__(self, frames: ArrayLike, fps: float) -> None:
        frames = np.asarray(frames)
        if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or not frames.size:
            raise HarrecError(f"Frames must be uint8 RGB [T, H, W, 3], not {frames.dtype} {list(frames.shape)}.")
        if not 0 < fps < np.inf:
            raise HarrecError(f"fps must be above 0, not {fps}.")
        self._frames = frames
        self.times, self.duration = np.arange(len(frames)) / fps, len(frames) / fps
        self.height, self.width = frames.shape[1:3]

    def _pictures(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (self._frames[i] for i in indices)


class FileVideo(Video):
    """A file or a folder of numbered images, from `start` to `end` seconds. Opening decodes it, to prove it whole."""

    def __init__(self, path: Path, start: float | None = None, end: float | None = None) -> None:
        self.path, self._start, self._end = path, start or 0.0, np.inf if end is None else end
        self._kept: list[av.VideoFrame] | None = []
        times, size, last_duration = array.array("d"), 0, 0.0
        for time, frame in self._decode():
            if not times:
                self._measure(frame)
            times.append(time)
            last_duration = float((frame.duration or 0) * (frame.time_base or 0))
            size += sum(plane.buffer_size for plane in frame.planes)
            if self._kept is not None and size <= KEPT_BYTES:
                self._kept.append(frame)
            else:
                self._kept = None
        if not times:
            raise VideoError(f"{path}: it has no frame from {self._start:g} s on. Check the start and end.")
        if times[-1] + max(last_duration, self._step) + 1 < self._end < np.inf:
            raise VideoError(f"{path}: it ends at {times[-1]:.1f} s, before {self._end:g} s. Check the end.")
        self.times = np.array(times) - times[0]
        even = np.arange(len(times)) * self._step
        if np.abs(self.times - even).max() <= ROUNDING:
            self.times, last_duration = even, self._step
        self.duration = float(self.times[-1] + (last_duration or self._step))
        if self.duration > MAX_SECONDS:
            raise VideoError(f"{path}: its timestamps span more than the limit of a week. {REMEDY}")

    def _measure(self, frame: av.VideoFrame) -> None:
        self.height, self.width = frame.height, frame.width
        if is_sideways(frame):
            self.height, self.width, self.stretch = self.width, self.height, 1 / self.stretch
        if min(self.height, self.width) < MIN_SIDE:
            raise VideoError(f"{self.path}: {self.width}x{self.height} pixels are too few to show an action. {REMEDY}")

    def _decode(self) -> Iterator[tuple[float, av.VideoFrame]]:
        start, end = self._start - ROUNDING, self._end - ROUNDING
        if self.path.is_dir():
            self._step = 1 / IMAGE_FPS
            images = numbered_images(self.path)
            if not images:
                raise VideoError(f"{self.path}: the folder holds no numbered images. {REMEDY}")
            yield from (
                (i * self._step, read_image(image)) for i, image in enumerate(images) if start <= i * self._step < end
            )
            return
        with open_video(self.path) as (container, stream):
            self._step = 1 / frame_rate(stream)
            if not hasattr(self, "height"):
                self.stretch = float(np.clip(float(stream.sample_aspect_ratio or 1), 0.25, 4))
            for time, frame in decode(self.path, container, stream, self._start):
                if time >= end:
                    return
                if time >= start:
                    yield time, frame

    def _pictures(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        frames = (frame for _, frame in self._decode()) if self._kept is None else iter(self._kept)
        position, picture = -1, np.empty(0)
        for index in indices:
            while position < index:
                position, frame = position + 1, next(frames, None)
                if frame is None:
                    raise VideoError(f"{self.path}: the file changed while it was read. Try again.")
                if position == index:
                    picture = to_rgb(frame)
            yield picture
