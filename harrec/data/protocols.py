"""The protocols: which clips a recogniser is fitted on, and which it is scored on."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from harrec.core.errors import HarrecError
from harrec.core.partition import grouped_parts
from harrec.core.settings import Settings
from harrec.data.clips import Dataset, Fold, Protocol
from harrec.data.listing import Listing
from harrec.data.splitting import VALIDATION_PARTS, hold_out
from harrec.video.images import natural_order

FRAME_LEAK = "Frames of one clip lie on both sides of this split, so its score says nothing about new clips."
HOLDOUT_PARTS = 5


def choose(dataset: Dataset, listing: Listing, settings: Settings) -> Protocol:
    """Builds the protocol that --protocol and --splits ask for."""
    sides = {clip.split for clip in dataset.clips}
    build: Callable[[Dataset, Settings], Protocol]
    if settings.protocol == "auto" and listing.official:
        build = listing.official
    elif settings.protocol in ("auto", "holdout") and sides & {"val", "test"}:
        build = given_split
    elif settings.protocol == "auto":
        build = holdout if settings.fine_tunes else grouped_folds
    else:
        build = {"leave_one_group_out": leave_one_group_out, "holdout": holdout, "random_frames": random_frames}[
            settings.protocol
        ]
    protocol = build(dataset, settings)
    if not settings.splits:
        return protocol
    names = [fold.name for fold in protocol.folds]
    known = {*names, *(fold.part for fold in protocol.folds if fold.part)}
    if unknown := [name for name in settings.splits if name not in known]:
        raise HarrecError(f"--splits names {unknown[0]}, but the splits are {', '.join(sorted(known)[:30])}.")
    folds = tuple(fold for fold in protocol.folds if {fold.name, fold.part} & set(settings.splits))
    if len(folds) == len(names):
        return protocol
    caveat = f"Only {len(folds)} of the protocol's {len(names)} splits were run."
    return dataclasses.replace(protocol, folds=folds, caveats=(*protocol.caveats, caveat))


def grouped_folds(dataset: Dataset, settings: Settings) -> Protocol:
    parts = grouped_parts(dataset.labels, dataset.groups, settings.folds, settings.seed)
    folds = tuple(_rest(str(i), range(len(dataset.clips)), part) for i, part in enumerate(parts, 1))
    description = (
        f"The clips were dealt into {len(folds)} folds, keeping each group whole. Each fold was scored by a recogniser "
        "fitted on the others."
    )
    return Protocol("grouped_folds", description, folds, refit=True)


def holdout(dataset: Dataset, settings: Settings) -> Protocol:
    everything = range(len(dataset.clips))
    test = hold_out(dataset, everything, HOLDOUT_PARTS, settings.seed)[1]
    description = f"{len(test)} of {len(everything)} clips were held out in whole groups, and used only for scoring."
    return Protocol("holdout", description, (_rest("holdout", everything, test),), refit=False)


def leave_one_group_out(
    dataset: Dataset, settings: Settings, noun: str = "group", part_of: Callable[[str], str] = lambda group: ""
) -> Protocol:
    """With `part_of`, each part of the data set is evaluated on its own."""
    groups = np.array([clip.group for clip in dataset.clips])
    parts = np.array([part_of(group) for group in groups])
    folds = tuple(
        _rest(group, np.flatnonzero(parts == part_of(group)), np.flatnonzero(groups == group), part_of(group))
        for group in sorted(set(groups.tolist()), key=natural_order)
    )
    description = f"Each {noun} in turn was left out, and scored by a recogniser fitted on the others."
    if len(set(parts)) > 1:
        description += " Each set was evaluated on its own, and the sets' figures were averaged."
    return Protocol(f"leave_one_{noun}_out", description, folds, refit=True)


def random_frames(dataset: Dataset, settings: Settings) -> Protocol:
    everything = tuple(range(len(dataset.clips)))
    description = "Paper 2's apparent protocol: 70% of all frames, drawn at random, train, and the other 30% test."
    fold = Fold("frames", everything, everything, by_frame=True)
    return Protocol("random_frames", description, (fold,), refit=False, caveats=(FRAME_LEAK,))


def given_split(dataset: Dataset, settings: Settings) -> Protocol:
    """The split that the folders, the manifest or the data set's authors made."""
    sides = {clip.name: clip.split for clip in dataset.clips}
    description = "The recogniser was fitted on the given training clips, and scored on the given test clips."
    if "test" not in sides.values():
        sides = {name: side.replace("val", "test") for name, side in sides.items()}
        description += " There were none, so the validation clips served as test clips and as nothing else."
    fold = _listed("given", dataset, sides)
    caveats = []
    if shared := len(fold.on_both_sides(dataset.groups)):
        caveats.append(f"{shared} groups or recordings lie on both sides of the given split, so the score may flatter.")
    return Protocol("given_split", description, (fold,), refit=False, caveats=tuple(caveats))


def listed_splits(dataset: Dataset, settings: Settings, splits: Mapping[str, Mapping[str, str]]) -> Protocol:
    """Official splits, each a map from clip name to "train" or "test", as paper 1 uses them."""
    folds = []
    for name, sides in splits.items():
        fold = dataclasses.replace(_listed(name, dataset, sides), part=f"split{name}")
        if len(fold.train) > 1:
            train, validation = hold_out(dataset, fold.train, VALIDATION_PARTS, settings.seed)
            fold = dataclasses.replace(fold, train=tuple(train.tolist()), validation=tuple(validation.tolist()))
        folds.append(fold)
    description = (
        f"The mean over the {len(folds)} official splits. About 15% of each one's training clips, in whole groups, "
        "served for validation."
    )
    return Protocol("official_splits", description, tuple(folds), refit=False)


def _listed(name: str, dataset: Dataset, sides: Mapping[str, str]) -> Fold:
    train, test, validation = (
        tuple(i for i, clip in enumerate(dataset.clips) if sides.get(clip.name) == side)
        for side in ("train", "test", "val")
    )
    return Fold(name, train, test, validation)


def _rest(name: str, pool: Iterable[int], test: np.ndarray, part: str = "") -> Fold:
    return Fold(name, tuple(np.setdiff1d(list(pool), test).tolist()), tuple(test.tolist()), part=part)
