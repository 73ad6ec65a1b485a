"""Move named arrays into and out of a network."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

import keras
import numpy as np

from harrec.core.errors import HarrecError
from harrec.core.tensorfile import Arrays
from harrec.networks.unit import Network, Tensor


def check_shapes(network: Network, shapes: Mapping[str, tuple[int, ...]], source: str) -> None:
    """A missing, extra or misshapen tensor is an error."""
    wanted = {name: tuple(variable.shape) for name, variable in network.tensors().items()}
    faults = [f"{name} is missing" for name in wanted if name not in shapes]
    faults += [f"{name} is extra" for name in shapes if name not in wanted]
    faults += [
        f"{name} has shape {list(shape)}, not {list(wanted[name])}"
        for name, shape in shapes.items()
        if wanted.get(name, shape) != shape
    ]
    if faults:
        more = f", and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise HarrecError(
            f"{source} does not fit {type(network).__name__}: {'; '.join(faults[:3])}{more}. Name weights that do."
        )


def checked(network: Network, arrays: Mapping[str, np.ndarray], source: str) -> Arrays:
    """The arrays in the order in which the network uses them, if they fit it."""
    check_shapes(network, {name: tuple(array.shape) for name, array in arrays.items()}, source)
    return {name: arrays[name] for name in network.tensors()}


def assign(network: Network, arrays: Mapping[str, np.ndarray], source: str) -> None:
    for variable, array in zip(network.tensors().values(), checked(network, arrays, source).values(), strict=True):
        variable.assign(array)


def read(network: Network) -> Arrays:
    return {name: variable.numpy() for name, variable in network.tensors().items()}


def using(network: Network, weights: Mapping[str, Tensor]) -> AbstractContextManager[object]:
    """Inside the block, the network computes with these weights in place of its own, which stay as they are."""
    values = checked(network, weights, "A saved stream").values()
    return keras.StatelessScope(list(zip(network.tensors().values(), values, strict=True)))


def random_weights(network: Network, seed: int) -> Arrays:
    """A new network's weights, with He's initial values in the kernels."""
    random, arrays = np.random.default_rng(seed), {}
    for name, variable in network.tensors().items():
        if name.endswith("/kernel"):
            fan_in = int(np.prod(variable.shape[:-1]))
            arrays[name] = random.standard_normal(variable.shape, np.float32) * (2 / fan_in) ** 0.5
        else:
            arrays[name] = variable.numpy()
    return arrays
