"""Move named arrays into and out of a network."""

import hashlib
from collections.abc import Mapping

import numpy as np

from harrec.errors import HarrecError
from harrec.networks.unit import Network
from harrec.tensorfile import Arrays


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


def assign(network: Network, arrays: Mapping[str, np.ndarray], source: str) -> None:
    check_shapes(network, {name: array.shape for name, array in arrays.items()}, source)
    for name, variable in network.tensors().items():
        variable.assign(arrays[name])


def read(network: Network) -> Arrays:
    return {name: variable.numpy() for name, variable in network.tensors().items()}


def fingerprint(network: Network) -> str:
    total = hashlib.sha256()
    for variable in network.tensors().values():
        total.update(np.ascontiguousarray(variable.numpy()).data)
    return total.hexdigest()


def randomize(network: Network, seed: int) -> None:
    """Gives a new network's kernels He's initial values."""
    random = np.random.default_rng(seed)
    for name, variable in network.tensors().items():
        if name.endswith("/kernel"):
            fan_in = int(np.prod(variable.shape[:-1]))
            variable.assign(random.standard_normal(variable.shape, np.float32) * (2 / fan_in) ** 0.5)
