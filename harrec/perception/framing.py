"""Bring frames of any size to the size at which a run works."""

from dataclasses import dataclass

import tensorflow as tf

from harrec.core.settings import Settings

MARGIN = 256 / 224  # Paper 1 crops 224 pixels from a short side of 256.
LONGEST = 2  # Where the aspect ratio is kept, so is the middle of a frame up to this ratio.


@dataclass(frozen=True)
class Framing:
    size: int  # The side of the square that the networks see, in pixels.
    keeps_aspect: bool  # False: the frame is squeezed into that square. True: the square is cropped from it later.
    region: tuple[float, ...] | None = None  # Left, top, right and bottom of what is kept, as shares of the frame.
    zooms: bool = False  # Whether each chunk is framed again, in its `zoom.find_window`.
    brightens: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Framing":
        keeps_aspect = settings.framing == "crop"
        return cls(settings.frame_size, keeps_aspect, settings.crop or None, settings.zooms, settings.brightens)

    @property
    def short_side(self) -> int:
        return round(self.size * MARGIN) if self.keeps_aspect else self.size

    def apply(self, images: tf.Tensor) -> tf.Tensor:
        """uint8 `[N, H, W, 3]` to uint8: the region, squeezed into a square or scaled by its short side."""
        if self.region:
            size = tf.cast(tf.shape(images)[1:3], tf.float32)
            left, top, right, bottom = self.region
            start = tf.cast(size * [top, left], tf.int32)
            stop = tf.maximum(tf.cast(tf.round(size * [bottom, right]), tf.int32), start + 1)
            images = images[:, start[0] : stop[0], start[1] : stop[1]]
        target = tf.constant([self.size] * 2)
        if self.keeps_aspect:
            shape = tf.shape(images)[1:3]
            shape = tf.minimum(shape, LONGEST * tf.reduce_min(shape))
            images = centre(images, shape[0], shape[1])
            target = tf.cast(tf.round(shape / tf.reduce_min(shape) * self.short_side), tf.int32)
        return tf.saturate_cast(tf.round(scale(images, target)), tf.uint8)

    def enough_pixels(self, height: float, width: float) -> tuple[int, int]:
        """The least height and width to which a frame of this shape can be scaled before `apply`, at no loss."""
        left, top, right, bottom = self.region or (0, 0, 1, 1)
        if not self.keeps_aspect:
            return round(self.size / (bottom - top)), round(self.size / (right - left))
        factor = self.short_side / min(height * (bottom - top), width * (right - left))
        return round(height * factor), round(width * factor)


def scale(images: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """`[N, H, W, C]` to float32 `[N, *size, C]`, with anti-aliasing."""
    return tf.image.resize(images, size, antialias=True)


def centre(images: tf.Tensor, height: tf.Tensor | int, width: tf.Tensor | int) -> tf.Tensor:
    """The middle of `[N, H, W, C]`."""
    top, left = (tf.shape(images)[1] - height) // 2, (tf.shape(images)[2] - width) // 2
    return images[:, top : top + height, left : left + width]
