"""The stream interface. Every method that takes tensors is made of TensorFlow ops, and is exported as it is.

times -> sample -> frames -> prepare -> normalize -> embed -> rows of features -> classify -> probabilities
"""

import abc
import copy
import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.networks.unit import Network
from harrec.runtime import Machine
from harrec.settings import Settings

Maps = dict[str, tf.Tensor]


@dataclass(frozen=True)
class Head:
    """What was fitted on top of the network."""

    arrays: dict[str, np.ndarray]
    choices: dict[str, Any] = field(default_factory=dict)  # Whatever JSON can hold.


class Sensor(abc.ABC):
    """Turns a clip into rows of features."""

    name: str
    chunk: int  # The most steps that go through the network at once. A longer clip is cut into even runs of steps.
    frames_a_step = 1
    costly = False  # Whether `prepare` does work that is worth keeping.
    mirrors = False  # Whether a frozen network's head may also learn from mirrored clips.
    tally = ""  # The name in metrics.json for the share of steps that `count` counts, if any.

    def __init__(self, settings: Settings, machine: Machine) -> None:
        self.settings, self.machine = settings, machine
        self.networks: dict[str, Network] = {}

    @property
    @abc.abstractmethod
    def input_shape(self) -> tuple[int, int, int]:
        """Of one step, after `normalize`."""

    @abc.abstractmethod
    def recipes(self) -> tuple[list[Any], list[Any]]:
        """What, beside the framing and the weights, changes the results up to `prepare`, and from there to `embed`."""

    @abc.abstractmethod
    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        """Frame times `[T]` and the clip's length, float64 seconds, to int32 frame indices `[steps, frames_a_step]`."""

    def prepare(self, frames: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
        """Framed uint8 RGB `[steps, K, H, W, 3]` and its times to uint8 `[steps, H, W, 3]`, each step on its own."""
        return frames[:, 0]

    def mirror(self, prepared: tf.Tensor) -> tf.Tensor:
        """The prepared steps that the clip would give if left and right were swapped."""
        rows = tf.reshape(prepared, [-1, tf.shape(prepared)[2], 3])  # TensorFlow reverses this shape quickly.
        return tf.reshape(tf.reverse(rows, [1]), tf.shape(prepared))

    def count(self, prepared: np.ndarray) -> int:
        """How many of these steps belong in the `tally`."""
        return 0

    @abc.abstractmethod
    def normalize(self, prepared: tf.Tensor) -> tf.Tensor:
        """One chunk of prepared steps to float32 `[steps, *input_shape]`."""

    @abc.abstractmethod
    def embed(self, inputs: tf.Tensor) -> tf.Tensor:
        """One normalised chunk to float32 features `[rows, D]`."""

    @property
    def symmetric(self) -> bool:
        """Whether each chunk's mirror image gives rows too, so that both count in every answer."""
        return False

    @functools.cached_property
    def graph(self) -> "Graph":
        return Graph(self)


class Stream(Sensor):
    """Turns a clip into class probabilities. A new one has zero weights and no head."""

    channels = 3  # Of the network's input.

    def __init__(self, settings: Settings, traits: dict[str, Any], machine: Machine) -> None:
        """`traits` is what belongs to the weights, such as their input convention. It is saved with the run."""
        super().__init__(settings.replace(**traits.get("input", {})), machine)
        self.traits = traits
        self.backbone = self.networks["backbone"] = self.new_backbone()
        self.set_head(Head({}))

    @property
    def input_shape(self) -> tuple[int, int, int]:
        size = self.traits.get("size", self.settings.frame_size)
        return size, size, self.channels

    @property
    def symmetric(self) -> bool:
        return self.traits.get("symmetric", False) and self.head.choices.get("mirrored", True)

    @property
    def can_mirror(self) -> bool:
        """Whether it could learn from mirrored clips."""
        return self.name != "resnet" or self.settings.tunes(self.name)

    def with_xla(self) -> "Stream":
        """The same stream and weights, with the steps before the network compiled."""
        twin = copy.copy(self)
        twin.machine = dataclasses.replace(self.machine, xla=True)
        twin.graph = Graph(twin)
        twin.graph.embed = self.graph.embed
        return twin

    def embed(self, inputs: tf.Tensor) -> tf.Tensor:
        return self.pool(self.activations(inputs))

    def set_head(self, head: Head) -> None:
        self.head = head
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in head.arrays.items()}

    @abc.abstractmethod
    def new_backbone(self) -> Network: ...

    def embedding(self, features: tf.Tensor) -> tf.Tensor:
        """Rows `[rows, D]` to the one vector that stands for the clip, outside the head."""
        return tf.reduce_mean(features, 0)

    @abc.abstractmethod
    def activations(self, inputs: tf.Tensor) -> Maps:
        """The maps `[time, h, w, C]` from which the features come. Grad-CAM reads them."""

    @abc.abstractmethod
    def pool(self, maps: Maps) -> tf.Tensor:
        """Maps to float32 features `[rows, D]`."""

    @abc.abstractmethod
    def classify(self, features: tf.Tensor) -> tf.Tensor:
        """All of a clip's rows `[rows, D]` to float32 probabilities `[classes]`, by way of `self.fitted`."""

    @abc.abstractmethod
    def evidence(self, features: tf.Tensor) -> tf.Tensor:
        """Rows to one score a class that is smooth in them, so that Grad-CAM always has a gradient."""


class Graph:
    """A stream's steps as functions that are traced once, for clips of any size. Every route to a label calls these."""

    def __init__(self, stream: Sensor) -> None:
        def traced(function: Any, *specs: tf.TensorSpec, xla: bool = False) -> Any:
            return tf.function(function, specs, autograph=False, jit_compile=xla or None)

        pair = stream.frames_a_step
        self.prepared_spec = tf.TensorSpec([None, None, None, 3], tf.uint8)
        self.sample = traced(stream.sample, tf.TensorSpec([None], tf.float64), tf.TensorSpec([], tf.float64))
        self.prepare = traced(
            stream.prepare,
            tf.TensorSpec([None, pair, None, None, 3], tf.uint8),
            tf.TensorSpec([None, pair], tf.float64),
        )
        self.normalize = traced(stream.normalize, self.prepared_spec)
        self._stream = stream
        self.embed = traced(
            stream.embed,
            tf.TensorSpec([None, *stream.input_shape]),
            xla=stream.machine.device == "gpu" and bool(stream.networks),
        )

    def inputs(self, prepared: tf.Tensor, mirrored: bool | None = None) -> tuple[tf.Tensor, ...]:
        """All that the network sees of one chunk: by default, its mirror image too if that counts in an answer."""
        mirrored = self._stream.symmetric if mirrored is None else mirrored
        views = (prepared, self._stream.mirror(prepared)) if mirrored else (prepared,)
        return tuple(map(self.normalize, views))

    def rows(self, inputs: tuple[tf.Tensor, ...]) -> tf.Tensor:
        return tf.concat([self.embed(view) for view in inputs], 0)
