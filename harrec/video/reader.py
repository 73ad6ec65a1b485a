"""The one video reader. It knows the time of every frame, and fetches frames by index."""

import abc
import functools
import itertools
import math
import numbers
import os
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from harrec.core.errors import HarrecError, VideoError
from harrec.video.picture import Convert, Picture, Size, converters
from harrec.video.recording import Recording, open_recording

MAX_READ_BYTES = 4 << 30  # The largest array that `read_video` makes.


class Video(abc.ABC):
    """A clip's frames and their times."""

    times: np.ndarray  # float64 seconds, from 0.
    duration: float  # To the end of the last frame.
    height: int
    width: int
    stretch: float = 1.0  # A pixel's width over its height.
    origin: float = 0.0  # The player's time of the first frame, in seconds.

    @abc.abstractmethod
    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        """Yields the frames at rising indices."""

    def pictures(self, indices: Iterable[int]) -> Iterator[Picture]:
        """Yields the frames at rising positions in `times`, decoded but not yet converted."""
        return (Picture(convert, (self.height, self.width), self.stretch) for convert in self._fetch(indices))

    def frames(
        self, indices: Iterable[int], square_pixels: bool = False, size: Size | None = None
    ) -> Iterator[np.ndarray]:
        """Yields upright uint8 RGB `[H, W, 3]`, all of one size. A repeated index gives the same array again.

        Args:
            indices: Positions in `times`, which never go back.
            square_pixels: Whether to stretch the width as a player does. It has no effect with `size`.
            size: The height and width to scale to, with anti-aliasing. By default those of the first frame.
        """
        to_fetch, to_yield = itertools.tee(self._counted(indices))
        pictures = self.pictures(index for index, _ in to_fetch)
        for picture, (_, repeats) in zip(pictures, to_yield, strict=True):
            yield from itertools.repeat(picture.rgb(size, square_pixels), repeats)

    def _counted(self, indices: Iterable[int]) -> Iterator[tuple[int, int]]:
        """Yields each index once, with the number of its repeats."""
        last = -1
        for index, repeats in itertools.groupby(indices):
            if not last < index < len(self.times):
                raise IndexError(f"Frame {index} is out of order, or not among the {len(self.times)} frames.")
            last = int(index)
            yield last, len(list(repeats))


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

    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        return (functools.partial(lambda frame, _size: frame, self._frames[i]) for i in indices)


class FileVideo(Video):
    """The frames of a recording that begin in `[start, end)`, in seconds on the player's clock.

    None leaves a side open, and an `end` past the recording's is cut to it. No frame is decoded until it is asked for,
    and none is kept. A path is indexed first, so give a `Recording` when taking several spans from one file.
    """

    def __init__(
        self, source: str | os.PathLike[str] | Recording, start: float | None = None, end: float | None = None
    ) -> None:
        recording = source if isinstance(source, Recording) else open_recording(source)
        self.recording, self.path = recording, recording.path
        self.height, self.width, self.stretch = recording.height, recording.width, recording.stretch
        self._span = span = recording.frames_between(start, end)
        if not span:
            until = "on" if end is None else f"to {end:g} s"
            raise VideoError(
                f"{self.path}: it has no frame from {start or 0:g} s {until}. Its picture runs from "
                f"{recording.times[0]:g} to {recording.end:g} s. Check the start and end."
            )
        self.origin, step = float(recording.times[span.start]), 1 / recording.fps
        self.times = recording.times[span.start : span.stop] - self.origin
        last_ends = recording.times[span.stop] if span.stop < len(recording.times) else recording.end
        if end is not None:  # A frame that stays on the screen for long does not lengthen the span.
            last_ends = min(last_ends, max(end, self.origin + self.times[-1] + step))
        self.duration = float(last_ends - self.origin) or step
        even = np.arange(len(span) + 1) * step
        if np.abs(self.times - even[:-1]).max() <= recording.rounding:  # The container's rounding is undone.
            self.times = even[:-1]
            if self.duration < even[-1] + step:
                self.duration = float(even[-1])

    @property
    def first_frame(self) -> int:
        """The number in the recording of the span's first frame."""
        return self._span.start

    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        return converters(self.recording.decode(self._span[i] for i in indices))


def read_video(
    path: str | os.PathLike[str], start: float | None = None, end: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Reads the frames that begin in `[start, end)`, exactly as training and prediction see them.

    Args:
        path: A video file, a TIFF stack or a folder of numbered images.
        start: Seconds on the player's clock, or None for the beginning.
        end: Seconds on the player's clock, or None for the end. An end past the video's is cut to it.

    Returns:
        `(frames, times)`: upright uint8 RGB `[T, H, W, 3]`, and float64 `[T]` seconds on the player's clock.

    Raises:
        HarrecError: If the video cannot be read, or the span holds no frame or more than 4 GiB of them.

    Example:
        >>> frames, times = harrec.read_video("match.mp4", start=60, end=62)
        >>> frames.shape, float(times[0])
        ((50, 720, 1280, 3), 60.0)
    """
    if not isinstance(path, str | os.PathLike):
        raise HarrecError(f"path must name a video file or a folder of images, and cannot be a {type(path).__name__}.")
    for name, seconds in (("start", start), ("end", end)):
        if seconds is not None and not (isinstance(seconds, numbers.Real) and float(seconds) >= 0):
            raise HarrecError(f"{name} must be a number of seconds from 0 up, or None, not {seconds!r}.")
    if start is not None and end is not None and end <= start:
        raise HarrecError(f"end ({end} s) must come after start ({start} s).")
    video = FileVideo(path, start, end)
    shape = (len(video.times), video.height, video.width, 3)
    if math.prod(shape) > MAX_READ_BYTES:
        fitting = video.duration * MAX_READ_BYTES / math.prod(shape)
        raise HarrecError(
            f"{path}: these {shape[0]} frames take {math.prod(shape) / 2**30:.1f} GiB, past the limit of "
            f"{MAX_READ_BYTES >> 30} GiB. Use start and end to read less than {fitting:.1f} s at a time."
        )
    frames = np.empty(shape, np.uint8)
    for index, picture in enumerate(video.frames(range(len(frames)))):
        frames[index] = picture
    return frames, video.origin + video.times
