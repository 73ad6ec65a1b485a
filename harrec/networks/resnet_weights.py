"""ImageNet weights for ResNet-50, from Hugging Face, from Keras Applications or from a file of either kind."""

import re
from pathlib import Path

import keras
from safetensors import SafetensorError
from safetensors.numpy import load_file

from harrec.core.errors import HarrecError
from harrec.core.tensorfile import Arrays
from harrec.networks.sources import RESNET_REMEDY

NORM = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}


def load(path: Path) -> Arrays:
    """Reads an .h5 file of Keras's, or a .safetensors file of Hugging Face's."""
    try:
        return _from_keras(path) if path.suffix == ".h5" else _from_hugging_face(load_file(path))
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise HarrecError(f"{path} is damaged, or holds no ResNet-50. {RESNET_REMEDY}") from error


def _from_hugging_face(tensors: Arrays) -> Arrays:
    arrays = {}
    for key, value in tensors.items():
        name = key.replace("resnet.embedder.embedder", "stem").replace("classifier.1.", "fc/")
        name = re.sub(r"resnet\.encoder\.stages\.(\d)\.layers\.(\d)\.(?:layer\.)?", r"\1.\2.", name)
        unit, _, part = name.partition(".normalization.")
        if name.endswith(".convolution.weight"):
            arrays[name.replace(".convolution.weight", "/kernel")] = value.transpose(2, 3, 1, 0)
        elif part != "num_batches_tracked":
            arrays[f"{unit}/{NORM.get(part, part)}" if part else name.replace("fc/weight", "fc/kernel")] = value.T
    return arrays


def _from_keras(path: Path) -> Arrays:
    """Keras's convolutions have biases, which are moved into the batch norm's mean."""
    model = keras.applications.ResNet50(weights=str(path))
    arrays = dict(zip(("fc/kernel", "fc/bias"), model.get_layer("predictions").get_weights(), strict=True))
    for layer in model.layers:
        if found := re.fullmatch(r"(conv(\d)(?:_block(\d)_(\d))?)_conv", layer.name):
            prefix, stage, block, index = found.groups()
            unit = f"{int(stage) - 2}.{int(block) - 1}.{int(index) - 1}".replace("-1", "shortcut") if block else "stem"
            kernel, bias = layer.get_weights()
            gamma, beta, mean, variance = model.get_layer(f"{prefix}_bn").get_weights()
            values = zip(("kernel", *NORM.values()), (kernel, gamma, beta, mean - bias, variance), strict=True)
            arrays |= {f"{unit}/{part}": value for part, value in values}
    return arrays
