"""One update of a network and its class layer, on one device or many."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from harrec.core.tensorfile import Arrays
from harrec.networks import tensors, unit
from harrec.streams.loaded import LoadedStream
from harrec.training.batches import Batch
from harrec.training.distribution import strategy
from harrec.training.gradients import adapt_to_cpu

Forward = Callable[[unit.Network, tf.Tensor, bool], tf.Tensor]  # Inputs, and `training`, to `[B, D]`.
Result = tuple[tf.Tensor, list[tf.Tensor]]  # A loss and its gradients.

WARMUP = 0.1  # Of all updates.
MOMENTUM = 0.9
CLIP_NORM = 5.0
WEIGHT_DECAY = 1e-3  # Keras's decay bypasses momentum, so this is as strong as the usual 1e-4 added to the gradient.
FLOAT16_SCALE = 2.0**14  # The loss is multiplied by this at first, to keep small gradients from vanishing.
SCALE_GROWTH_UPDATES = 200  # An overflow halves the scale, and this many updates without one double it.


def schedule(peak: float, updates: int) -> keras.optimizers.schedules.LearningRateSchedule:
    """From an update's number to its learning rate: a linear rise to `peak`, then a cosine to zero at `updates`."""
    warmup = round(WARMUP * updates)
    return keras.optimizers.schedules.CosineDecay(
        peak / (warmup + 1), updates - warmup, warmup_target=peak, warmup_steps=warmup
    )


@dataclass(frozen=True)
class ClassLayer:
    """The new layer on top of a network."""

    forward: Forward  # It gives the layer's inputs.
    features: int
    classes: int
    dropout: float


class Trainer:
    """Owns a copy of the stream's network that lives on every device, a new class layer, and the optimiser.

    The optimiser updates a master copy of the weights on one device, from gradients that are already summed. Run on
    every device, Keras's would clip each one's gradients on their own, and look for overflow in only one's.

    Pretrained batch norm keeps its statistics, which small batches would spoil. From scratch it uses each batch's,
    across devices.
    """

    def __init__(self, loaded: LoadedStream, layer: ClassLayer, first_block: str) -> None:
        """The network is trained from `first_block` on, or whole if no block has that name."""
        self._forward, self._dropout, self.from_scratch = layer.forward, layer.dropout, not loaded.stream.pretrained
        machine = loaded.machine
        self._float16 = machine.policy == "mixed_float16"
        with strategy().scope():
            self.network = loaded.stream.backbone.build(machine)
            self.kernel = keras.Variable(np.zeros((layer.features, layer.classes), np.float32))
            self.bias = keras.Variable(np.zeros(layer.classes, np.float32))
        tensors.assign(self.network, loaded.weights.backbone, loaded.name)
        if machine.device == "cpu":
            adapt_to_cpu(self.network)
        named = list(self.model().items())
        first = next((i for i, (name, _) in enumerate(named) if name.startswith(first_block)), 0)
        self._trained = {name: variable.value for name, variable in named[first:] if variable.trainable}
        self._masters = {name: keras.Variable(variable.numpy()) for name, variable in self._trained.items()}
        sgd = keras.optimizers.SGD(momentum=MOMENTUM, weight_decay=WEIGHT_DECAY, global_clipnorm=CLIP_NORM)
        scale = FLOAT16_SCALE if self._float16 else 1.0
        self._optimizer = keras.optimizers.LossScaleOptimizer(sgd, scale, SCALE_GROWTH_UPDATES)
        self._optimizer.build(list(self._masters.values()))
        xla = machine.device == "gpu" and strategy().num_replicas_in_sync == 1
        self._gradients = _everywhere(self._gradients_here, xla)
        self._add = _everywhere(lambda a, b: tf.nest.map_structure(tf.add, a, b))
        self._sum_devices = _everywhere(_sum_devices)
        self._observe = _everywhere(lambda batch: self._forward(self.network, batch["inputs"], True))
        self._descend = tf.function(self._descend_once, autograph=False)

    def model(self) -> dict[str, keras.Variable]:
        return self.network.tensors() | {"kernel": self.kernel, "bias": self.bias}

    def state(self) -> Arrays:
        """Everything that a resumed run needs, by names that depend on neither Keras's version nor the devices."""
        return {name: variable.numpy() for name, variable in (self.model() | self._momenta() | self._scaling()).items()}

    def restore(self, state: Arrays) -> None:
        """Takes what `state` gave, in any precision. What it lacks of the optimiser's starts afresh."""
        for name, variable in [*self.model().items(), *self._masters.items()]:
            variable.assign(state[name])
        for name, variable in (self._momenta() | self._scaling()).items():
            if name in state:
                variable.assign(state[name])

    def update(self, batches: Iterable[Batch], rate: float) -> float:
        """Makes one update from the summed gradients of `batches`, unless they overflow. Returns their summed loss."""
        total, scale = None, tf.convert_to_tensor(self._optimizer.dynamic_scale)
        for batch in batches:
            result = self._gradients(_deal(batch), scale)
            total = result if total is None else self._add(total, result)
        loss, gradients = strategy().experimental_local_results(self._sum_devices(total))[0]
        self._optimizer.learning_rate = rate
        self._descend(gradients)
        return float(loss)

    def settle(self, batches: Iterable[Batch]) -> None:
        """Measures batch norm's statistics anew under the present weights, since running means lag in a short run."""
        moving = [variable for name, variable in self.network.tensors().items() if "/moving_" in name]
        for variable in moving:
            variable.assign(np.zeros(variable.shape, np.float32))
        count = len([self._observe(_deal(batch)) for batch in batches])
        for variable in moving:
            variable.assign(variable.numpy() / (1 - unit.MOMENTUM**count))

    def _momenta(self) -> dict[str, keras.Variable]:
        momenta = zip(self._trained, self._optimizer.inner_optimizer.momentums, strict=True)
        return {f"momentum/{name}": momentum for name, momentum in momenta}

    def _scaling(self) -> dict[str, keras.Variable]:
        if not self._float16:
            return {}
        return {"loss_scale": self._optimizer.dynamic_scale, "updates_at_scale": self._optimizer.step_counter}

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

    def _descend_once(self, gradients: list[tf.Tensor]) -> None:
        """Keras skips gradients that are not finite, but would clip to NaN finite ones whose norm overflows."""
        usable = tf.math.is_finite(tf.linalg.global_norm(gradients))
        self._optimizer.apply([tf.where(usable, gradient, np.nan) for gradient in gradients])
        if not self._float16:  # Wider formats need the skipping, but no scale.
            self._optimizer.dynamic_scale.assign(1.0)
        for name, variable in self._trained.items():
            variable.assign(self._masters[name].value)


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
