"""DeepMind's I3D weights, read from a TF-Hub module or a checkpoint."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from harrec.core.errors import HarrecError
from harrec.core.files import read_text
from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.networks import sources

FIRST_KERNEL = "Conv3d_1a_7x7/kernel"
LOGITS = "Logits/Conv3d_0c_1x1"


@dataclass(frozen=True)
class Checkpoint:
    backbone: Arrays
    kernel: np.ndarray  # Kinetics' class layer, `[1024, classes]`.
    bias: np.ndarray


def load(source: str, flag: str, cache: Path) -> Checkpoint:
    """Reads the checkpoint that `source`, the value of `flag`, names."""
    prefix = sources.i3d_checkpoint(source, flag, cache)
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        arrays = {name: reader.get_tensor(key).reshape(shape) for name, (key, shape) in name_map(prefix).items()}
    except (tf.errors.OpError, ValueError, IndexError) as error:
        raise HarrecError(
            f"{flag}: the checkpoint {prefix} is damaged or lacks its data file. Fetch it again."
        ) from error
    if f"{LOGITS}/kernel" not in arrays or f"{LOGITS}/bias" not in arrays:
        raise HarrecError(f"{flag}: {prefix} has no {LOGITS}. Name an I3D checkpoint or TF-Hub module.")
    kernel, bias = arrays.pop(f"{LOGITS}/kernel"), arrays.pop(f"{LOGITS}/bias")
    return Checkpoint(arrays, kernel[0, 0, 0], bias)


def name_map(prefix: Path) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Maps our name for each of a checkpoint's tensors to its key there and our shape for it."""
    names = {}
    for key, shape in tf.train.list_variables(str(prefix)):
        if not key.endswith("/Momentum"):
            name = re.sub(r"^.*inception_i3d/|batch_norm/", "", key)
            name = name.replace("conv_3d/w", "kernel").replace("conv_3d/b", "bias")
            name = name.replace("Mixed_5b/Branch_2/Conv3d_0a_3x3", "Mixed_5b/Branch_2/Conv3d_0b_3x3")
            flat = "batch_norm" in key and shape[:-1] == [1, 1, 1, 1]
            names[key if name in names else name] = (key, tuple(shape[-1:] if flat else shape))
    return names


def kinetics_classes(settings: Settings, count: int) -> tuple[str, ...]:
    """Kinetics' class names in the order of a checkpoint's outputs."""
    if count not in sources.LABEL_MAPS:
        raise HarrecError(f"--rgb_weights={settings.rgb_weights} has {count} classes. Name a Kinetics checkpoint.")
    path = sources.label_map(settings, count)
    classes = tuple(read_text(path, 1_000_000).strip().splitlines())
    if len(classes) != count:
        raise HarrecError(f"{path} names {len(classes)} classes, not {count}. Replace it with DeepMind's {path.name}.")
    return classes


def on_grey(rgb: Arrays) -> Arrays:
    """Each flow component acts as half of a grey picture: the first kernel is summed over colours and halved."""
    return rgb | {FIRST_KERNEL: np.repeat(rgb[FIRST_KERNEL].sum(3, keepdims=True) / 2, 2, axis=3)}
