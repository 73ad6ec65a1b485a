"""From the entries on ELAN's tiers to annotations, for both its .eaf files and its tables."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harrec.data.formats.collector import Collector

HARREC_TIER = re.compile(r"harrec \d+")  # How `write_eaf` begins the names of its tiers.


@dataclass(frozen=True)
class Entry:
    place: str
    tier: str
    participant: str
    value: str
    video: Path
    span: tuple[float, float] | None  # Seconds in the video. None if it is not aligned in time.


def collect(entries: Sequence[Entry], found: Collector, all_tiers: Iterable[str] = ()) -> None:
    """Adds the entries of the chosen tiers. `all_tiers` may name empty ones too, which the user is free to choose."""
    filled = list(dict.fromkeys(entry.tier for entry in entries))
    no_choice = len(filled) < 2 or all(map(HARREC_TIER.match, filled))
    chosen = found.choose("tiers", dict.fromkeys([*filled, *all_tiers]), filled if no_choice else None)
    with_values = {entry.tier for entry in entries if entry.value.strip()}
    left_out = 0
    for entry in entries:
        if entry.tier not in chosen:
            continue
        # Some people make a tier for each action, and mark its spans without typing anything into them.
        label = entry.value.strip() if entry.tier in with_values else entry.tier
        if entry.span is None or not label:
            left_out += 1
            continue
        with found.at(entry.place):
            found.add(entry.video, label, *entry.span, entry.participant)
    if left_out:
        found.note(f"{left_out} annotations are blank or not aligned in time, and are left out")
