"""Fit one stream on every fold of a protocol. Each finished fold is kept on disk, and never fitted again."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from harrec import tensorfile
from harrec.console import track
from harrec.datasets.clips import Dataset, Fold, Protocol
from harrec.files import digest
from harrec.streams.base import Stream
from harrec.streams.extraction import Extractor
from harrec.training import loop
from harrec.training.distribution import from_chief, is_chief
from harrec.training.end_to_end import fit_end_to_end
from harrec.training.frozen import fit_frozen
from harrec.training.resnet import fit_resnet
from harrec.training.task import Outcome, Task
from harrec.weights import tensors

OUTCOME = "outcome.safetensors"


def final_fold(dataset: Dataset, protocol: Protocol) -> Fold:
    """The fold whose fit is saved."""
    return Fold("all", tuple(range(len(dataset.clips))), ()) if protocol.refit else protocol.folds[0]


def fit_folds(
    extractor: Extractor,
    dataset: Dataset,
    protocol: Protocol,
    folder: Path,
    keep: Callable[[Stream], None] | None = None,
) -> dict[Fold, Outcome]:
    """With `keep`, the final fold is fitted too, and `keep` gets the stream as that fit leaves it.

    The stream's network ends with the weights that it came with.
    """
    stream, final = extractor.stream, final_fold(dataset, protocol)
    tunes = stream.settings.tunes(stream.name)
    learn = fit_resnet if stream.name == "resnet" else fit_end_to_end if tunes else fit_frozen
    folds = list(dict.fromkeys([*protocol.folds, final] if keep else protocol.folds))
    places = {fold: fold_folder(folder, fold) for fold in folds}
    first_weights = tensors.read(stream.backbone) if tunes else {}
    to_do = [fold for fold in folds if not (places[fold] / OUTCOME).exists()]
    if not (tunes or is_chief()):
        return {}
    if to_do and not tunes:
        extractor.features(dataset.clips)
    for fold in to_do if tunes else track(to_do, f"Fitting {stream.name}", transient=True):
        place = places[fold]
        if tunes:
            tensors.assign(stream.backbone, first_weights, stream.name)
        outcome = learn(Task(extractor, dataset, fold, place, kept=keep is not None and fold == final))
        if is_chief():
            if keep and fold == final:
                keep(stream)
            arrays = {field.name: getattr(outcome, field.name) for field in dataclasses.fields(outcome)}
            tensorfile.write(place / OUTCOME, arrays, arrays.pop("details"))
            (place / loop.CHECKPOINT).unlink(missing_ok=True)
    if tunes:
        tensors.assign(stream.backbone, first_weights, stream.name)
        from_chief(0)
    return {fold: read_outcome(places[fold]) for fold in folds} if is_chief() else {}


def finished_folds(folder: Path, protocol: Protocol) -> dict[Fold, Outcome]:
    places = {fold: fold_folder(folder, fold) for fold in protocol.folds}
    return {fold: read_outcome(place) for fold, place in places.items() if (place / OUTCOME).exists()}


def fold_folder(folder: Path, fold: Fold) -> Path:
    """A fold's name is a user's group, which may be any text."""
    readable = "".join(c if c.isascii() and c.isalnum() else "_" for c in fold.name)[:40]
    return folder / f"{readable}-{digest(fold.train, fold.validation, fold.test, fold.by_frame)[:8]}"


def read_outcome(place: Path) -> Outcome:
    arrays, details = tensorfile.read(place / OUTCOME)
    return Outcome(**arrays, details=details)
