"""DETR's COCO weights, from a safetensors file as Hugging Face publishes it."""

import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file

from harrec.core.errors import HarrecError
from harrec.core.tensorfile import Arrays
from harrec.networks import tensors
from harrec.networks.detr import DETR
from harrec.networks.resnet_weights import NORM
from harrec.networks.sources import DETECTOR_REMEDY

BACKBONE = re.compile(r"backbone\.(?:conv_encoder\.)?model\.(?:layer(\d)\.(\d)\.)?(?:conv(\d)|bn(\d)|downsample\.\d)")


def load(path: Path) -> Arrays:
    """The arrays of `DETR.tensors`, in float32."""
    try:
        arrays = _renamed(load_file(path))
        return tensors.checked(DETR(), arrays, str(path))
    except (OSError, ValueError, TypeError, KeyError, SafetensorError, HarrecError) as error:
        raise HarrecError(f"{path} is damaged, or holds no DETR with a ResNet-50. {DETECTOR_REMEDY}") from error


def _renamed(published: Arrays) -> Arrays:
    arrays = {}
    for key, value in published.items():
        name, _, part = key.removeprefix("model.").rpartition(".")
        if part == "num_batches_tracked":
            continue
        value = value.astype("float32", copy=False)
        if found := BACKBONE.fullmatch(name):
            if value.ndim == 4:
                arrays[f"{_unit(found)}/kernel"] = value.transpose(2, 3, 1, 0)
            else:
                arrays[f"{_unit(found)}/{NORM[part]}"] = value
        elif name == "query_position_embeddings":
            arrays["queries"] = value
        elif name.endswith("norm"):
            arrays[f"{name}/{NORM[part]}"] = value
        elif part == "weight":  # The input's projection is stored as a 1x1 convolution.
            arrays[f"{name}/kernel"] = value.reshape(len(value), -1).T
        else:
            arrays[f"{name}/{part}"] = value
    return arrays


def _unit(found: re.Match[str]) -> str:
    """Our name for a unit of the backbone. The file counts stages and convolutions from 1."""
    stage, block, convolution, norm = found.groups()
    if stage is None:
        return "stem"
    number = convolution or norm
    return f"{int(stage) - 1}.{block}.{int(number) - 1 if number else 'shortcut'}"
