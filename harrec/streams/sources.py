"""What a stream makes of its frames before anything is shown to its network. The results can be stored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import tensorflow as tf

from harrec.core.runtime import Machine
from harrec.core.settings import OWN_SOLVERS
from harrec.perception import flow, masks
from harrec.perception.framing import Framing
from harrec.streams.sampling import pair_indices, sharing_frames


@dataclass(frozen=True)
class Pictures:
    """A prepared step is the framed picture."""

    framing: Framing
    masks = None
    frames_a_step = 1
    is_costly = False
    is_worth_tracing = False

    def frames_for(self, times: tf.Tensor, frames: tf.Tensor) -> tf.Tensor:
        """From the sampled frames `[steps]` to all that each step needs, `[steps, frames_a_step]`."""
        return frames[:, None]

    def prepare(
        self, frames: tf.Tensor, times: tf.Tensor, segmenter: Mapping[str, tf.Tensor], machine: Machine
    ) -> tf.Tensor:
        """Framed uint8 RGB `[steps, K, H, W, 3]` and its float64 times `[steps, K]` to uint8 `[steps, h, w, 3]`."""
        return frames[:, 0]

    def mirror(self, prepared: tf.Tensor) -> tf.Tensor:
        """The prepared steps that the clip would give if left and right were swapped."""
        return _swap_sides(prepared)


@dataclass(frozen=True)
class Masks:
    kind: Literal["deeplab", "motion"]
    classes: tuple[str, ...] = ()  # DeepLab's foreground. Empty: all its classes.
    every: int = 1  # DeepLab looks at one step in this many.


@dataclass(frozen=True)
class FlowAndMasks:
    """A prepared step holds 8-bit flow, x then y, and the foreground mask. Equation 1 comes later, in the view."""

    framing: Framing
    gap: float  # Seconds between a pair's frames. Whatever the frame rate, the flow is that of this time.
    solver: str  # As --flow names it.
    masks: Masks | None
    shrink: int = 1  # The flow has one vector for this many pixels a side. It is still measured in the frame's pixels.
    shares_frames: bool = False  # Whether a pair may end on the next step's frame.
    frames_a_step = 2
    is_costly = True

    @property
    def is_worth_tracing(self) -> bool:
        """OpenCV's solvers are Python calls, which a saved graph cannot hold."""
        return self.solver in OWN_SOLVERS

    def frames_for(self, times: tf.Tensor, frames: tf.Tensor) -> tf.Tensor:
        pairs = pair_indices(times, frames, self.gap)
        return sharing_frames(times, frames, pairs, self.gap) if self.shares_frames else pairs

    def prepare(
        self, frames: tf.Tensor, times: tf.Tensor, segmenter: Mapping[str, tf.Tensor], machine: Machine
    ) -> tf.Tensor:
        first, second = (flow.to_grey(frames[:, i], self.shrink) for i in (0, 1))
        to_one_gap = tf.math.divide_no_nan(tf.constant(self.gap, tf.float64), times[:, 1] - times[:, 0])
        scale = tf.cast(to_one_gap, tf.float32)[:, None, None, None]
        motion = flow.make_solver(self.solver, machine)(first, second) * scale
        if self.masks is None:
            mask = tf.zeros(tf.shape(motion)[:3], tf.bool)
        elif self.masks.kind == "motion":
            mask = masks.motion_masks(motion)
        else:
            keys, nearest = masks.key_steps(tf.shape(frames)[0], self.masks.every)
            size, key_frames = tf.shape(motion)[1:3], tf.gather(frames[:, 0], keys)
            mask = masks.deeplab_masks(segmenter, key_frames, size, self.masks.classes, machine.device)
            if self.masks.every > 1:  # Between key steps, each pixel is taken to move on at its present speed.
                gaps_to_key = (tf.gather(times[:, 0], tf.gather(keys, nearest)) - times[:, 0]) / self.gap
                shifts = motion * tf.cast(gaps_to_key, tf.float32)[:, None, None, None]
                mask = masks.carry(tf.gather(mask, nearest), shifts)
        return tf.concat([flow.quantize(motion * self.shrink), tf.cast(mask, tf.uint8)[..., None]], -1)

    def mirror(self, prepared: tf.Tensor) -> tf.Tensor:
        """Motion to the right becomes motion to the left: in bytes, 255 times x is 256 - x."""
        signs = tf.tile(tf.constant([[255, 1, 1]], tf.uint8), [tf.shape(prepared)[2], 1])  # A row at once is quicker.
        return _swap_sides(prepared) * signs


Source = Pictures | FlowAndMasks


def _swap_sides(steps: tf.Tensor) -> tf.Tensor:
    rows = tf.reshape(steps, [-1, tf.shape(steps)[2], 3])  # TensorFlow reverses this shape quickly.
    return tf.reshape(tf.reverse(rows, [1]), tf.shape(steps))
