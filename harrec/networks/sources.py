"""Where the weights that a flag names lie on this machine. Those that are not there yet are fetched."""

import functools
import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harrec.core.downloads import DownloadError, download
from harrec.core.errors import HarrecError, suggest
from harrec.core.progress import say
from harrec.core.settings import HUB_HANDLE, Settings
from harrec.core.unpacking import download_unpacked

I3D_REPOSITORY = (
    "https://raw.githubusercontent.com/google-deepmind/kinetics-i3d/0667e889a5904b4dc122e0ded4c332f49f8df42c/data"
)
I3D_FILES = ("model.ckpt.index", "model.ckpt.data-00000-of-00001")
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
HUB_TWIN = "rgb_scratch"  # The checkpoint that holds the same values as the default TF-Hub module.

DEEPLAB_URL = "https://storage.googleapis.com/download.tensorflow.org/models/tflite/gpu/deeplabv3_257_mv_gpu.tflite"
DEEPLAB_CHECKSUM = "sha256:68a539782c2c6a72f8aac3724600124a85ed977162b44e84cbae5db717c933c6"
SEGMENTERS = ("deeplab", "motion", "none")

KERAS_RESNET_URL = (
    "https://storage.googleapis.com/tensorflow/keras-applications/resnet/resnet50_weights_tf_dim_ordering_tf_kernels.h5"
)
KERAS_RESNET_CHECKSUM = "md5:2cb95161c43110f7111970584f804107"
HUGGING_FACE_FILE = "model.safetensors"
HUGGING_FACE_REVISIONS = {
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "facebook/detr-resnet-50": "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
}
DETECTOR_REMEDY = "Name a model.safetensors of facebook/detr-resnet-50 with --detector_weights."
RESNET_REMEDY = (
    "Name a model.safetensors of microsoft/resnet-50, or an .h5 file of Keras's ResNet50, with --resnet_weights."
)


@dataclass(frozen=True)
class RemoteFile:
    url: str
    path: Path  # Where harrec looks for it.
    checksum: str | None = None


class MissingWeights(HarrecError):
    """The files for one flag could not be downloaded."""

    def __init__(self, flag: str, reason: str, files: Sequence[RemoteFile], otherwise: str) -> None:
        lines = [f"{flag} cannot be downloaded: {reason}."]
        lines += [f"  Fetch {file.url}\n     as {file.path.absolute()}" for file in files]
        super().__init__("\n".join([*lines, f"  Or {otherwise}."]))


def i3d_checkpoint(source: str, flag: str, cache: Path) -> Path:
    """The prefix of the checkpoint that `source`, the value of `flag`, names: DeepMind's, TF-Hub's or a folder's."""
    if source in CHECKPOINTS:
        folder = _deepmind_checkpoint(source, f"{flag}={source}", flag, cache)
    elif source == HUB_HANDLE:
        folder = _default_module(flag, cache)
    elif re.match(r"https?://", source):
        folder = _hub_module(source, flag, cache)
    else:
        folder = Path(source)
    for prefix in (folder / "model.ckpt", folder / "variables" / "variables", folder):
        if Path(f"{prefix}.index").is_file():
            return prefix
    raise HarrecError(
        f"{flag}={source} holds neither model.ckpt.index nor variables/variables.index. Name such a folder, a TF-Hub "
        f"handle or one of {', '.join(CHECKPOINTS)}.{suggest(source, [*CHECKPOINTS, 'from_rgb', 'none'])}"
    )


def label_map(settings: Settings, classes: int) -> Path:
    """The names of Kinetics' 400 or 600 classes, from beside a local checkpoint or from DeepMind."""
    name, checksum = LABEL_MAPS[classes]
    local = Path(settings.rgb_weights).absolute()
    for folder in (local, *local.parents[:2]):
        if local.exists() and (folder / name).is_file():
            return folder / name
    file = RemoteFile(f"{I3D_REPOSITORY}/{name}", settings.cache / "weights" / name, checksum)
    _download_all([file], "The label map of --rgb_weights", "put it in a folder that --rgb_weights names")
    return file.path


def deeplab_file(settings: Settings) -> Path:
    """The .tflite file that --segmenter names."""
    if settings.segmenter == "deeplab":
        file = RemoteFile(DEEPLAB_URL, settings.cache / "weights" / Path(DEEPLAB_URL).name, DEEPLAB_CHECKSUM)
        _download_all([file], "--segmenter=deeplab", "name the file with --segmenter, or use --segmenter=motion")
        return file.path
    path = Path(settings.segmenter)
    if not path.is_file():
        raise HarrecError(
            f"--segmenter={settings.segmenter} is neither a file nor one of {', '.join(SEGMENTERS)}."
            f"{suggest(path.name, SEGMENTERS)}"
        )
    return path


def resnet_file(settings: Settings) -> Path:
    """The .safetensors or .h5 file that --resnet_weights names."""
    if settings.resnet_weights == "keras":
        place = settings.cache / "weights" / Path(KERAS_RESNET_URL).name
        file = RemoteFile(KERAS_RESNET_URL, place, KERAS_RESNET_CHECKSUM)
        _download_all([file], "--resnet_weights=keras", "name the file with --resnet_weights")
        return place
    return _file_or_repository(settings.resnet_weights, "--resnet_weights", RESNET_REMEDY, settings.cache)


def detector_file(settings: Settings) -> Path:
    """The .safetensors file that --detector_weights names."""
    return _file_or_repository(settings.detector_weights, "--detector_weights", DETECTOR_REMEDY, settings.cache)


def detector_needs(settings: Settings) -> dict[str, Callable[[], Path]]:
    """What --subjects adds to the weights that the streams need."""
    return {"detector": functools.partial(detector_file, settings)} if settings.subjects == "people" else {}


def _file_or_repository(source: str, flag: str, remedy: str, cache: Path) -> Path:
    path = Path(source)
    if source and path.exists():
        return path / HUGGING_FACE_FILE if path.is_dir() else path
    if path.suffix in (".h5", ".safetensors") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", source):
        raise HarrecError(f"{flag}={source}: there is no such file. {remedy}")
    return _hugging_face_file(source, flag, remedy, cache)


def _download_all(files: Sequence[RemoteFile], flag: str, otherwise: str) -> None:
    """The files share a server, so after one failure the rest are listed without being tried."""
    try:
        for file in files:
            download(file.url, file.path, file.checksum)
    except DownloadError as error:
        missing = [file for file in files if not file.path.exists()]
        raise MissingWeights(flag, error.reason, missing, otherwise) from error


def _deepmind_checkpoint(name: str, described: str, flag: str, cache: Path) -> Path:
    folder = cache / "weights" / name
    files = [
        RemoteFile(f"{I3D_REPOSITORY}/checkpoints/{name}/{file}", folder / file, f"git:{blob}")
        for file, blob in zip(I3D_FILES, CHECKPOINTS[name], strict=True)
    ]
    _download_all(files, described, f"name the checkpoint's folder with {flag}")
    return folder


def _default_module(flag: str, cache: Path) -> Path:
    """TF-Hub's module or, if it does not come, its twin. Once the twin is here, TF-Hub is not asked again."""
    described = f"{flag}={HUB_HANDLE}, or DeepMind's {HUB_TWIN} with the same values,"
    if all((cache / "weights" / HUB_TWIN / name).is_file() for name in I3D_FILES):
        return _deepmind_checkpoint(HUB_TWIN, described, flag, cache)
    try:
        return _hub_module(HUB_HANDLE, flag, cache)
    except HarrecError:
        folder = _deepmind_checkpoint(HUB_TWIN, described, flag, cache)
    say(f"{HUB_HANDLE} does not answer, so the same values were fetched as DeepMind's {HUB_TWIN}.")
    return folder


def _hub_module(handle: str, flag: str, cache: Path) -> Path:
    """Follows TF-Hub's hosting protocol and the layout of its cache, so modules that its library fetched are found.

    The library itself cannot resume, and waits ten minutes for the lock of a download that was killed.
    """
    modules = Path(os.environ.get("TFHUB_CACHE_DIR") or cache / "weights" / "tfhub")
    separator = "&" if "?" in handle else "?"
    archive = modules / f"{hashlib.sha1(handle.encode()).hexdigest()}.tar.gz"
    file = RemoteFile(f"{handle}{separator}tf-hub-format=compressed", archive)
    try:
        return download_unpacked(file.url, file.path, file.checksum)
    except DownloadError as error:
        raise MissingWeights(
            f"{flag}={handle}", error.reason, [file], f"name its unpacked folder with {flag}"
        ) from error
    except HarrecError as error:
        raise HarrecError(f"{flag}: {handle} gave no TF-Hub module. {error}") from error


def _hugging_face_file(repository: str, flag: str, remedy: str, cache: Path) -> Path:
    by_hand = cache / "weights" / repository / HUGGING_FACE_FILE
    if by_hand.is_file():
        return by_hand
    import huggingface_hub as hub

    revision = HUGGING_FACE_REVISIONS.get(repository, "main")
    cached = hub.try_to_load_from_cache(repository, HUGGING_FACE_FILE, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        url = hub.hf_hub_url(repository, HUGGING_FACE_FILE, revision=revision)
    except ValueError as error:
        raise HarrecError(f"{flag}={repository}: there is no such file. {remedy}") from error
    try:
        # Offline, this fails at once, whereas the download would go on trying.
        hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        return Path(hub.hf_hub_download(repository, HUGGING_FACE_FILE, revision=revision))
    except Exception as error:  # Its errors depend on the HTTP library of the installed version.
        reason = f"Hugging Face's client reports {type(error).__name__}"
        raise MissingWeights(
            f"{flag}={repository}", reason, [RemoteFile(url, by_hand)], f"name the file with {flag}"
        ) from error
