"""Frame decoded pictures: each as it comes, and then those of a chunk together."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import tensorflow as tf
from scipy import sparse

from harrec.perception import exposure, zoom
from harrec.perception.framing import Framing, scale
from harrec.video.picture import Picture, resized

IMAGES = tf.TensorSpec([None, None, None, 3], tf.uint8)

Window = tuple[int, ...]  # As `zoom.find_window` gives it.


class Shot(NamedTuple):
    """What is kept of a frame until the last of its chunk has come. Both are uint8 RGB `[H, W, 3]`."""

    framed: np.ndarray
    detail: np.ndarray | None = None  # If the chunk's window is still to be found.


@dataclass(frozen=True)
class Framer:
    """Frames a clip's pictures just as an exported graph does."""

    framing: Framing

    def __call__(self, picture: Picture) -> Shot:
        image = picture.rgb(square_pixels=self.framing.keeps_aspect)
        if not self.framing.zooms:
            return Shot(_framed(image, self.framing))
        detail = _traced_detail(image[None]).numpy()[0] if max(image.shape) > zoom.DETAIL else image
        return Shot(_framed(detail, self.framing), detail)

    def join(self, shots: Sequence[Shot]) -> np.ndarray:
        """The frames of a chunk in its window and with its exposure, uint8 RGB `[N, H, W, 3]`."""
        frames = np.stack([shot.framed for shot in shots])
        details = [shot.detail for shot in shots if shot.detail is not None]
        if details and (window := window_of(frames, details[0])):
            frames = np.stack([_framed(zoom.cut_out(detail, window), self.framing) for detail in details])
        return brightened(frames, self.framing)


@dataclass(frozen=True)
class RoughFramer(Framer):
    """For long recordings, whose windows are found block by block.

    FFmpeg shrinks a large frame while it converts its colours. That is several times as quick, but differs from the
    graph's own scaling by about one grey level.
    """

    window: Window | None = None

    @classmethod
    def of(cls, framing: Framing, window: Window | None) -> "RoughFramer":
        """For a block that has this window. A framing that does not zoom ignores it."""
        return cls(framing, window if framing.zooms else None)

    def __call__(self, picture: Picture) -> Shot:
        framing = self.framing
        if self.window:
            return Shot(
                resized(zoom.cut_out(picture.as_made_by(rough_detail), self.window), (framing.size, framing.size))
            )
        height, width = picture.shown_size
        smaller = framing.enough_pixels(height, width)
        if smaller[0] >= height or smaller[1] >= width:
            return Shot(_framed(picture.rgb(square_pixels=framing.keeps_aspect), framing))
        image = picture.rgb(smaller)
        return Shot(_framed(image, framing) if framing.region or framing.keeps_aspect else image)


def rough_detail(picture: Picture) -> np.ndarray:
    return picture.rgb(_detail_size(picture.shown_size) if max(picture.shown_size) > zoom.DETAIL else None)


def window_of(overviews: np.ndarray, detail: np.ndarray) -> Window | None:
    """The window on these framed pictures, or None for the whole frame. `detail` is that of any of them."""
    size = np.array(detail.shape[:2], np.int32)
    window = _traced_window(overviews, size).numpy()
    return None if zoom.is_whole(window, size) else tuple(window.tolist())


def brightened(frames: np.ndarray, framing: Framing) -> np.ndarray:
    """`exposure.brighten`, if the framing asks for it. OpenCV looks the levels up many times as fast."""
    if not framing.brightens or not len(curve := _traced_curve(frames).numpy()):
        return frames
    return cv2.LUT(frames.reshape(len(frames), -1), curve).reshape(frames.shape)


def _framed(image: np.ndarray, framing: Framing) -> np.ndarray:
    """`framing.apply` for one picture. A plain squeeze of a small one is quicker as two sparse products."""
    if framing.region or framing.keeps_aspect or max(image.shape) > zoom.DETAIL:
        return _traced(framing)(image[None]).numpy()[0]
    levels = image.astype(np.float32)
    for _ in ("rows", "columns"):
        scaled = _scaling(len(levels), framing.size) @ levels.reshape(len(levels), -1)
        levels = cv2.transpose(scaled.reshape(framing.size, -1, 3))
    return cv2.convertScaleAbs(levels)


@functools.lru_cache(64)
def _scaling(length: int, size: int) -> sparse.csr_array:
    """`[size, length]`: the weights with which `Framing.apply` scales one side."""
    identity = np.eye(length, dtype=np.float32)[None, :, None]
    return sparse.csr_array(scale(identity, [size, 1]).numpy()[0, :, 0])


@functools.cache
def _detail_size(size: tuple[int, int]) -> tuple[int, int]:
    height, width = zoom.detail_size(size).numpy().tolist()
    return height, width


@functools.cache
def _traced(framing: Framing) -> Callable[[np.ndarray], tf.Tensor]:
    return tf.function(framing.apply, [IMAGES], autograph=False)


_traced_detail = tf.function(zoom.detail, [IMAGES], autograph=False)
_traced_curve = tf.function(exposure.curve_for, [IMAGES], autograph=False)
_traced_window = tf.function(zoom.find_window, [IMAGES, tf.TensorSpec([2], tf.int32)], autograph=False)
