"""Decide which tracked person each annotation is about."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from harrec.data.clips import Clip, Dataset
from harrec.data.listing import Listing, some
from harrec.data.timelines import SHORTEST_SECONDS, Span, cut
from harrec.data.tracks import Track, areas, overlaps, shared_areas
from harrec.video.recording import ROUNDING

NOT_FOUND = "its subject was not found."
COMPARING_SECONDS = 0.2  # A drawn box is compared with a tracked one this often.
LEAST_OVERLAP = 0.3  # It fits if they overlap this much,
LEAST_SHARE_INSIDE = 0.8  # or if it was drawn loosely, and holds this much of the tracked one.


def require_placeable(listing: Listing, subject_class: str) -> None:
    """One name without a box is taken for the main person. Several in one video are a problem."""
    names = defaultdict(set)
    for clip in listing.clips:
        if clip.subject and not clip.drawn and not _names_a_track(clip, subject_class):
            names[clip.path].add(clip.subject)
    listing.problems += [
        f"{path.name} is annotated with the subjects {some(sorted(own))}, but nothing says who is who. Give them "
        f"boxes, or the names that harrec timeline gives ({subject_class} 1 and so on), or use --subjects=scene."
        for path, own in names.items()
        if len(own) > 1
    ]


def assign(clip: Clip, span: Span, tracks: Sequence[Track], subject_class: str, in_parts: bool) -> list[Clip]:
    """The clip with its subject's `track`, and cut to that track's time. The list is empty if no track fits.

    `span` is the clip's time. If it may come `in_parts`, time that is left over goes to the tracks that fit then.
    """
    if _names_a_track(clip, subject_class) and not clip.drawn:
        tracks = [track for track in tracks if track.subject == clip.subject]
    parts = _parts(clip, span, tracks, min(SHORTEST_SECONDS, (span[1] - span[0]) / 2), in_parts)
    if not parts:
        return []
    if len(parts) > 1:
        return [dataclasses.replace(cut(clip, *own), track=track) for track, own in parts]
    track, own = parts[0]
    start, end = (
        written if abs(found - whole) < ROUNDING else round(found, 6)
        for written, found, whole in zip((clip.start, clip.end), own, span, strict=True)
    )
    return [dataclasses.replace(clip, start=start, end=end, track=track)]


def caveats_of(dataset: Dataset) -> list[str]:
    """The clips that are left out are likely to be the hardest."""
    if count := sum(reason == NOT_FOUND for _, reason in dataset.skipped):
        return [f"{count} clips whose subject was not found are left out, so the score may flatter."]
    return []


def _names_a_track(clip: Clip, subject_class: str) -> bool:
    return bool(re.fullmatch(rf"{subject_class} \d+", clip.subject or ""))


def _parts(clip: Clip, span: Span, tracks: Sequence[Track], shortest: float, more: bool) -> list[tuple[Track, Span]]:
    """The track that fits best and, with `more`, those before and after it, for at least `shortest` each."""
    present = [track for track in tracks if min(track.end, span[1]) - max(track.start, span[0]) >= shortest]
    fits = [_fit(clip.drawn, track, span) if clip.drawn else track.presence(*span) for track in present]
    if not any(fits):
        return []
    best = present[int(np.argmax(fits))]
    start, end = max(span[0], best.start), min(span[1], best.end)
    if not more:
        return [(best, (start, end))]
    if not clip.drawn:  # Whoever is seen together with the subject is somebody else.
        present = [track for track in present if track.end <= best.start or track.start >= best.end]
    before, after = (_parts(clip, rest, present, shortest, more) for rest in ((span[0], start), (end, span[1])))
    return [*before, (best, (start, end)), *after]


def _fit(drawn: Track, track: Track, span: Span) -> float:
    """The overlap of the boxes, summed over the span. It is 0 unless they fit for most of their common time."""
    first, last = max(span[0], drawn.start, track.start), min(span[1], drawn.end, track.end)
    if first > last:
        return 0.0
    times = np.linspace(first, last, 1 + round((last - first) / COMPARING_SECONDS))
    given, found = drawn.at(times), track.at(times)
    shared = overlaps(given, found)
    fitting = (shared >= LEAST_OVERLAP) | (shared_areas(given, found) >= LEAST_SHARE_INSIDE * areas(found))
    return float(shared.sum()) if fitting.mean() >= 0.5 else 0.0
