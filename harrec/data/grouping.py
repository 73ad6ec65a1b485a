"""Decide which clips must stay on one side of a split."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from harrec.data.clips import Clip, Dataset, Protocol
from harrec.data.copies import Copies
from harrec.data.listing import Listing, some

NO_GROUPS = (
    "No groups are known, so one person or recording may lie on both sides, and the score may flatter. Name them with "
    "--group_pattern, or with a manifest's group column."
)
WHOLE_RECORDINGS = (
    "Each recording was kept whole, on one side of the split. If one person is in several recordings, the score may "
    "flatter: name the people with --group_pattern, or with a manifest's group column."
)
T = TypeVar("T", bound=Hashable)


@dataclasses.dataclass(frozen=True)
class Settled:
    """The clips once their copies have been dealt with."""

    clips: list[Clip]
    dropped: list[tuple[str, str]]  # The name of each copy that was left out to keep a given split clean, and why.
    families: np.ndarray  # A number for each of `clips`, which copies share.


def apply_pattern(listing: Listing, pattern: str) -> None:
    """Names the group of each clip that has none from its file name, where the pattern finds one."""
    for i, clip in enumerate(listing.clips):
        found = re.search(pattern, clip.path.name)
        if found and found[1] and not clip.group:
            listing.clips[i] = dataclasses.replace(clip, group=found[1])


def require_pattern(listing: Listing, pattern: str) -> None:
    """Applies the pattern. Clips that are left without a group are a problem."""
    apply_pattern(listing, pattern)
    if unmatched := [clip.name for clip in listing.clips if not clip.group]:
        listing.problems.append(
            f"--group_pattern={pattern} finds no group in {len(unmatched)} of {len(listing.clips)} file names: "
            f"{some(unmatched)}. Change the pattern or rename them."
        )


def group_by_recording(clips: Sequence[Clip]) -> list[Clip]:
    """Gives each clip that has no group that of its recording, which is named after its first such clip."""
    names: dict[str, str] = {}
    return [
        dataclasses.replace(clip, group=clip.group or names.setdefault(clip.recording, clip.name)) for clip in clips
    ]


def settle_copies(clips: list[Clip], listing: Listing) -> Settled:
    """Drops the copies that cross a given split, and joins the groups of the rest. An official set stays as it is."""
    copies = Copies(clips)
    dropped = {} if listing.official else _crossing_given_split(clips, copies)
    kept = [i for i in range(len(clips)) if i not in dropped]
    links = copies.links(kept)
    family_of = _connect(kept, links)
    _note_copies(clips, family_of, listing)
    if dropped:
        names = some([clips[i].name for i in sorted(dropped)])
        listing.notes.append(f"These are copies of clips that are held out, so they are left out: {names}.")
    if not listing.official:
        if not listing.is_timelines:
            _check_labels(clips, listing)
        groups = sorted({clips[i].group for i in kept})
        joined = _connect(groups, [(clips[i].group, clips[j].group) for i, j in links])
        clips = [dataclasses.replace(clip, group=joined.get(clip.group, clip.group)) for clip in clips]
    reasons = [
        (clips[i].name, f"a copy of {clips[j].name}, which is in {clips[j].split}.") for i, j in sorted(dropped.items())
    ]
    return Settled([clips[i] for i in kept], reasons, np.array([family_of[i] for i in kept], int))


def copies_across(protocol: Protocol, families: np.ndarray) -> int:
    """How many test clips have a copy on the training side of their fold."""
    crossing: set[int] = set()
    for fold in protocol.folds:
        if not fold.by_frame:
            divided = set(fold.on_both_sides(families).tolist())
            crossing.update(i for i in fold.test if families[i] in divided)
    return len(crossing)


def caveat_without_groups(dataset: Dataset, protocol: Protocol) -> str:
    """What a score may hide when nobody named the groups."""
    has_segments = len({clip.path for clip in dataset.clips}) < len(dataset.clips)
    if has_segments and not any(len(fold.on_both_sides(dataset.groups)) for fold in protocol.folds):
        return WHOLE_RECORDINGS
    return NO_GROUPS


def _crossing_given_split(clips: list[Clip], copies: Copies) -> dict[int, int]:
    """Maps each clip that must go to the held-out clip that it is a copy of. Test clips always stay."""
    train, validation, test = (
        [i for i, clip in enumerate(clips) if clip.split == side] for side in ("train", "val", "test")
    )
    dropped = copies.originals(train + validation, among=test)
    return copies.originals(train, among=[i for i in validation if i not in dropped]) | dropped


def _check_labels(clips: list[Clip], listing: Listing) -> None:
    identical = defaultdict(list)
    for clip in clips:
        identical[clip.digest].append(clip)
    for same in identical.values():
        if len({clip.label for clip in same}) > 1:
            listing.problems.append(
                f"One clip has two labels: {some([clip.name for clip in same])}. Keep it under one."
            )


def _note_copies(clips: list[Clip], family_of: dict[int, int], listing: Listing) -> None:
    families = defaultdict(list)
    for i, number in family_of.items():
        families[number].append(clips[i])
    for family in families.values():
        if len({(clip.path, clip.group) for clip in family}) == 1:
            continue  # It is one clip, or segments of one file that are together anyway.
        names = some([clip.name for clip in family])
        if listing.official:
            listing.notes.append(f"The data set holds copies of one clip: {names}. Its protocol is kept as it is.")
        else:
            listing.notes.append(f"These are copies of one clip, whole or in part, and stay on one side: {names}.")


def _connect(items: Sequence[T], links: Iterable[tuple[T, T]]) -> dict[T, T]:
    """Maps each item to one that stands for all those linked with it, directly or not."""
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(items)
    for pair in links:
        sets.merge(*pair)
    return {item: sets[item] for item in items}
