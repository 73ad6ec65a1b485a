"""Get all the weights that a command needs before it starts, or say in one message what is missing."""

import functools
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path

from harrec.errors import HarrecError
from harrec.settings import FROM_RGB, HUB_HANDLE, Settings
from harrec.weights import sources

Need = Callable[[], Path]


def fetch_weights(settings: Settings, label_map: bool = False) -> None:
    """Downloads whatever `settings.streams` need and this machine lacks. It does not import TensorFlow.

    `label_map` adds the names of Kinetics' classes. One `HarrecError` lists every flag whose weights are missing,
    with each file's address and its place.
    """
    needs = _needs(settings)
    if label_map and (classes := _kinetics_classes(settings.rgb_weights)):
        needs.append(functools.partial(sources.label_map, settings, classes))
    # Side by side, the waits for silent servers do not add up. Unlike an executor, this pool does not hold up Ctrl-C.
    with ThreadPool(max(len(needs), 1)) as pool:
        problems = [problem for problem in pool.map(_problem, needs) if problem]
    if len(problems) > 1:
        problems.insert(0, "Some weights are missing.")
    if problems:
        raise HarrecError("\n\n".join(problems))


def _needs(settings: Settings) -> list[Need]:
    """Weights that both I3D streams use are needed once."""
    flags: dict[str, str] = {}  # From each I3D source to the first flag that names it.
    if "rgb" in settings.streams or ("flow" in settings.streams and settings.flow_weights in FROM_RGB):
        flags[settings.rgb_weights] = "--rgb_weights"
    if "flow" in settings.streams and settings.flow_weights not in FROM_RGB:
        flags.setdefault(settings.flow_weights, "--flow_weights")
    flags.pop("none", None)
    needs: list[Need] = [
        functools.partial(sources.i3d_checkpoint, source, flag, settings.cache) for source, flag in flags.items()
    ]
    plain_flow = settings.alpha is None and not settings.enhancement  # Then no masks are made.
    if "flow" in settings.streams and not plain_flow and settings.segmenter not in ("motion", "none"):
        needs.append(functools.partial(sources.deeplab_file, settings))
    if "resnet" in settings.streams and settings.resnet_weights != "none":
        needs.append(functools.partial(sources.resnet_file, settings))
    return needs


def _kinetics_classes(source: str) -> int | None:
    """How many classes published weights have. Of other weights, that is known only once they are read."""
    if source == "rgb_scratch_kin600" or "/i3d-kinetics-600/" in source:
        return 600
    return 400 if source == HUB_HANDLE or source in sources.CHECKPOINTS else None


def _problem(need: Need) -> str | None:
    try:
        need()
    except HarrecError as error:
        return str(error)
    return None
