"""One update of a network and its class layer, on one device or many."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from harrec.networks.unit import MOMENTUM, Network
from harrec.streams.base import Stream
from harrec.training.distribution import strategy
from harrec.training.gradients import adapt_to_cpu
from harrec.weights import tensors

Forward = Callable[[Network, tf.Tensor, bool], tf.Tensor]  # A batch, and whether to use its statistics, to `[B, D]`.

WARMUP = 0.1  # Of all updates.
CLIP_NORM = 5.0
WEIGHT_DECAY = 1e-4


class Trainer:
    """Owns a copy of the stream's network that lives on every device, a new class layer, and the optimiser.

    Pretrained batch norm keeps its statistics, which small batches would spoil. From scratch it uses those of each
    batch, across all devices.
    """

    def __init__(self, stream: Stream, forward: Forward, shape: tuple[int, int], updates: int, dropout: float) -> None:
        """`shape` is the class layer's: features by classes."""
        settings = stream.settings
        self._forward, self._dropout, self.from_scratch = forward, dropout, not stream.traits["pretrained"]
        self._xla = stream.machine.device == "gpu" and strategy().num_replicas_in_sync == 1
        warmup = round(WARMUP * updates)
        with strategy().scope():
            self.network = stream.new_backbone()
            self.kernel, self.bias = (keras.Variable(np.zeros(size, np.float32)) for size in (shape, shape[1:]))
            named = list(self.network.tensors().items())
            first = next((i for i, (name, _) in enumerate(named) if name.startswith(settings.finetune)), 0)
            self._trained = [variable for _, variable in named[first:] if variable.trainable] + [self.kernel, self.bias]
            schedule = keras.optimizers.schedules.CosineDecay(
                settings.learning_rate / (warmup + 1), updates - warmup, 0.0, "rate", settings.learning_rate, warmup
            )
            self._sgd = keras.optimizers.SGD(schedule, momentum=0.9, weight_decay=WEIGHT_DECAY)
            half = stream.machine.policy == "mixed_float16"
            self._optimizer = keras.optimizers.LossScaleOptimizer(self._sgd) if half else self._sgd
            self._optimizer.build(self._trained)
        if stream.machine.device == "cpu":
            adapt_to_cpu(self.network)
        tensors.assign(self.network, tensors.read(stream.backbone), stream.name)
        self._gradients = self._everywhere(
            tf.function(self._gradients_here, jit_compile=True, autograph=False) if self._xla else self._gradients_here
        )
        self._add = self._everywhere(lambda a, b: tf.nest.map_structure(tf.add, a, b))
        self._apply = self._everywhere(self._apply_here)
        self._observe = self._everywhere(lambda batch: self._forward(self.network, batch["inputs"], True))

    def variables(self) -> dict[str, keras.Variable]:
        """Everything that a resumed run needs. The loss scale is left out: it belongs to the device."""
        optimizer = {f"optimizer/{i}": variable for i, variable in enumerate(self._sgd.variables)}
        return self.model() | optimizer

    def model(self) -> dict[str, keras.Variable]:
        return self.network.tensors() | {"kernel": self.kernel, "bias": self.bias}

    def update(self, batches: Any) -> float:
        """Makes one update from the summed gradients of `batches`, and returns their summed loss."""
        total = None
        for batch in batches:
            result = self._gradients(_deal(batch))
            total = result if total is None else self._add(total, result)
        return float(strategy().experimental_local_results(self._apply(total))[0])

    def settle(self, batches: Sequence[dict[str, tf.Tensor]] | Any) -> None:
        """Measures batch norm's statistics anew under the present weights, since running means lag in a short run."""
        moving = [variable for name, variable in self.network.tensors().items() if "/moving_" in name]
        for variable in moving:
            variable.assign(np.zeros(variable.shape, np.float32))
        count = 0
        for batch in batches:
            self._observe(_deal(batch))
            count += 1
        for variable in moving:
            variable.assign(variable.numpy() / (1 - MOMENTUM**count))

    @staticmethod
    def _everywhere(function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.function(lambda *args: strategy().run(function, args), autograph=False)

    def _gradients_here(self, batch: dict[str, tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        """The examples' weights make the sum over devices and batches a mean. Padding has weight zero."""
        values = [variable.value for variable in self._trained]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(values)
            features = self._forward(self.network, batch["inputs"], self.from_scratch)
            features *= tf.cast(batch["draws"] >= self._dropout, tf.float32) / (1 - self._dropout)
            logits = tf.matmul(features, self.kernel.value) + self.bias.value
            losses = -tf.reduce_sum(tf.one_hot(batch["label"], logits.shape[1]) * tf.nn.log_softmax(logits), 1)
            loss = tf.reduce_sum(losses * batch["weight"])
            scaled = self._optimizer.scale_loss(loss)
        return loss, tape.gradient(scaled, values)

    def _apply_here(self, total: tuple[tf.Tensor, list[tf.Tensor]]) -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        loss, gradients = context.all_reduce("SUM", total)
        limit = self._optimizer.scale_loss(tf.constant(CLIP_NORM))
        # The optimiser sums over the devices again.
        shares = [gradient / context.num_replicas_in_sync for gradient in tf.clip_by_global_norm(gradients, limit)[0]]
        self._optimizer.apply(shares, self._trained)
        return loss


def _deal(batch: dict[str, tf.Tensor]) -> Any:
    """Gives each device its even share of a batch that every host holds whole."""

    def share(context: Any) -> dict[str, tf.Tensor]:
        size = len(batch["label"]) // context.num_replicas_in_sync
        start = context.replica_id_in_sync_group * size
        return {name: values[start : start + size] for name, values in batch.items()}

    if strategy().num_replicas_in_sync == 1:
        return batch
    return strategy().experimental_distribute_values_from_function(share)
