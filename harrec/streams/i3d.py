"""Paper 1's two streams: I3D on RGB, and I3D on enhanced optical flow."""

from typing import Any

import numpy as np
import tensorflow as tf

from harrec.features import attention, linear
from harrec.inputs import framing, sampling
from harrec.motion import flow, masks
from harrec.motion.enhancement import enhance_flow
from harrec.networks import i3d
from harrec.networks.deeplab import DeepLabV3
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Maps, Stream


class RGBStream(Stream):
    """Its features are the averages of its trait's "blocks", then those of any "attended" ones, weighted by motion."""

    name = "rgb"

    def __init__(self, settings: Settings, traits: dict[str, Any], machine: Machine) -> None:
        super().__init__(settings, traits, machine)
        self.chunk, self.mirrors = settings.clip_frames, settings.flip is not False
        self._attended = traits.get("attended", [])

    def new_backbone(self) -> i3d.I3D:
        return i3d.I3D(self.channels, self.settings.width, self.machine.device, self.machine.policy)

    def recipes(self) -> tuple[list[Any], list[Any]]:
        return [self.settings.clip_frames, self.settings.sample_fps], [self.traits]

    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        return sampling.frame_indices(times, self._wanted(times, duration))[:, None]

    def normalize(self, prepared: tf.Tensor) -> tf.Tensor:
        return tf.cast(self._window(prepared), tf.float32) * (1 / 127.5) - 1

    def activations(self, inputs: tf.Tensor) -> Maps:
        inputs = tf.ensure_shape(inputs, [self.chunk, *inputs.shape[1:]])
        outputs = {block: maps[0] for block, maps in self.backbone(inputs[None]).items()}
        attended = {block: attention.attend(outputs[block], self._motion(inputs)) for block in self._attended}
        return {block: outputs[block] for block in self.traits["blocks"]} | attended

    def pool(self, maps: Maps) -> tf.Tensor:
        return tf.concat([i3d.average(maps[block][None]) for block in (*self.traits["blocks"], *self._attended)], 1)

    def embedding(self, features: tf.Tensor) -> tf.Tensor:
        return super().embedding(features)[: sum(self.backbone.widths[block] for block in self.traits["blocks"])]

    def classify(self, features: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.evidence(features))

    def evidence(self, features: tf.Tensor) -> tf.Tensor:
        return linear.scores(self.fitted, tf.reduce_mean(features, 0, keepdims=True))[0]

    def _motion(self, inputs: tf.Tensor) -> tf.Tensor:
        """How much moves at each place `[T, H / 2, W / 2]`, squared."""
        grey = tf.reduce_mean(inputs[:, ::2, ::2], -1)
        return tf.square(tf.concat([grey[1:], grey[-2:-1]], 0) - grey)

    def _wanted(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        return sampling.window_times(times, duration, self.settings.clip_frames, self.settings.sample_fps)

    def _window(self, prepared: tf.Tensor) -> tf.Tensor:
        """The centre crop, looped to the full length."""
        size = self.settings.frame_size
        looped = tf.gather(framing.centre(prepared, size, size), tf.range(self.chunk) % tf.shape(prepared)[0])
        return tf.ensure_shape(looped, [self.chunk, size, size, 3])


class FlowStream(RGBStream):
    """Its further traits: the "gap" in seconds between a pair's frames, and the "gain" on flow in units of 20 pixels.

    With a "size", the network is an RGB one, and sees the flow as a coloured picture of that size.
    A prepared step holds 8-bit flow, x then y, and the mask, before enhancement.
    """

    name = "flow"
    frames_a_step = 2
    costly = True

    def __init__(self, settings: Settings, traits: dict[str, Any], machine: Machine) -> None:
        self.channels = 3 if "size" in traits else 2
        super().__init__(settings, traits, machine)
        settings = self.settings
        self.tally = "" if settings.segmenter == "none" else "empty_masks"
        flow.make_solver(settings.flow, machine)  # A solver that is missing is reported at once.
        self._segmenter = settings.segmenter if settings.segmenter in ("motion", "none") else "deeplab"
        if self._segmenter == "deeplab":
            self.networks["segmenter"] = DeepLabV3()  # In float32 everywhere, so that machines can share a cache.

    def recipes(self) -> tuple[list[Any], list[Any]]:
        (before, after), settings = super().recipes(), self.settings
        before += [self.traits["gap"], settings.flow, self._segmenter, sorted(settings.mask_classes)]
        return before, [*after, settings.enhancement]

    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        return sampling.pair_indices(times, self._wanted(times, duration), self.traits["gap"])

    def prepare(self, frames: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
        grey = flow.to_grey(frames)
        # Whatever the frame rate, the network sees the motion of one gap.
        scale = tf.cast(
            tf.math.divide_no_nan(tf.cast(self.traits["gap"], tf.float64), times[:, 1] - times[:, 0]), "float32"
        )
        motion = flow.make_solver(self.settings.flow, self.machine)(grey[:, 0], grey[:, 1]) * scale[:, None, None, None]
        if self._segmenter == "deeplab":
            segmenter, classes = self.networks["segmenter"], self.settings.mask_classes
            mask = masks.deeplab_masks(segmenter, frames[:, 0], classes, self.machine.device)
        elif self._segmenter == "motion":
            mask = masks.motion_masks(motion)
        else:
            mask = tf.zeros(tf.shape(motion)[:3], tf.bool)
        return tf.concat([flow.quantize(motion), tf.cast(mask, tf.uint8)[..., None]], -1)

    def normalize(self, prepared: tf.Tensor) -> tf.Tensor:
        # Each is many passes over a clip, which XLA makes one.
        enhance, paint = (
            tf.function(step, autograph=False, jit_compile=self.machine.xla) for step in (self._enhance, flow.paint)
        )
        motion = enhance(self._window(prepared))
        return paint(tf.image.resize(motion, self.input_shape[:2])) if "size" in self.traits else motion

    def mirror(self, prepared: tf.Tensor) -> tf.Tensor:
        """Motion to the right becomes motion to the left: in bytes, 255 times x is 256 - x."""
        signs = tf.tile(tf.constant([[255, 1, 1]], tf.uint8), [tf.shape(prepared)[2], 1])  # A row at once is quicker.
        return super().mirror(prepared) * signs

    def count(self, prepared: np.ndarray) -> int:
        return int(np.sum(~prepared[..., 2].any((1, 2))))

    def _enhance(self, window: tf.Tensor) -> tf.Tensor:
        """Flow that is to be painted is clipped afterwards."""
        enhanced = enhance_flow(window[..., :2], window[..., 2] > 0, self.settings.enhancement)
        motion = flow.dequantize(enhanced) * self.traits["gain"]
        return motion if "size" in self.traits else tf.clip_by_value(motion, -1, 1)

    def _motion(self, inputs: tf.Tensor) -> tf.Tensor:
        still = flow.STILL if "size" in self.traits else 0.0
        return tf.reduce_mean(tf.square(inputs[:, ::2, ::2] - still), -1)
