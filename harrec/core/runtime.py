"""Start TensorFlow quietly, and choose how the networks run on this machine."""

import ctypes
import functools
import gc
import importlib
import logging
import os
import platform
import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.gpus import unused_gpu_advice
from harrec.core.progress import say

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
MALLOC_SETTINGS = {M_TRIM_THRESHOLD: 256 << 20, M_TOP_PAD: 64 << 20, M_MMAP_THRESHOLD: 32 << 20}
GC_THRESHOLDS = (20_000, 3, 3)  # Tracing makes millions of objects that all stay, so the young are looked at less.

_own_cache: Cache | None = None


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


def own_the_process(cache: Cache) -> None:
    """Tells `start` that no other code uses TensorFlow here, so that it may take short cuts which affect all of it."""
    global _own_cache
    _own_cache = cache
    gc.set_threshold(*GC_THRESHOLDS)
    if glibc := _glibc():  # By default it hands every large array back, and the next one faults in.
        for parameter, size in MALLOC_SETTINGS.items():
            glibc.mallopt(parameter, size)


def free_memory() -> None:
    """Hands back to the system what finished work has left."""
    gc.collect()
    if glibc := _glibc():
        glibc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def start() -> None:
    """Imports TensorFlow. Each entry point calls this before the modules that need it."""
    if "tensorflow" not in sys.modules:
        with quietly(), _short_cuts(_own_cache) if _own_cache else nullcontext():
            importlib.import_module("tensorflow").config.list_physical_devices()
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


@contextmanager
def _short_cuts(cache: Cache) -> Iterator[None]:
    """XLA keeps what it compiles, and TensorFlow does not import Keras, which stored graphs do not need."""
    folder = cache.folder_for_compiled([metadata.version("tensorflow"), platform.machine(), _processor_flags()])
    if folder and "TF_XLA_FLAGS" not in os.environ:
        os.environ["TF_XLA_FLAGS"] = f"--tf_xla_persistent_cache_directory={shlex.quote(str(folder))}"
    sys.modules["keras"] = None  # type: ignore[assignment]
    gc.disable()
    try:
        yield
    finally:
        del sys.modules["keras"]
        gc.freeze()  # What the import made is never garbage.
        gc.enable()


@dataclass(frozen=True)
class Machine:
    """How the graphs are built. The default is right on any hardware, and is what gets exported."""

    device: Literal["cpu", "gpu", "onnx"] = "cpu"  # "onnx" stands for ONNX Runtime, which likes few and large steps.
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
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and instructions in _processor_flags()


@functools.cache
def _processor_flags() -> list[str]:
    """The instructions that Linux lists. Elsewhere the machine's name stands for them."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"^(?:flags|Features)\s*:(.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    return found[1].split() if found else [platform.node()]
