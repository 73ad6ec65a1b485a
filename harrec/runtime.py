"""Start TensorFlow quietly, and choose how the networks run on this machine."""

import functools
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from harrec.console import say
from harrec.errors import HarrecError
from harrec.gpus import unused_gpu_advice


@contextmanager
def quietly() -> Iterator[None]:
    """Drops what the block writes to standard error. TensorFlow's start-up messages obey no log level."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere, warnings.catch_warnings(action="ignore"):
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def start() -> None:
    """Imports TensorFlow. Each entry point calls this before the modules that need it."""
    if "tensorflow" not in sys.modules:
        with quietly():
            importlib.import_module("tensorflow").config.list_physical_devices()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


@dataclass(frozen=True)
class Machine:
    """How the graphs are built. The default is right on any hardware, and is what gets exported."""

    device: Literal["cpu", "gpu"] = "cpu"
    policy: str = "float32"  # Keras's name for the number formats.
    xla: bool = True  # For the flow solver. Convolutions use XLA only on a GPU, since on a CPU it slows them.


def this_machine(precision: str) -> Machine:
    """Turns --precision into what suits the hardware."""
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    if not tf.config.list_physical_devices("GPU"):
        _report_unused_gpu()
    if precision == "auto" and gpus:
        capability = min(tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,)) for gpu in gpus)
        precision = _fastest_precision(capability[0])
    elif precision == "auto":
        precision = "bfloat16" if onednn_has("avx512_bf16") else "float32"
    elif precision == "float16" and not gpus:
        raise HarrecError("--precision=float16 needs a GPU. Use auto, bfloat16 or float32.")
    return Machine("gpu" if gpus else "cpu", precision if precision == "float32" else f"mixed_{precision}")


def _fastest_precision(compute_capability: int) -> str:
    if compute_capability >= 8:
        return "bfloat16"
    return "float16" if compute_capability == 7 else "float32"


@functools.cache
def _report_unused_gpu() -> None:
    """Once in a process, since `start` hides TensorFlow's own warning."""
    if advice := unused_gpu_advice():
        say(advice)


def onednn_has(instructions: str) -> bool:
    """Whether TensorFlow's oneDNN kernels are on, and can use these instructions."""
    info = Path("/proc/cpuinfo")
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and info.exists() and instructions in info.read_text()
