"""What --subjects=people adds to the check: each annotation is given the track of its subject."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harrec.core.errors import VideoError
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data import subjects
from harrec.data.clips import Clip
from harrec.data.listing import Listing, named_apart, some
from harrec.data.probing import content_digest, load_recording
from harrec.extraction.footage import Footage
from harrec.video.reader import FileVideo

if TYPE_CHECKING:
    from harrec.extraction.people import PeopleFinder

CONTEXT_SECONDS = 10.0  # Of a recording that is annotated in part, so much is searched round each annotation.


def follow(finder: "PeopleFinder", settings: Settings, listing: Listing) -> None:
    """Changes the listing's clips, and leaves out those whose subject is not found."""
    places = defaultdict(list)
    for place, clip in enumerate(listing.clips):
        places[clip.path].append(place)
    found: dict[int, list[Clip]] = {}
    for path, own in track(places.items(), "Finding people", len(places)):
        try:
            found |= _follow_in_file(finder, settings, listing, path, own)
        except VideoError as error:
            listing.damaged[path] = error
    lost = [listing.clips[place] for place, parts in sorted(found.items()) if not parts]
    # A clip of the background class may well show nobody.
    listing.not_found = [clip for clip in lost if clip.label != settings.background_class]
    if lost:
        names = some([clip.name for clip in lost])
        listing.notes.append(f"No {settings.subject_class} was found for these, so they are left out: {names}.")
    listing.clips = named_apart([part for place, clip in enumerate(listing.clips) for part in found.get(place, [clip])])


def _follow_in_file(
    finder: "PeopleFinder", settings: Settings, listing: Listing, path: Path, places: Sequence[int]
) -> dict[int, list[Clip]]:
    """A clip that lies outside the video is passed over, and the check names it."""
    recording, content = load_recording(path, finder.cache), content_digest(path, finder.cache)
    clips = {place: listing.clips[place] for place in places}
    spans = {
        place: (max(clip.start or 0, float(recording.times[0])), min(clip.end or recording.end, recording.end))
        for place, clip in clips.items()
        if recording.frames_between(clip.start, clip.end)
    }
    is_throughout = listing.is_timelines and (settings.annotated == "throughout" or path in listing.throughout)
    if is_throughout or any(clip.subject for clip in clips.values()):  # People are numbered from the video's start.
        searched = [(0.0, recording.end)]
    else:
        searched = _joined(list(spans.values()), CONTEXT_SECONDS if listing.is_timelines else 0)
    found = {}
    for start, end in searched:
        video = FileVideo(recording, start, end)
        tracks = finder.tracks(Footage(video, content, video.first_frame))
        for place in (place for place, span in spans.items() if start <= span[0] < end):
            found[place] = subjects.assign(
                clips[place], spans[place], tracks, settings.subject_class, listing.is_timelines
            )
    return found


def _joined(spans: Sequence[tuple[float, float]], margin: float) -> list[tuple[float, float]]:
    """Widens the spans, and joins those that then overlap."""
    joined: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if joined and start - margin < joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end + margin)
        else:
            joined.append((max(start - margin, 0), end + margin))
    return joined
