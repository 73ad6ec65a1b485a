"""Annotations as timelines: whether a data set is one, what its background is, and how one recording is split."""

import contextlib
import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from harrec.core.errors import HarrecError, VideoError
from harrec.core.settings import Settings
from harrec.data.clips import Clip
from harrec.data.listing import Listing, named_apart, some, span_suffix
from harrec.data.tracks import Track
from harrec.video.recording import Recording

Span = tuple[float, float]
BACKGROUND = "background"
LONGEST_WINDOW = 10.5  # Seconds. Frames spread over more than this would no longer show motion.
SHORTEST_SECONDS = 0.25  # A shorter gap between annotations is taken for imprecision, and is left out.
BLOCK_SECONDS = (1, 2, 4, 8)  # The networks see a recording in blocks. With few lengths, runs share their features.
REACH_BLOCKS = 2.5  # No frame that is further than this from a moment has a say in its label.
LEAST_TIME_BLOCK = 3  # In gaps. A single recording is cut into no shorter blocks of time.
OVERLAP_SHARE = 0.02  # Labels overlap if different ones share more than this of the annotated time.
ONE_RECORDING = (
    "All footage is from one recording, split in blocks of time, so the score says little about other recordings."
)


def is_timelines(listing: Listing, settings: Settings) -> bool:
    """What --learn_from comes to."""
    if settings.learn_from != "auto" or listing.official or not settings.is_frozen_i3d:
        return settings.learn_from == "recordings"
    timed = [clip.path for clip in listing.clips if clip.start is not None or clip.end is not None]
    is_asked = settings.annotated == "throughout" or listing.from_annotation_tool or bool(listing.throughout)
    return is_asked or len(set(timed)) < len(timed)


def block_seconds(clip_seconds: float) -> int:
    """The length of block that is nearest, by ratio, to that of the clips which are sought."""
    return min(BLOCK_SECONDS, key=lambda seconds: abs(np.log(seconds / clip_seconds)))


def complete(listing: Listing, settings: Settings, load: Callable[[Path], Recording], split: bool) -> None:
    """Adds the background as clips. If the clips are to be `split` and have one recording, it gives them groups."""
    throughout = {"auto": listing.throughout, "partly": set()}.get(settings.annotated)
    by_view: dict[tuple[Path, Track | None], list[Clip]] = {}
    if not listing.by_subject:  # People who have no annotation may have been passed over, so they are not background.
        by_view = {(path, None): [] for path in sorted(listing.throughout)}
    for clip in listing.clips:
        by_view.setdefault((clip.path, clip.track), []).append(clip)
    label, extents, whole = settings.background_class or BACKGROUND, {}, {}
    for (path, track), clips in by_view.items():
        with contextlib.suppress(VideoError):  # The check names the clips of a file that cannot be read.
            extents[path] = float(load(path).times[0]), load(path).end
        if path in extents and (throughout is None or path in throughout):
            unseen = [span for where, *span in listing.unseen if where == path and throughout is not None]
            unseen += [list(_span(clip)) for clip in listing.not_found if clip.path == path]  # It may be anyone's.
            extent = (track.start, track.end) if track else extents[path]
            listing.clips += _background(path, clips, gaps([*map(_span, clips), *unseen], extent), label)
            whole[path] = path.name
    if any(clip.label == label for clip in listing.clips):
        listing.background = label
    files = len({path for path, _ in by_view})
    listing.notes.append(_describe_gaps(list(whole.values()), files))
    if split and len(extents) == files == 1 and len({(clip.group, clip.split) for clip in listing.clips}) == 1:
        _divide_in_time(listing, next(iter(extents.values())), settings.folds)
    listing.clips = named_apart(listing.clips)


def has_overlaps(clips: Sequence[Clip], by_subject: bool) -> bool:
    """Whether different labels of one view overlap by more than imprecision explains. The clips are indexed."""
    by_view: dict[object, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    for clip in clips:
        view = clip.path, (clip.track or clip.subject) if by_subject else None
        by_view[view][clip.label].append((clip.start or 0, (clip.start or 0) + clip.seconds))
    apart = sum(_covered(spans) for labels in by_view.values() for spans in labels.values())
    together = sum(_covered(itertools.chain(*labels.values())) for labels in by_view.values())
    return apart > (1 + OVERLAP_SHARE) * together


def drop_lone_classes(clips: Sequence[Clip], listing: Listing) -> list[Clip]:
    """A class that only one group shows cannot be both learnt and tested. Its time is then not background either."""
    groups = defaultdict(set)
    for clip in clips:
        groups[clip.label].add(clip.group)
    lone = sorted(label for label, own in groups.items() if len(own) == 1)
    if not lone or len(groups) - len(lone) < 2 or any(clip.split for clip in clips):
        return list(clips)
    listing.notes.append(
        f"Only one group or recording shows each of these classes, so they are left out: {some(lone)}."
    )
    return [clip for clip in clips if clip.label not in lone]


def _describe_gaps(whole: Sequence[str], count: int) -> str:
    if len(whole) == count:
        return "Time between annotations is background. If some of it was not looked at, pass --annotated=partly."
    if not whole:
        return (
            "Time between annotations is left out. If nothing of interest goes on in it, pass --annotated=throughout."
        )
    return f"Time between annotations is background in {some(list(whole))}, and is left out elsewhere. See --annotated."


def _span(clip: Clip) -> Span:
    return clip.start or 0.0, math.inf if clip.end is None else clip.end


def gaps(spans: Iterable[Sequence[float]], extent: Span) -> list[Span]:
    """The parts of `extent` that no span covers."""
    found, reached = [], extent[0]
    for start, end in [*sorted(map(tuple, spans)), (extent[1], extent[1])]:
        if (stop := min(start, extent[1])) > reached:
            found.append((reached, stop))
        reached = max(reached, end)
    return found


def _covered(spans: Iterable[Span]) -> float:
    spans = list(spans)
    last = max(end for _, end in spans)
    return last - sum(end - start for start, end in gaps(spans, (0, last)))


def _background(path: Path, clips: Sequence[Clip], spans: Sequence[Span], label: str) -> list[Clip]:
    """Each gap takes the group and the split of the annotation before it."""
    ordered = sorted(clips, key=_span) or [Clip(path=path, name=path.name, label=label)]
    places = np.searchsorted([_span(clip)[0] for clip in ordered], [start for start, _ in spans], "right")
    subject = ordered[0].track.subject if ordered[0].track else None
    return [
        dataclasses.replace(cut(ordered[max(place - 1, 0)], start, end), label=label, subject=subject)
        for place, (start, end) in zip(places, spans, strict=True)
        if end - start >= SHORTEST_SECONDS
    ]


def cut(clip: Clip, start: float, end: float) -> Clip:
    """The clip with this span, and named after it."""
    start, end = round(start, 6), round(end, 6)
    video = clip.name.rpartition("#")[0] if "#" in clip.name.removeprefix(clip.path.name) else clip.name
    return dataclasses.replace(clip, name=video + span_suffix(start, end), start=start, end=end)


def _divide_in_time(listing: Listing, extent: Span, most: int) -> None:
    """Blocks hold equal shares of the annotated time. The annotations in the gaps between them are cut away."""
    spans = np.clip([_span(clip) for clip in listing.clips], *extent)
    actions = np.diff(spans[[clip.label != listing.background for clip in listing.clips]])
    listing.clip_seconds = usual_seconds(actions if actions.any() else np.diff(spans))
    gap = REACH_BLOCKS * block_seconds(listing.clip_seconds)
    holes = np.array(gaps(spans, (spans.min(), spans.max()))).reshape(-1, 2)
    corners = np.array([spans.min(), *holes.ravel(), spans.max()])
    annotated = np.cumsum(np.diff(corners, prepend=corners[0]) * (np.arange(len(corners)) % 2))
    count = min(most, int(annotated[-1] / (LEAST_TIME_BLOCK * gap)))
    if count < 2:
        raise HarrecError(
            f"{listing.clips[0].path.name} has {annotated[-1]:.0f} s of annotation. To be both learnt from and tested "
            f"on, a single recording needs {2 * LEAST_TIME_BLOCK * gap:.0f} s. Annotate more, or add a recording."
        )
    cuts = np.interp(annotated[-1] * np.arange(1, count) / count, annotated, corners)
    blocks = zip([extent[0], *(cuts + gap / 2)], [*(cuts - gap / 2), extent[1]], strict=True)
    clips = {}
    for number, (first, last) in enumerate(blocks, 1):
        for clip, (start, end) in zip(listing.clips, spans.tolist(), strict=True):
            if min(end, last) - max(start, first) >= min(SHORTEST_SECONDS, end - start):
                part = cut(clip, float(max(start, first)), float(min(end, last)))
                clips[part.name, part.label, part.subject] = dataclasses.replace(part, group=f"block {number}")
    listing.clips = list(clips.values())
    listing.caveats.append(ONE_RECORDING)
    listing.notes.append(f"The recording is split into {count} blocks of time, with {gap:g} s left out between them.")


def usual_seconds(lengths: Sequence[float] | np.ndarray) -> float:
    """The length of clip that a run seeks."""
    return float(np.clip(np.median(lengths), 0.01, LONGEST_WINDOW))
