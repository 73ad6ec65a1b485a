"""What a network is shown. A view turns prepared uint8 steps `[T, crop, crop, 3]` into float32 `[T, *shape]`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import tensorflow as tf

from harrec.perception import contrast, flow
from harrec.perception.enhancement import enhance_flow

# From RGB in 0..255 to what each set of ImageNet weights was trained on.
CONVENTIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "huggingface": lambda images: (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    "keras": lambda images: images[..., ::-1] - [103.939, 116.779, 123.68],
}


class Motion(NamedTuple):
    energy: tf.Tensor  # How much moves at each place, squared: `[V, T, H / 2, W / 2]`.
    flow: tf.Tensor | None = None  # `[V, T, H, W, 2]`, if the view has it.


@dataclass(frozen=True)
class Colour:
    """RGB in -1..1."""

    crop: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.crop, self.crop, 3

    def show(self, steps: tf.Tensor) -> tf.Tensor:
        return tf.cast(steps, tf.float32) * (1 / 127.5) - 1

    def motion(self, inputs: tf.Tensor) -> Motion:
        """Of what was shown, `[V, T, H, W, C]`."""
        grey = _mean_at_half_size(inputs, 3)
        return Motion(tf.square(tf.concat([grey[:, 1:], grey[:, -2:-1]], 1) - grey))


@dataclass(frozen=True)
class Contrasted(Colour):
    """RGB after paper 2's contrast step, in the range that ImageNet weights expect."""

    contrast: str  # A key of `contrast.CONTRASTS`.
    equalize: bool
    convention: str  # A key of `CONVENTIONS`.

    def show(self, steps: tf.Tensor) -> tf.Tensor:
        images = contrast.CONTRASTS[self.contrast](tf.cast(steps, tf.float32))
        if self.equalize:
            images = contrast.equalize(images)
        return CONVENTIONS[self.convention](images)


@dataclass(frozen=True)
class FlowField:
    """Enhanced flow as two channels, x and y, in -1..1."""

    crop: int
    alpha: float  # Of paper 1's equation 1.
    gain: float  # At 1, flow of 20 pixels fills the range.

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.crop, self.crop, 2

    def show(self, steps: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(_enhanced(steps, self.alpha) * self.gain, -1, 1)

    def motion(self, inputs: tf.Tensor) -> Motion:
        return Motion(_mean_at_half_size(tf.square(inputs), 2))


@dataclass(frozen=True)
class PaintedFlow:
    """Enhanced flow as a coloured picture of `side` pixels, for a network that was trained on RGB."""

    crop: int
    alpha: float
    side: int
    # If it is given, two more channels hold the plain flow, multiplied by this, for `histograms.motion_histograms`.
    plain_gain: float | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.side, self.side, 5 if self.plain_gain else 3

    def show(self, steps: tf.Tensor) -> tf.Tensor:
        painted = flow.paint(tf.image.resize(_enhanced(steps, self.alpha) * flow.GAIN, [self.side] * 2))
        if not self.plain_gain:
            return painted
        plain = tf.image.resize(flow.dequantize(steps[..., :2]), [self.side] * 2)
        return tf.concat([painted, plain * (flow.BOUND * self.plain_gain)], -1)

    def motion(self, inputs: tf.Tensor) -> Motion:
        energy = _mean_at_half_size(tf.square(inputs - flow.STILL), 3)
        return Motion(energy, inputs[..., 3:] if self.plain_gain else None)


View = Colour | FlowField | PaintedFlow


def _mean_at_half_size(inputs: tf.Tensor, channels: int) -> tf.Tensor:
    """The mean of the first `channels` of `[V, T, H, W, C]`, at every second pixel. A strided slice is far slower."""
    height, width, depth = inputs.shape[2:]
    shares = [1 / channels] * channels + [0.0] * (depth - channels)
    means = tf.tensordot(tf.gather(inputs, tf.range(0, height, 2), axis=2), shares, 1)
    return tf.gather(means, tf.range(0, width, 2), axis=3)


def _enhanced(steps: tf.Tensor, alpha: float) -> tf.Tensor:
    return flow.dequantize(enhance_flow(steps[..., :2], steps[..., 2] > 0, alpha))
