"""Find the people, or the members of another COCO class, in pictures."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import special

from harrec.core.cache import Cache
from harrec.core.coco import COCO_CLASSES
from harrec.core.programs import Function, program
from harrec.core.runtime import Machine, onednn_has
from harrec.streams.loaded import fingerprint
from harrec.streams.views import CONVENTIONS

LEAST_SCORE = 0.3


@dataclass(frozen=True, eq=False)
class Detector:
    """DETR with its weights, ready to run on this machine."""

    weights: Mapping[str, np.ndarray]
    subject_class: str
    machine: Machine
    cache: Cache  # For the traced graph.

    def detect(self, image: np.ndarray) -> np.ndarray:
        """From uint8 RGB `[H, W, 3]` to rows of left, top, right, bottom and score, all in 0..1."""
        is_slow_alone = self.machine.device == "cpu" and not onednn_has("avx512f")  # See `unit.LEAST_IMAGES`.
        outputs = self._network(image[None].repeat(2 if is_slow_alone else 1, 0)).numpy()
        logits, centres, sizes = np.split(outputs[0], [-4, -2], axis=-1)
        scores = special.softmax(logits, -1)[..., COCO_CLASSES[self.subject_class], None]
        rows = np.concatenate([centres - sizes / 2, centres + sizes / 2, scores], -1).clip(0, 1)
        return rows[rows[:, 4] >= LEAST_SCORE]

    @functools.cached_property
    def mark(self) -> str:
        """The fingerprint of the weights."""
        return fingerprint({name: self.weights[name] for name in sorted(self.weights)})

    @property
    def key(self) -> list[Any]:
        """All but the image that decides what `detect` gives."""
        return [self.mark, self.subject_class, self.machine.policy]

    @functools.cached_property
    def _network(self) -> Function:
        shapes = {name: self.weights[name].shape for name in sorted(self.weights)}
        flat = np.concatenate([self.weights[name].ravel() for name in shapes])

        def define() -> Function:
            from harrec.networks import tensors
            from harrec.networks.detr import DETR

            network = DETR(self.machine.policy)

            def run(images: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
                parts = zip(shapes.items(), tf.split(flat, [np.prod(shape) for shape in shapes.values()]), strict=True)
                with tensors.using(network, {name: tf.reshape(part, shape) for (name, shape), part in parts}):
                    found = network(CONVENTIONS["huggingface"](tf.cast(images, tf.float32)))
                return tf.concat([found["logits"], found["boxes"]], -1)

            return run

        specs = [tf.TensorSpec([None, None, None, 3], tf.uint8), tf.TensorSpec(flat.shape)]
        traced = program(self.cache, ["detr", self.machine.policy], specs, define)
        return traced.with_array(flat, may_bind=False)  # Binding saves a fifth of the time, but takes 1.6 GB.
