"""DeepMind's I3D weights, from TF-Hub, from its GitHub repository or from a folder."""

import http.client
import os
import re
import socket
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from harrec.console import say
from harrec.downloads import TIMEOUT, download
from harrec.errors import HarrecError, suggest
from harrec.files import read_text
from harrec.runtime import quietly
from harrec.settings import FROM_RGB, HUB_HANDLE, Settings
from harrec.tensorfile import Arrays

REPOSITORY = (
    "https://raw.githubusercontent.com/google-deepmind/kinetics-i3d/0667e889a5904b4dc122e0ded4c332f49f8df42c/data"
)
FILES = ("model.ckpt.index", "model.ckpt.data-00000-of-00001")
# The git blob ids of each checkpoint's two files.
CHECKPOINTS = {
    "rgb_imagenet": ("5ab1058b8f4f89a896c01f67c0a4c96a31548af7", "2958652e0c9c48a65010c0ebda5c9cfd4edc7c18"),
    "flow_imagenet": ("8217f9450d851d24782aaf1af01c5c3b35b81a35", "bf56831f663abc3de0d35f193030b73a3df7fb61"),
    "rgb_scratch": ("84dd4518e982d9ca6ce1ff02e95fca2e8cbb1f73", "fa7df95674dbf3579e7fccd954e51e706b4734c1"),
    "flow_scratch": ("193bc425100f3978c793da66bd9eb54baea8dc6a", "1d6a0b68f32544af11111342857e47e30d13afa9"),
    "rgb_scratch_kin600": ("d378d8f01215fe92a29cd170f040c284070e9cd5", "6392a74c3180e706cabada39d8f40a50a48642e5"),
}
LABEL_MAPS = {
    400: ("label_map.txt", "git:cdaafcb1415eee46483561e78cb4747cce76a933"),
    600: ("label_map_600.txt", "git:639e9c91fa8a941ea57942872fae55628d590b42"),
}
FIRST_KERNEL = "Conv3d_1a_7x7/kernel"
LOGITS = "Logits/Conv3d_0c_1x1"


@dataclass(frozen=True)
class Checkpoint:
    backbone: Arrays
    kernel: np.ndarray  # Kinetics' class layer, `[1024, classes]`.
    bias: np.ndarray


def load(stream: str, settings: Settings) -> Checkpoint:
    """Reads what --rgb_weights or --flow_weights names."""
    source = getattr(settings, f"{stream}_weights")
    if source in FROM_RGB and stream == "flow":
        rgb = load("rgb", settings)
        return rgb if source == "from_rgb" else _on_grey(rgb)
    prefix = _locate(source, f"--{stream}_weights", settings.cache)
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        arrays = {name: reader.get_tensor(key).reshape(shape) for name, (key, shape) in name_map(prefix).items()}
    except (tf.errors.OpError, ValueError, IndexError) as error:
        raise HarrecError(
            f"--{stream}_weights: the checkpoint {prefix} is damaged or lacks its data file. Fetch it again."
        ) from error
    if f"{LOGITS}/kernel" not in arrays or f"{LOGITS}/bias" not in arrays:
        raise HarrecError(f"--{stream}_weights: {prefix} has no {LOGITS}. Name an I3D checkpoint or TF-Hub module.")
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
    """Kinetics' class names in the order of a checkpoint's outputs, from beside a local one or from DeepMind."""
    if count not in LABEL_MAPS:
        raise HarrecError(f"--rgb_weights={settings.rgb_weights} has {count} classes. Name a Kinetics checkpoint.")
    name, blob = LABEL_MAPS[count]
    local = Path(settings.rgb_weights).absolute()
    beside = [folder / name for folder in (local, *local.parents[:2]) if local.exists() and (folder / name).is_file()]
    remedy = f"Fetch {name} elsewhere, and put it in the folder that --rgb_weights names."
    path = beside[0] if beside else download(f"{REPOSITORY}/{name}", settings.cache / "weights" / name, blob, remedy)
    classes = tuple(read_text(path, 1_000_000).strip().splitlines())
    if len(classes) != count:
        raise HarrecError(f"{path} names {len(classes)} classes, not {count}. {remedy}")
    return classes


def _on_grey(rgb: Checkpoint) -> Checkpoint:
    """Each flow component acts as half of a grey picture: the first kernel is summed over colours and halved."""
    first = np.repeat(rgb.backbone[FIRST_KERNEL].sum(3, keepdims=True) / 2, 2, axis=3)
    return Checkpoint(rgb.backbone | {FIRST_KERNEL: first}, rgb.kernel, rgb.bias)


def _locate(source: str, flag: str, cache: Path) -> Path:
    """Returns the checkpoint's prefix, fetching it if need be."""
    remedy = f"Fetch it elsewhere and name its folder with {flag}."
    if source in CHECKPOINTS:
        folder = cache / "weights" / source
        for name, blob in zip(FILES, CHECKPOINTS[source], strict=True):
            download(f"{REPOSITORY}/checkpoints/{source}/{name}", folder / name, f"git:{blob}", remedy)
    elif re.match(r"https?://", source):
        if source == HUB_HANDLE and (cache / "weights" / "rgb_scratch" / FILES[1]).is_file():
            return _locate("rgb_scratch", flag, cache)
        try:
            folder = _resolve(source, cache)
        except (OSError, ValueError, EOFError, http.client.HTTPException, tarfile.TarError, tf.errors.OpError) as error:
            if source != HUB_HANDLE:
                raise HarrecError(f"{flag}: {source} gave no TF-Hub module. {remedy}") from error
            say(f"{source} does not answer. Fetching the same values as DeepMind's rgb_scratch.")
            return _locate("rgb_scratch", flag, cache)
    else:
        folder = Path(source)
    for prefix in (folder / "model.ckpt", folder / "variables" / "variables", folder):
        if Path(f"{prefix}.index").is_file():
            return prefix
    raise HarrecError(
        f"{flag}={source} holds neither model.ckpt.index nor variables/variables.index. Name such a folder, a TF-Hub "
        f"handle or one of {', '.join(CHECKPOINTS)}.{suggest(source, [*CHECKPOINTS, *FROM_RGB, 'none'])}"
    )


def _resolve(handle: str, cache: Path) -> Path:
    with quietly():
        import tensorflow_hub as hub
    say(f"Resolving {handle}")
    os.environ.setdefault("TFHUB_CACHE_DIR", str(cache / "weights" / "tfhub"))
    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT)  # It takes none of its own, and would wait for ever.
    try:
        return Path(hub.resolve(handle))
    finally:
        socket.setdefaulttimeout(usual)
