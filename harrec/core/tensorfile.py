"""Named arrays and a JSON record in one file, with no pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from harrec.core.errors import HarrecError
from harrec.core.files import atomic

Arrays = dict[str, np.ndarray]


def write(path: Path, arrays: Mapping[str, np.ndarray], record: Any) -> None:
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(record)
    with atomic(path) as partial:
        partial.write_bytes(save(packed, {"record": text, "sha256": _checksum(packed, text)}))


def read(path: Path) -> tuple[Arrays, Any]:
    try:
        with safe_open(path, "np") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
            metadata = file.metadata()
        if metadata["sha256"] != _checksum(arrays, metadata["record"]):
            raise ValueError("the checksum differs")
        return arrays, json.loads(metadata["record"])
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise HarrecError(f"{path} is missing or damaged. Restore it, or delete it and train again.") from error


def below(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays named `prefix/...`, without the prefix."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _checksum(arrays: Mapping[str, np.ndarray], text: str) -> str:
    total = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        total.update(name.encode())
        total.update(arrays[name].reshape(-1).view(np.uint8).data)
    return total.hexdigest()
