"""A recording: when each of its frames is shown, and how to fetch any of them."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from harrec.core.errors import VideoError
from harrec.video.clock import schedule
from harrec.video.container import REMEDY, frame_rate, open_video
from harrec.video.decoding import decode, first_frame
from harrec.video.depth import has_16_bits, sensor_bits, to_8_bits
from harrec.video.images import IMAGE_FPS, count_images, numbered_images, read_image
from harrec.video.index import Index, build_index
from harrec.video.packets import list_packets
from harrec.video.picture import is_sideways, upright_size
from harrec.video.tiff import count_pages, is_tiff, read_pages

MAX_SECONDS = 7 * 24 * 3600
ROUNDING = 0.0015  # Matroska rounds times to milliseconds.
DEPTH_SAMPLES = 16  # So many frames, spread over a 16-bit recording, decide its scale.


@dataclass(frozen=True, eq=False)
class Recording:
    """A video file, a TIFF stack or a folder of numbered images. Made by `open_recording`; it holds no open file."""

    path: Path
    times: np.ndarray  # float64 seconds of each frame on the player's clock. They never go back.
    end: float  # Seconds at which the last frame ends.
    fps: float  # The nominal rate.
    height: int  # Of the first frame, upright.
    width: int
    stretch: float = 1.0  # A pixel's width over its height.
    sensor_bits: int | None = None  # How many of 16 stored bits are used, if not all.
    index: Index | None = None  # Only video files have one.

    @property
    def rounding(self) -> float:
        """Seconds within which two times count as the same."""
        return min(ROUNDING, 0.4 / self.fps)

    def frames_between(self, start: float | None = None, end: float | None = None) -> range:
        """The numbers of the frames that begin in `[start, end)`, in seconds. None leaves that side open."""
        first = 0 if start is None else np.searchsorted(self.times, start - self.rounding)
        stop = len(self.times) if end is None else np.searchsorted(self.times, end - self.rounding)
        return range(first, max(first, stop))

    def decode(self, numbers: Iterable[int]) -> Iterator[av.VideoFrame]:
        """Yields the frames with these numbers, which never go back. Damage raises `VideoError`."""
        if self.index is None:
            frames = _read_images(self.path, numbers, len(self.times))
        else:
            frames = decode(self.path, self.index, numbers)
        for frame in frames:
            yield frame if self.sensor_bits is None else to_8_bits(frame, self.sensor_bits)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All but the path, as arrays of numbers, for a cache."""
        values = vars(self) | (vars(self.index) if self.index else {})
        left_out = ("path", "index")
        return {name: np.asarray(value) for name, value in values.items() if name not in left_out and value is not None}

    @classmethod
    def from_arrays(cls, path: Path, arrays: Mapping[str, np.ndarray]) -> "Recording":
        """The recording that `to_arrays` described, whose content now lies at `path`."""
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        index_names = [field.name for field in dataclasses.fields(Index) if field.name in values]
        index = Index(**{name: values.pop(name) for name in index_names}) if index_names else None
        return cls(Path(path), index=index, **values)


def open_recording(path: str | os.PathLike[str]) -> Recording:
    """Indexes a recording by reading through it once. Only its first frames are decoded, and a few more if 16-bit.

    Raises `VideoError` if it is no video, or is cut short.
    """
    path = Path(path)
    recording, first = _open_images(path) if path.is_dir() or is_tiff(path) else _open_file(path)
    if recording.end > MAX_SECONDS:
        raise VideoError(f"{path}: its timestamps span more than the limit of a week. {REMEDY}")
    if has_16_bits(first):
        spread = np.unique(np.linspace(0, len(recording.times) - 1, DEPTH_SAMPLES).astype(int))
        return dataclasses.replace(recording, sensor_bits=sensor_bits(recording.decode(spread)))
    return recording


def _open_file(path: Path) -> tuple[Recording, av.VideoFrame]:
    with open_video(path) as (container, stream):
        packets = list_packets(path, container, stream)
        first_key = int(packets.is_key.argmax())
        shown = schedule(packets, first_key, container, stream)
        # A recording that was cut from a longer one may begin with frames that need what was cut off.
        lost, first = first_frame(path, build_index(packets, first_key, shown.packets, stream))
        index = build_index(packets, first_key, shown.packets[lost:], stream)
        fps, stretch = frame_rate(stream), float(np.clip(float(stream.sample_aspect_ratio or 1), 0.25, 4))
    if is_sideways(first):
        stretch = 1 / stretch
    return Recording(path, shown.times[lost:], shown.end, fps, *upright_size(first), stretch, index=index), first


def _open_images(path: Path) -> tuple[Recording, av.VideoFrame]:
    count = count_images(path) if path.is_dir() else count_pages(path)
    first, _ = _read_images(path, [0, count - 1], count)  # The last one shows whether a copy was cut short.
    return Recording(path, np.arange(count) / IMAGE_FPS, count / IMAGE_FPS, IMAGE_FPS, *upright_size(first)), first


def _read_images(path: Path, numbers: Iterable[int], count: int) -> Iterator[av.VideoFrame]:
    if not path.is_dir():
        return read_pages(path, numbers)
    images = numbered_images(path)
    if len(images) != count:
        raise VideoError(f"{path}: the folder changed while it was read. Try again.")
    return (read_image(images[number]) for number in numbers)
