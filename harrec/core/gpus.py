"""Notice an NVIDIA GPU that TensorFlow cannot use. Only a few files are looked at, so it takes no time."""

import os
import sys
from pathlib import Path

ROOT = Path("/")
NVIDIA_VENDOR = "0x10de"  # On the PCI bus.
DISPLAY_CLASS = "0x03"

INSTALL_CUDA = (
    "Install the CUDA libraries: in harrec's folder, run pip install '.[gpu]'. If they are installed, update NVIDIA's "
    "driver and check that nvidia-smi lists the GPU."
)
INSTALL_DRIVER = (
    "Install NVIDIA's driver, or start the container with --gpus=all. Then, in harrec's folder, run "
    "pip install '.[gpu]'."
)
USE_WSL = "TensorFlow uses no GPU on Windows itself. Run harrec in WSL2, and there run pip install '.[gpu]'."


def unused_gpu_advice() -> str | None:
    """What to tell a user whose TensorFlow found no GPU. None if there is no NVIDIA GPU, or if the user hid it."""
    count, remedy = _find()
    if not count or _hidden(count):
        return None
    return (
        f"This machine has an NVIDIA GPU that TensorFlow cannot use, so harrec runs on the CPU. {remedy} "
        "To choose the CPU, set CUDA_VISIBLE_DEVICES=-1."
    )


def _find() -> tuple[int, str]:
    """How many NVIDIA GPUs there are, and the remedy. Windows and WSL2 show only the driver, which counts as one."""
    if sys.platform == "win32":
        return int(Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", "nvcuda.dll").exists()), USE_WSL
    if os.access(ROOT / "usr/lib/wsl/lib/libcuda.so.1", os.F_OK):
        return 1, INSTALL_CUDA
    if with_driver := list(ROOT.glob("dev/nvidia[0-9]*")):
        return len(with_driver), INSTALL_CUDA
    return sum(map(_is_nvidia_gpu, ROOT.glob("sys/bus/pci/devices/*"))), INSTALL_DRIVER


def _is_nvidia_gpu(device: Path) -> bool:
    try:
        vendor, kind = (device / "vendor").read_text(), (device / "class").read_text()
    except OSError:
        return False
    return vendor.startswith(NVIDIA_VENDOR) and kind.startswith(DISPLAY_CLASS)


def _hidden(count: int) -> bool:
    """CUDA shows no GPU if the first entry of CUDA_VISIBLE_DEVICES is neither a GPU's number nor its identifier."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    if first.isdecimal():
        return int(first) >= count
    return not first.startswith(("GPU-", "MIG-"))
