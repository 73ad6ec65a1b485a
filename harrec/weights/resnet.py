"""ImageNet weights for ResNet-50, from Hugging Face, from Keras Applications or from a file of either kind."""

import re
from pathlib import Path

import keras
from safetensors import SafetensorError
from safetensors.numpy import load_file

from harrec.downloads import download
from harrec.errors import HarrecError
from harrec.settings import Settings
from harrec.tensorfile import Arrays

KERAS_URL = (
    "https://storage.googleapis.com/tensorflow/keras-applications/resnet/resnet50_weights_tf_dim_ordering_tf_kernels.h5"
)
KERAS_CHECKSUM = "md5:2cb95161c43110f7111970584f804107"
REMEDY = "Name a model.safetensors of microsoft/resnet-50, or an .h5 file of Keras's ResNet50, with --resnet_weights."
NORM = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}


def load(settings: Settings) -> tuple[Arrays, str]:
    """Returns what --resnet_weights names, and its convention: "huggingface" or "keras"."""
    path = _locate(settings.resnet_weights, settings.cache)
    try:
        if path.suffix == ".h5":
            return _from_keras(path), "keras"
        return _from_hugging_face(load_file(path)), "huggingface"
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise HarrecError(f"{path} is damaged, or holds no ResNet-50. {REMEDY}") from error


def _locate(source: str, cache: Path) -> Path:
    path = Path(source)
    if source == "keras":
        return download(KERAS_URL, cache / "weights" / Path(KERAS_URL).name, KERAS_CHECKSUM, REMEDY)
    if path.exists():
        return path / "model.safetensors" if path.is_dir() else path
    if path.suffix in (".h5", ".safetensors") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        raise HarrecError(f"--resnet_weights={source}: there is no such file. {REMEDY}")
    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(source, "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # Its errors depend on the HTTP library of the installed version.
        raise HarrecError(f"Cannot download {source} from Hugging Face ({type(error).__name__}). {REMEDY}") from error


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
