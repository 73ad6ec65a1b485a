"""One update of a network and its class layer, on one device or many."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from harrec.networks import unit
from harrec.streams.base import Stream
from harrec.training.distribution import strategy
from harrec.training.gradients import adapt_to_cpu
from harrec.weights import tensors

Batch = dict[str, tf.Tensor]
Forward = Callable[[unit.Network, tf.Tensor, bool], tf.Tensor]  # Inputs, and `training`, to `[B, D]`.
Result = tuple[tf.Tensor, list[tf.Tensor]]  # A loss and its gradients.

WARMUP = 0.1  # Of all updates.
MOMENTUM, WEIGHT_DECAY, CLIP_NORM = 0.9, 1e-4, 5.0
FLOAT16_SCALE = 2.0**14  # Keeps small gradients from vanishing. It is halved whenever one overflows.


def learning_rate(peak: float, update: int, updates: int) -> float:
    """A linear rise, then a cosine."""
    warmup = round(WARMUP * updates)
    if update < warmup:
        return peak * (update + 1) / (warmup + 1)
    return peak * (1 + math.cos(math.pi * (update - warmup) / (updates - warmup))) / 2


class Trainer:
    """Owns a copy of the stream's network that lives on every device, a new class layer, and SGD's momentum.

    The update is written out, so that a checkpoint depends on neither Keras's version nor the precision. Pretrained
    batch norm keeps its statistics, which small batches would spoil. From scratch it uses each batch's, across devices.
    """

    def __init__(self, stream: Stream, forward: Forward, shape: tuple[int, int], dropout: float) -> None:
        """`shape` is the class layer's: features by classes."""
        self._forward, self._dropout, self.from_scratch = forward, dropout, not stream.traits["pretrained"]
        self._scale = FLOAT16_SCALE if stream.machine.policy == "mixed_float16" else 1.0
        with strategy().scope():
            self.network = stream.new_backbone()
            self.kernel, self.bias = (keras.Variable(np.zeros(size, np.float32)) for size in (shape, shape[1:]))
        tensors.assign(self.network, tensors.read(stream.backbone), stream.name)
        if stream.machine.device == "cpu":
            adapt_to_cpu(self.network)
        named = list(self.model().items())
        first = next((i for i, (name, _) in enumerate(named) if name.startswith(stream.settings.finetune)), 0)
        self._trained = {name: variable.value for name, variable in named[first:] if variable.trainable}
        self._velocities = {name: tf.Variable(tf.zeros(variable.shape)) for name, variable in self._trained.items()}
        xla = stream.machine.device == "gpu" and strategy().num_replicas_in_sync == 1
        self._gradients = _everywhere(self._gradients_here, xla)
        self._add = _everywhere(lambda a, b: tf.nest.map_structure(tf.add, a, b))
        self._sum_devices = _everywhere(_sum_devices)
        self._observe = _everywhere(lambda batch: self._forward(self.network, batch["inputs"], True))
        self._descend = tf.function(self._descend_once, autograph=False)

    def model(self) -> dict[str, keras.Variable]:
        return self.network.tensors() | {"kernel": self.kernel, "bias": self.bias}

    def variables(self) -> dict[str, Any]:
        """Everything that a resumed run needs."""
        return self.model() | {f"velocity/{name}": variable for name, variable in self._velocities.items()}

    def update(self, batches: Iterable[Batch], rate: float) -> float:
        """Makes one update from the summed gradients of `batches`, and returns their summed loss."""
        total, scale = None, tf.constant(self._scale)
        for batch in batches:
            result = self._gradients(_deal(batch), scale)
            total = result if total is None else self._add(total, result)
        loss, gradients = strategy().experimental_local_results(self._sum_devices(total))[0]
        if not self._descend(gradients, scale, tf.constant(rate)):
            self._scale /= 2
        return float(loss)

    def settle(self, batches: Iterable[Batch]) -> None:
        """Measures batch norm's statistics anew under the present weights, since running means lag in a short run."""
        moving = [variable for name, variable in self.network.tensors().items() if "/moving_" in name]
        for variable in moving:
            variable.assign(np.zeros(variable.shape, np.float32))
        count = len([self._observe(_deal(batch)) for batch in batches])
        for variable in moving:
            variable.assign(variable.numpy() / (1 - unit.MOMENTUM**count))

    def _gradients_here(self, batch: Batch, scale: tf.Tensor) -> Result:
        """The examples' weights make the sum over devices and batches a mean. Padding has weight zero."""
        variables = list(self._trained.values())
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(variables)
            features = self._forward(self.network, batch["inputs"], self.from_scratch)
            features *= tf.cast(batch["draws"] >= self._dropout, tf.float32) / (1 - self._dropout)
            logits = tf.matmul(features, self.kernel.value) + self.bias.value
            losses = -tf.reduce_sum(tf.one_hot(batch["label"], logits.shape[1]) * tf.nn.log_softmax(logits), 1)
            loss = tf.reduce_sum(losses * batch["weight"])
        return loss, tape.gradient(loss, variables, scale)

    def _descend_once(self, gradients: list[tf.Tensor], scale: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        """Returns whether the gradients were finite. If not, they count as zero."""
        norm = tf.linalg.global_norm(gradients) / scale
        factor = tf.where(tf.math.is_finite(norm), CLIP_NORM / tf.maximum(norm, CLIP_NORM) / scale, 0.0)
        for (name, variable), gradient in zip(self._trained.items(), gradients, strict=True):
            step = tf.math.multiply_no_nan(gradient, factor) + WEIGHT_DECAY * variable
            variable.assign_sub(rate * self._velocities[name].assign(MOMENTUM * self._velocities[name] + step))
        return tf.math.is_finite(norm)


def _everywhere(function: Callable[..., Any], xla: bool = False) -> Callable[..., Any]:
    return tf.function(lambda *args: strategy().run(function, args), autograph=False, jit_compile=xla or None)


def _sum_devices(total: Result) -> Result:
    """The copies give each tensor a device, without which a sum across hosts fails."""
    return tf.distribute.get_replica_context().all_reduce("SUM", tf.nest.map_structure(tf.identity, total))


def _deal(batch: Batch) -> Any:
    """Gives each device its even share of a batch that every host holds whole."""

    def share(context: Any) -> Batch:
        size = len(batch["label"]) // context.num_replicas_in_sync
        start = context.replica_id_in_sync_group * size
        return {name: values[start : start + size] for name, values in batch.items()}

    if strategy().num_replicas_in_sync == 1:
        return batch
    return strategy().experimental_distribute_values_from_function(share)
