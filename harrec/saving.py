"""Write a recogniser into a run folder, and read it back."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harrec import run_folder, tensorfile
from harrec.datasets.clips import Dataset
from harrec.inputs.sampling import LONGEST_WINDOW
from harrec.novelty import Novelty
from harrec.recognizer import Recognizer
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Head, Stream
from harrec.streams.factory import KINDS
from harrec.weights import tensors


def save_stream(stream: Stream, folder: Path) -> None:
    arrays = tensorfile.under("head", stream.head.arrays)
    for name, network in stream.networks.items():
        arrays |= tensorfile.under(name, tensors.read(network))
    record = {"traits": stream.traits, "choices": stream.head.choices}
    tensorfile.write(stream_path(stream.name, folder), arrays, record)


def stream_path(name: str, folder: Path) -> Path:
    return folder / f"{name}.safetensors"


def save_decision(
    folder: Path, settings: Settings, dataset: Dataset, seen: Sequence[int], weights: list[float], novelty: Novelty
) -> None:
    """Writes all but the streams. It comes last, so its file marks a finished model. `seen` are the training clips."""
    clips = [dataset.clips[i] for i in seen]
    record = {
        "settings": settings.as_dict(),
        "classes": dataset.classes,
        "weights": weights,
        "window": min(float(np.median([clip.seconds for clip in clips])), LONGEST_WINDOW),
        "recordings": sorted({clip.recording for clip in clips}),
        "groups": sorted({clip.group for clip in clips} - {clip.name for clip in dataset.clips}),
    }
    tensorfile.write(folder / run_folder.RECOGNIZER, novelty.arrays, record)


def trained_on(run_dir: Path) -> tuple[set[str], set[str]]:
    """The hashes of the recordings that the saved recogniser was fitted on, and the names of their groups."""
    record = tensorfile.read(run_folder.finished(run_dir) / run_folder.RECOGNIZER)[1]
    return set(record["recordings"]), set(record["groups"])


def load(run_dir: Path, machine: Machine) -> Recognizer:
    folder = run_folder.finished(run_dir)
    arrays, record = tensorfile.read(folder / run_folder.RECOGNIZER)
    settings = Settings.create(**record["settings"])
    streams = tuple(_load_stream(name, folder, settings, machine) for name in settings.streams)
    classes, weights = tuple(record["classes"]), tuple(record["weights"])
    return Recognizer(settings, classes, streams, weights, Novelty(arrays), record["window"])


def _load_stream(name: str, folder: Path, settings: Settings, machine: Machine) -> Stream:
    path = stream_path(name, folder)
    arrays, record = tensorfile.read(path)
    stream = KINDS[name](settings, record["traits"], machine)
    for part, network in stream.networks.items():
        tensors.assign(network, tensorfile.below(part, arrays), str(path))
    stream.set_head(Head(tensorfile.below("head", arrays), record["choices"]))
    return stream
