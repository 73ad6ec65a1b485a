"""Write a recogniser into a run folder, and read it back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harrec import migration, run_record, tensorfile
from harrec.datasets import copies
from harrec.datasets.clips import Clip, Dataset
from harrec.fusion import fusion_weights
from harrec.inputs.sampling import LONGEST_WINDOW
from harrec.novelty import Novelty
from harrec.recognizer import Recognizer
from harrec.run_record import MODEL, RECOGNIZER, RUN_FILES, stream_path
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Head, Stream
from harrec.streams.factory import KINDS
from harrec.tensorfile import Arrays
from harrec.weights import tensors


def save_stream(stream: Stream, folder: Path) -> None:
    arrays = tensorfile.under("head", stream.head.arrays)
    for name, network in stream.networks.items():
        arrays |= tensorfile.under(name, tensors.read(network))
    record = {"traits": stream.traits, "choices": stream.head.choices}
    with RUN_FILES.file(stream_path(folder, stream.name)) as draft:
        tensorfile.write(draft, arrays, record)


def save_decision(
    folder: Path, settings: Settings, dataset: Dataset, seen: Sequence[int], accuracies: list[float], novelty: Novelty
) -> None:
    """Writes all but the streams. It comes last, so its file marks a finished model. `seen` are the training clips."""
    clips = [dataset.clips[i] for i in seen]
    record = {
        "settings": settings.as_dict(),
        "classes": dataset.classes,
        "weights": fusion_weights(accuracies, settings.fusion).tolist(),
        "accuracies": accuracies,
        "window": min(float(np.median([clip.seconds for clip in clips])), LONGEST_WINDOW),
        "recordings": sorted({clip.recording for clip in clips}),
        "groups": sorted({clip.group for clip in clips} - {clip.name for clip in dataset.clips}),
    }
    with RUN_FILES.file(folder / MODEL / RECOGNIZER) as draft:
        tensorfile.write(draft, novelty.arrays | tensorfile.under("fingerprints", copies.remember(clips)), record)


def trained_on(run_dir: Path, clips: Sequence[Clip]) -> tuple[list[bool], set[str]]:
    """Which clips the saved recogniser was fitted on, as they are or as copies, and the groups that it knows."""
    arrays, record = read_decision(run_dir)
    recordings, fingerprints = set(record["recordings"]), tensorfile.below("fingerprints", arrays)
    are_copies = copies.are_remembered(clips, fingerprints or copies.remember([]))
    known = [is_copy or clip.recording in recordings for clip, is_copy in zip(clips, are_copies, strict=True)]
    return known, set(record["groups"])


def validation_accuracies(run_dir: Path) -> list[float]:
    """Each stream's. They are equation 2's weights, even where the run itself averages."""
    record = read_decision(run_dir)[1]
    return record.get("accuracies") or migration.validation_accuracies(run_dir, record)


def read_decision(run_dir: Path) -> tuple[Arrays, dict[str, Any]]:
    run_record.require_model(run_dir)
    return tensorfile.read(run_dir / MODEL / RECOGNIZER)


def load(run_dir: Path, machine: Machine) -> Recognizer:
    arrays, record = read_decision(run_dir)
    settings = Settings.create(**record["settings"])
    streams = tuple(load_stream(name, run_dir, settings, machine) for name in settings.streams)
    classes, weights = tuple(record["classes"]), tuple(record["weights"])
    thresholds = {name: array for name, array in arrays.items() if "/" not in name}
    return Recognizer(settings, classes, streams, weights, Novelty(thresholds), record["window"])


def load_stream(name: str, folder: Path, settings: Settings, machine: Machine) -> Stream:
    path = stream_path(folder, name)
    arrays, record = tensorfile.read(path)
    stream = KINDS[name](settings, record["traits"], machine)
    for part, network in stream.networks.items():
        tensors.assign(network, tensorfile.below(part, arrays), str(path))
    stream.set_head(Head(tensorfile.below("head", arrays), record["choices"]))
    return stream
