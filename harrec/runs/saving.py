"""Write a recogniser into a run folder, and read it back."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harrec.core import tensorfile
from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.data import copies
from harrec.data.clips import Clip, Dataset
from harrec.data.timelines import usual_seconds
from harrec.heads.head import HEADS, Head
from harrec.heads.novelty import Novelty
from harrec.heads.sequence import SequenceHead
from harrec.runs import migration
from harrec.runs.record import MODEL, RECOGNIZER, RUN_FILES, require_model, stream_path
from harrec.streams.loaded import Weights
from harrec.streams.stream import Stream, from_json, to_json


@dataclass(frozen=True)
class SavedStream:
    stream: Stream
    weights: Weights
    head: Head


@dataclass(frozen=True)
class Model:
    """All of a saved recogniser but its streams."""

    settings: Settings
    classes: tuple[str, ...]
    weights: list[float]  # Each stream's, in the fusion.
    accuracies: list[float]  # Each stream's on validation clips.
    novelty: Novelty
    window: float  # The usual seconds of the clips that it was fitted on.
    recordings: frozenset[str]  # Their files' hashes,
    groups: frozenset[str]  # their groups, where somebody named them,
    fingerprints: Arrays  # and their fingerprints.
    sequence: SequenceHead | None  # A run that learnt from recordings has one.

    def was_fitted_on(self, clips: Sequence[Clip]) -> list[bool]:
        """Says so for each clip, whether as it is, as a copy, or as another part of its recording."""
        are_copies = copies.are_remembered(clips, self.fingerprints or copies.remember([]))
        return [is_copy or clip.recording in self.recordings for clip, is_copy in zip(clips, are_copies, strict=True)]


def save_stream(folder: Path, saved: SavedStream) -> None:
    parts = {"head": saved.head.arrays, "backbone": saved.weights.backbone, "segmenter": saved.weights.segmenter}
    arrays = {f"{part}/{name}": array for part, each in parts.items() for name, array in each.items()}
    choices = {name: value for name, value in vars(saved.head).items() if name != "arrays"}
    with RUN_FILES.file(stream_path(folder, saved.stream.name)) as draft:
        tensorfile.write(
            draft, arrays, {"stream": to_json(saved.stream), "head": {"type": type(saved.head).__name__, **choices}}
        )


def read_stream(folder: Path, name: str, settings: Settings) -> SavedStream:
    arrays, stored = tensorfile.read(stream_path(folder, name))
    record = migration.stream_record(name, settings, stored)
    choices = dict(record["head"])
    head = HEADS[choices.pop("type")](tensorfile.below("head", arrays), **choices)
    weights = Weights(tensorfile.below("backbone", arrays), tensorfile.below("segmenter", arrays))
    return SavedStream(from_json(record["stream"]), weights, head)


def save_model(
    folder: Path,
    settings: Settings,
    dataset: Dataset,
    seen: Sequence[int],
    weights: list[float],
    accuracies: list[float],
    novelty: Novelty,
    sequence: SequenceHead | None,
) -> None:
    """It comes after the streams, so its file marks a finished model. `seen` are the training clips."""
    clips = [dataset.clips[i] for i in seen]
    sequence_arrays, sequence_record = sequence.to_saved() if sequence else ({}, None)
    record = {
        "settings": settings.as_dict(),
        "classes": dataset.classes,
        "weights": weights,
        "accuracies": accuracies,
        "window": dataset.clip_seconds if sequence else usual_seconds([clip.seconds for clip in clips]),
        "sequence": sequence_record,
        "recordings": sorted({clip.recording for clip in clips}),
        "groups": sorted({clip.group for clip in clips} - {clip.name for clip in dataset.clips}),
    }
    arrays = tensorfile.under("fingerprints", copies.remember(clips)) | tensorfile.under("sequence", sequence_arrays)
    with RUN_FILES.file(folder / MODEL / RECOGNIZER) as draft:
        tensorfile.write(draft, vars(novelty) | arrays, record)


def read_model(folder: Path) -> Model:
    require_model(folder)
    arrays, stored = tensorfile.read(folder / MODEL / RECOGNIZER)
    record = migration.model_record(folder, stored)
    return Model(
        settings=Settings.create(**record["settings"]),
        classes=tuple(record["classes"]),
        weights=record["weights"],
        accuracies=record["accuracies"],
        novelty=Novelty(**{field.name: arrays[field.name] for field in dataclasses.fields(Novelty)}),
        window=record["window"],
        recordings=frozenset(record["recordings"]),
        groups=frozenset(record["groups"]),
        fingerprints=tensorfile.below("fingerprints", arrays),
        sequence=record["sequence"]
        and SequenceHead.from_saved(tensorfile.below("sequence", arrays), record["sequence"]),
    )
