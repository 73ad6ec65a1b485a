"""A decoded frame as a viewer would see it."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from PIL import Image

T = TypeVar("T")
Size = tuple[int, int]  # Height and width, upright.
Convert = Callable[[Size | None], np.ndarray]  # Gives upright RGB: at that size where it is cheap, or else at any.

HDR_CURVES = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
# FFmpeg widens the bilinear kernel when it shrinks a picture, as `tf.image.resize(antialias=True)` does.
SCALING = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND


class Picture:
    """One frame of a video. It is converted only when, and to the size that, it is asked for."""

    def __init__(self, convert: Convert, size: Size, stretch: float) -> None:
        """`size` is the video's. `stretch` is a pixel's width over its height."""
        self._convert: Convert | None = convert
        self._size, self.shown_size = size, (size[0], max(1, round(size[1] * stretch)))
        self._made: dict[Scale, Any] = {}

    def rgb(self, size: Size | None = None, square_pixels: bool = False) -> np.ndarray:
        """Upright uint8 RGB `[H, W, 3]`: at `size`, with anti-aliasing, or else as it is stored or shown."""
        assert self._convert, "The picture has been reduced."
        return resized(self._convert(size), size or (self.shown_size if square_pixels else self._size))

    def as_made_by(self, scale: Callable[["Picture"], T]) -> T:
        """`scale(self)`, worked out once."""
        if scale not in self._made:
            self._made[scale] = scale(self)
        return self._made[scale]

    def reduced_to(self, scales: Iterable["Scale"]) -> "Picture":
        """Keeps what these functions make of it, and lets the decoded frame and all else go."""
        self._made = {scale: self.as_made_by(scale) for scale in scales}
        self._convert = None
        return self


Scale = Callable[[Picture], Any]


def converters(frames: Iterable[av.VideoFrame]) -> Iterator[Convert]:
    """Yields the function that converts each frame. They share FFmpeg's tables, so one thread at a time calls them."""
    converter_to = functools.cache(_Converter)
    for frame in frames:
        yield functools.partial(lambda frame, size: converter_to(size)(frame), frame)


class _Converter:
    """Turns a video's frames into pictures. It keeps FFmpeg's tables between frames, so it serves one thread."""

    def __init__(self, size: Size | None = None) -> None:
        self._size, self._reformatter = size, VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        """Gives upright uint8 RGB `[H, W, 3]`, with one field of an interlaced frame.

        The picture has the converter's size only if FFmpeg could scale it while converting its colours.
        """
        picture = self._to_rgb(frame)
        if frame.interlaced_frame:
            picture = picture[np.arange(frame.height) // 2 * 2]
        a, b, c, d = _display_matrix(frame)
        if is_sideways(frame):
            picture, a, d = picture.transpose(1, 0, 2), c, b
        return np.ascontiguousarray(picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])

    def _to_rgb(self, frame: av.VideoFrame) -> np.ndarray:
        height, width = frame.height, frame.width
        if self._size and not frame.interlaced_frame:  # Scaling would blend the two fields.
            height, width = self._size[::-1] if is_sideways(frame) else self._size
        is_scaled = (height, width) != (frame.height, frame.width)
        if frame.color_trc in HDR_CURVES:  # Mapping its colours is slow, so that comes after scaling.
            return _to_sdr(self._reformatter.reformat(frame, width, height, interpolation=SCALING, threads=1))
        scaling = SCALING if is_scaled else None
        return self._reformatter.reformat(frame, width, height, "rgb24", interpolation=scaling, threads=1).to_ndarray()


def _to_sdr(frame: av.VideoFrame) -> np.ndarray:
    """HDR's reference white becomes white, so people look as they would in SDR. Brighter highlights are clipped."""
    reformatter = _hdr_reformatter(threading.get_ident(), frame.width, frame.height, frame.format.name, frame.color_trc)
    return reformatter.reformat(
        frame, format="rgb24", dst_color_trc=ColorTrc.BT709, dst_color_primaries=ColorPrimaries.BT709, threads=1
    ).to_ndarray()


@functools.lru_cache(maxsize=64)
def _hdr_reformatter(*thread_and_kind_of_frame: int | str) -> VideoReformatter:
    """FFmpeg takes seconds to build its table for HDR, and builds it anew when the kind of frame changes."""
    return VideoReformatter()


def resized(picture: np.ndarray, size: Size) -> np.ndarray:
    """Scales uint8 RGB `[H, W, 3]` with the kernel of `tf.image.resize(antialias=True)`."""
    if picture.shape[:2] == size:
        return picture
    return np.array(Image.fromarray(picture).resize(size[::-1], Image.Resampling.BILINEAR))


def upright_size(frame: av.VideoFrame) -> Size:
    return (frame.width, frame.height) if is_sideways(frame) else (frame.height, frame.width)


def is_sideways(frame: av.VideoFrame) -> bool:
    a, b, _, _ = _display_matrix(frame)
    return abs(b) > abs(a)


def _display_matrix(frame: av.VideoFrame) -> list[int]:
    """The stored pixel (x, y) is shown at (a x + c y, b x + d y)."""
    # `frame.side_data` would tie the frame into a reference cycle, and keep its pixels until a garbage collection.
    data = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    return [1, 0, 0, 1] if data is None else np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist()
