"""The table of streams, and how any of them is made ready from the settings."""

from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.runtime import Machine
from harrec.core.settings import Settings
from harrec.streams import flow, resnet, rgb
from harrec.streams.kind import Kind, Needs

if TYPE_CHECKING:
    from harrec.streams.loaded import LoadedStream

KINDS: dict[str, Kind] = {"rgb": rgb, "flow": flow, "resnet": resnet}


def fetch_weights(settings: Settings, extra: Needs | None = None) -> None:
    """Downloads whatever `settings.streams` need and this machine lacks. It does not import TensorFlow.

    One `HarrecError` lists every flag whose weights are missing, with each file's address and its place.
    """
    needs: Needs = {}
    for more in (*(KINDS[name].needs(settings) for name in settings.streams), extra or {}):
        needs |= {name: need for name, need in more.items() if name not in needs}
    # Side by side, the waits for silent servers do not add up. Unlike an executor, this pool does not hold up Ctrl-C.
    with ThreadPool(max(len(needs), 1)) as pool:
        problems = [problem for problem in pool.map(_problem, needs.values()) if problem]
    if len(problems) > 1:
        problems.insert(0, "Some weights are missing.")
    if problems:
        raise HarrecError("\n\n".join(problems))


def start_streams(settings: Settings, machine: Machine) -> list["LoadedStream"]:
    """`settings.streams`, with the weights that they start from."""
    fetch_weights(settings)
    return [_start_stream(name, settings, machine) for name in settings.streams]


def _start_stream(name: str, settings: Settings, machine: Machine) -> "LoadedStream":
    from harrec.networks import deeplab_weights, tensors
    from harrec.streams.loaded import LoadedStream, Weights, empty_network

    stream, published = KINDS[name].describe(settings), KINDS[name].read_weights(settings)
    network = empty_network(stream.backbone, machine)
    if published is None:
        backbone = tensors.random_weights(network, settings.seed)
    else:
        backbone = tensors.checked(network, published, f"--{name}_weights={getattr(settings, f'{name}_weights')}")
    masks = stream.source.masks
    segmenter = deeplab_weights.load(settings) if masks and masks.kind == "deeplab" else {}
    return LoadedStream(stream, Weights(backbone, segmenter), machine, Cache(settings))


def _problem(need: Callable[[], Path]) -> str | None:
    try:
        need()
    except HarrecError as error:
        return str(error)
    return None
