"""The stream interface. Every method that takes tensors is made of TensorFlow ops, and is exported as it is.

frames -> sample -> steps -> prepare -> embed -> rows of features -> classify -> probabilities
"""

import abc
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from harrec.settings import Settings


@dataclass(frozen=True)
class Head:
    """What was fitted on top of the network."""

    arrays: dict[str, np.ndarray]
    choices: dict[str, Any] = field(default_factory=dict)  # Whatever JSON can hold.


class Stream(abc.ABC):
    """Turns a clip into class probabilities. A new one has random weights and no head."""

    name: str
    chunk: int  # The most steps that `embed` takes at once. A longer clip is cut into even runs of steps.
    networks: dict[str, keras.Model]  # Saved with the run. The one named "backbone" makes the features.

    def __init__(self, settings: Settings, traits: dict[str, Any]) -> None:
        """`traits` is what belongs to the weights, such as their input convention. It is saved with the run."""
        self.settings = settings
        self.traits = traits
        self.set_head(Head({}))

    def set_head(self, head: Head) -> None:
        self.head = head
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in head.arrays.items()}

    @property
    @abc.abstractmethod
    def recipe(self) -> dict[str, Any]:
        """The settings that change what `sample`, `prepare` and `embed` give, beside the weights and the framing."""

    @abc.abstractmethod
    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        """Frame times `[T]` and the clip's length, float64 seconds, to int32 frame indices `[steps, K]`."""

    def prepare(self, frames: tf.Tensor) -> tf.Tensor:
        """Framed uint8 RGB `[steps, K, H, W, 3]` to uint8 `[steps, H, W, C]`. No step depends on another."""
        return frames[:, 0]

    @abc.abstractmethod
    def embed(self, prepared: tf.Tensor) -> tf.Tensor:
        """At most `chunk` prepared steps to float32 features `[rows, D]`."""

    @abc.abstractmethod
    def classify(self, features: tf.Tensor) -> tf.Tensor:
        """All of a clip's rows `[rows, D]` to float32 probabilities `[classes]`, by way of `self.fitted`."""

    @abc.abstractmethod
    def activations(self, prepared: tf.Tensor) -> tf.Tensor:
        """The last convolutional maps, float32 `[time, h, w, C]`. `embed` is `pool` of these; Grad-CAM reads them."""

    @abc.abstractmethod
    def pool(self, activations: tf.Tensor) -> tf.Tensor:
        """The maps from `activations` to features `[rows, D]`."""
