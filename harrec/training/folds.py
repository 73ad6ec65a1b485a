"""Fit one stream on every fold of a protocol. Each finished fold is kept on disk, and never fitted again."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from harrec import saving, tensorfile
from harrec.console import track
from harrec.datasets.clips import Dataset, Fold, Protocol
from harrec.files import digest
from harrec.run_record import RUN_FILES, has_model, stream_path
from harrec.streams.extraction import Extractor
from harrec.training import loop
from harrec.training.distribution import from_chief, is_chief
from harrec.training.end_to_end import fit_end_to_end
from harrec.training.frozen import fit_frozen
from harrec.training.mirroring import mirroring_is_safe
from harrec.training.resnet import fit_resnet
from harrec.training.task import Outcome, Task
from harrec.weights import tensors

OUTCOME = "outcome.safetensors"


def final_fold(dataset: Dataset, protocol: Protocol) -> Fold:
    """The fold whose fit is saved."""
    return Fold("all", tuple(range(len(dataset.clips))), ()) if protocol.refit else protocol.folds[0]


def mirroring_rule(extractors: Sequence[Extractor], dataset: Dataset) -> Callable[[Fold], bool]:
    """Says for a fold whether these streams learn from mirrored clips: as --flip says, or as validation shows."""
    settings = extractors[0].stream.settings

    @functools.cache
    def frozen() -> list[Extractor]:
        """A network that is to be fine-tuned is asked as it is at the start."""
        return [each.as_frozen() for each in extractors if each.stream.can_mirror]

    def views_of(clips: Sequence[int]) -> list[np.ndarray]:
        chosen = [dataset.clips[i] for i in clips]
        # ResNet's FC features may be negative, and the discriminant takes their roots.
        return [np.stack([views.mean(1).clip(0) for views in each.features(chosen, True)]) for each in frozen()]

    @functools.cache
    def mirrors(fold: Fold) -> bool:
        if settings.flip is not None:
            return settings.flip
        return mirroring_is_safe(views_of, dataset, fold, settings.seed)

    return mirrors


def fit_folds(
    extractor: Extractor,
    dataset: Dataset,
    protocol: Protocol,
    folder: Path,
    mirrors: Callable[[Fold], bool],
    run_dir: Path | None = None,
) -> dict[Fold, Outcome]:
    """With `run_dir`, the final fold is fitted too, and saved as that run's stream unless its model is finished.

    The stream's network ends with the weights that it came with.
    """
    stream, final = extractor.stream, final_fold(dataset, protocol)
    tunes = stream.settings.tunes(stream.name)
    learn = fit_resnet if stream.name == "resnet" else fit_end_to_end if tunes else fit_frozen
    folds = list(dict.fromkeys([*protocol.folds, final] if run_dir else protocol.folds))
    places = {fold: fold_folder(folder, fold) for fold in folds}
    first_weights = tensors.read(stream.backbone) if tunes else {}
    to_do = [fold for fold in folds if not (places[fold] / OUTCOME).exists()]
    if run_dir and final not in to_do and not stream_path(run_dir, stream.name).exists():
        to_do.append(final)
    if not (tunes or is_chief()):
        return {}
    if to_do and not tunes:
        extractor.features(dataset.clips)
    for fold in to_do if tunes else track(to_do, f"Fitting {stream.name}", transient=True):
        place, kept = places[fold], run_dir is not None and fold == final
        mirror = stream.can_mirror and mirrors(fold)
        if tunes:
            tensors.assign(stream.backbone, first_weights, stream.name)
            mirror = bool(from_chief(mirror)[0])
        outcome = learn(Task(extractor, dataset, fold, place, kept, mirror))
        if is_chief():
            if run_dir and kept and not has_model(run_dir):
                saving.save_stream(stream, run_dir)
            arrays = {field.name: getattr(outcome, field.name) for field in dataclasses.fields(outcome)}
            with RUN_FILES.file(place / OUTCOME) as draft:
                tensorfile.write(draft, arrays, arrays.pop("details"))
            RUN_FILES.remove(place / loop.CHECKPOINT)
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
