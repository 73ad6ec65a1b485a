"""Convolution, batch norm and ReLU: the unit of which I3D and ResNet are made."""

import abc
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import keras
from keras import ops

Tensor = Any
Convolution = Callable[[Tensor, Tensor], Tensor]

MOMENTUM = 0.9  # DeepMind's 0.999 would leave the statistics stale in short runs.
LEAST_IMAGES = 2  # On AVX2, oneDNN runs a 2D convolution of a single image some hundreds of times slower.


class Network(keras.Model, abc.ABC):
    """A network that is built when it is made, with zero weights. Calls with `training=True` use batch statistics."""

    convolve: Callable[..., Tensor] = staticmethod(ops.conv)  # A trainer may put an equal one in its place.

    @abc.abstractmethod
    def tensors(self) -> dict[str, keras.Variable]:
        """Every variable by a name that run folders rely on, in the order in which the network uses them."""

    def build(self, input_shape: Any) -> None:
        pass


class Unit(keras.layers.Layer):
    """The weights of one convolution and its batch norm. `apply` runs them."""

    def __init__(self, shape: tuple[int, ...], scale: bool, epsilon: float, dtype: Any) -> None:
        """`shape` is the kernel's, `[*size, inputs, outputs]`."""
        super().__init__(dtype=dtype)
        self.kernel = self.add_weight(shape=shape, initializer="zeros", name="kernel", autocast=False)
        shared = keras.config.backend() == "tensorflow"  # Elsewhere Keras cannot share statistics between devices.
        self.norm = keras.layers.BatchNormalization(
            momentum=MOMENTUM, epsilon=epsilon, scale=scale, synchronized=shared, dtype=dtype
        )
        self.norm.build((None,) * (len(shape) - 1) + shape[-1:])
        self.built = True

    def tensors(self, prefix: str) -> dict[str, keras.Variable]:
        return {f"{prefix}/{variable.name}": variable for variable in self.weights}

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias that do what the convolution and the stored statistics do."""
        scale = ops.rsqrt(self.norm.moving_variance + self.norm.epsilon)
        if self.norm.scale:
            scale = scale * self.norm.gamma
        return self.kernel * scale, self.norm.beta - self.norm.moving_mean * scale


def apply(
    units: Sequence[Unit], x: Tensor, convolve: Convolution, training: bool, fold: bool = True, relu: bool = True
) -> list[Tensor]:
    """Runs units that share an input as one convolution, and returns each one's output."""
    ends = list(itertools.accumulate(unit.kernel.shape[-1] for unit in units))

    def joined(parts: Sequence[Tensor]) -> Tensor:
        return ops.cast(ops.concatenate(list(parts), -1) if len(parts) > 1 else parts[0], x.dtype)

    def split(y: Tensor) -> list[Tensor]:
        return list(ops.split(y, ends[:-1], -1)) if len(units) > 1 else [y]

    activate = ops.relu if relu else ops.convert_to_tensor
    if fold and not training:
        kernels, biases = zip(*(unit.folded() for unit in units), strict=True)
        return split(activate(ops.add(convolve(x, joined(kernels)), joined(biases))))  # Unlike +, it fuses.
    outputs = split(convolve(x, joined([unit.kernel for unit in units])))
    return [activate(unit.norm(y, training=training)) for unit, y in zip(units, outputs, strict=True)]
