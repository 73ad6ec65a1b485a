"""From annotation files to the clips of a data set."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path

from harrec.data.clips import Clip
from harrec.data.formats.gathering import gather
from harrec.data.formats.videos import absolute
from harrec.data.listing import Listing, named_apart, span_suffix
from harrec.video.recording import Recording, open_recording

POINT_SECONDS = 1.0  # The length of the clip that is centred on a point event.


def read_listing(
    path: Path,
    data_dir: Path | None = None,
    tiers: Iterable[str] = (),
    open_recording: Callable[[Path], Recording] = open_recording,
) -> Listing:
    """Lists the clips of an annotation file, a folder of them, or a manifest.

    Bad rows become the listing's `problems`. A file that cannot be understood, a choice that `tiers` leaves open, or
    a missing video that is needed for its rate or length raises `HarrecError`.
    """
    listing = gather(path, data_dir, tiers, open_recording)
    if not listing.from_annotation_tool and not path.is_dir():
        return listing
    if points := sum(map(_is_point, listing.clips)):
        listing.notes.append(f"{points} point events are each given the {POINT_SECONDS:g} s around them.")
    base = absolute(data_dir or (path if path.is_dir() else path.parent))
    videos = {clip.path for clip in listing.clips}
    names = {video: (video.relative_to(base) if video.is_relative_to(base) else video).as_posix() for video in videos}
    clips = (_as_span(clip, names[clip.path]) for clip in listing.clips)
    unique = {(clip.name, clip.label, clip.subject): clip for clip in clips}  # A point may grow into another's span.
    listing.clips = named_apart(list(unique.values()))
    return listing


def _is_point(clip: Clip) -> bool:
    return clip.start is not None and clip.start == clip.end


def _as_span(clip: Clip, video_name: str) -> Clip:
    start, end = clip.start, clip.end
    if start is not None and _is_point(clip):
        start, end = round(max(start - POINT_SECONDS / 2, 0.0), 9), round(start + POINT_SECONDS / 2, 9)
    return dataclasses.replace(clip, name=video_name + span_suffix(start, end), start=start, end=end)
