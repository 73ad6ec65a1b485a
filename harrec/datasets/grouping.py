"""Decide which clips must stay on one side of a split."""

import dataclasses
import re
from collections import defaultdict

import numpy as np

from harrec.datasets.clips import Clip
from harrec.datasets.listing import Listing, some

NO_GROUPS = (
    "No groups are known, so one person or recording may lie on both sides, and the score may flatter. Name them with "
    "--group_pattern, or with a manifest's group column."
)


def apply_pattern(listing: Listing, pattern: str) -> None:
    """Names the group of each clip that has none, from its file name."""
    unmatched = []
    for i, clip in enumerate(listing.clips):
        found = re.search(pattern, clip.path.name)
        if found and found[1]:
            listing.clips[i] = dataclasses.replace(clip, group=clip.group or found[1])
        elif not clip.group:
            unmatched.append(clip.name)
    if unmatched:
        listing.problems.append(
            f"--group_pattern={pattern} finds no group in {len(unmatched)} of {len(listing.clips)} file names: "
            f"{some(unmatched)}. Change the pattern or rename them."
        )


def settle_duplicates(clips: list[Clip], listing: Listing) -> tuple[list[Clip], list[tuple[str, str]]]:
    """Gives every clip a group, with copies in one. Returns the clips, and the copies dropped to keep a split clean."""
    recordings: dict[str, str] = {}
    clips = [
        dataclasses.replace(clip, group=clip.group or recordings.setdefault(clip.recording, clip.name))
        for clip in clips
    ]
    copies = defaultdict(list)
    for clip in clips:
        copies[clip.digest].append(clip)
    dropped, links = dict[str, str](), []
    for same in (same for same in copies.values() if len(same) > 1):
        names = some([clip.name for clip in same])
        if listing.official:
            listing.notes.append(f"The data set holds one clip more than once: {names}. Its protocol is kept as it is.")
        elif len({clip.label for clip in same}) > 1:
            listing.problems.append(f"One clip has two labels: {names}. Keep it under one.")
        else:
            listing.notes.append(f"These are copies of one clip, and stay on one side: {names}.")
            kept = max(same, key=lambda clip: ("", "train", "val", "test").index(clip.split))
            dropped |= {
                c.name: f"a copy of {kept.name}, which is in {kept.split}." for c in same if c.split != kept.split
            }
            links += [(clip.group, kept.group) for clip in same if clip.split == kept.split]
    return _merge_groups([clip for clip in clips if clip.name not in dropped], links), list(dropped.items())


def _merge_groups(clips: list[Clip], links: list[tuple[str, str]]) -> list[Clip]:
    if not links:
        return clips
    from scipy.cluster.hierarchy import DisjointSet

    sets = DisjointSet(np.unique([clip.group for clip in clips]).tolist())
    for pair in links:
        sets.merge(*pair)
    return [dataclasses.replace(clip, group=sets[clip.group]) for clip in clips]
