"""Learn what each clip is, or why it cannot be used, from its file's index."""

import dataclasses
import functools
from collections import defaultdict
from pathlib import Path

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.files import digest, file_digest
from harrec.core.parallel import ordered_map
from harrec.core.progress import track
from harrec.data.clips import Clip
from harrec.data.listing import Listing, some
from harrec.video.images import numbered_images
from harrec.video.reader import FileVideo
from harrec.video.recording import Recording, open_recording

# An end may be late by these seconds, or this share of the video. A later one suggests other units or another file.
LATE_SECONDS, LATE_SHARE = 2.0, 0.02
RECORDINGS_IN_MEMORY = 8


def content_digest(path: Path, cache: Cache) -> str:
    """The hash of a file or of a folder's images. It is remembered until one of them is touched."""
    try:
        files = numbered_images(path) if path.is_dir() else [path]
        if not all(file.is_file() for file in files):
            raise VideoError(f"{path}: there is no such file. Check the path.")
        marks = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in (file.stat() for file in files)]
        return cache.get_text("hashes", [str(path.resolve()), marks], lambda: digest(*map(file_digest, files)))
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}. Check its permissions.") from error


def load_recording(path: Path, cache: Cache) -> Recording:
    """`open_recording`, done once for each content. Raises `VideoError` if `path` is no whole video."""
    return _load_recording(path, content_digest(path, cache), cache)


@functools.lru_cache(RECORDINGS_IN_MEMORY)
def _load_recording(path: Path, content: str, cache: Cache) -> Recording:
    return Recording.from_arrays(path, cache.get("indexes", content, lambda: open_recording(path).to_arrays()))


def index_clips(listing: Listing, cache: Cache) -> list[Clip | VideoError]:
    """Gives each listed clip with its hash, length and size filled in, or why it has none. It decodes no clip."""

    places = defaultdict(list)
    for place, clip in enumerate(listing.clips):
        places[clip.path].append(place)

    def index_file(path: Path) -> dict[int, Clip | VideoError]:
        if path in listing.damaged:
            return dict.fromkeys(places[path], listing.damaged[path])
        try:
            content = content_digest(path, cache)
            recording = _load_recording(path, content, cache)
        except VideoError as error:
            return dict.fromkeys(places[path], error)
        return {i: _indexed(listing.clips[i], recording, content, listing) for i in places[path]}

    found: dict[int, Clip | VideoError] = {}
    for of_file in track(ordered_map(index_file, places), "Indexing files", len(places)):
        found |= of_file
    outcomes = [found[place] for place in range(len(listing.clips))]
    pairs = zip(listing.clips, outcomes, strict=True)
    if late := [clip.name for clip, outcome in pairs if isinstance(outcome, Clip) and outcome.end != clip.end]:
        listing.notes.append(f"Each of these ends after its video does, and is cut to the video's end: {some(late)}.")
    return outcomes


def _indexed(clip: Clip, recording: Recording, content: str, listing: Listing) -> Clip | VideoError:
    try:
        video = FileVideo(recording, clip.start, clip.end)
    except VideoError as error:
        return error
    end = clip.end
    if end is not None and end > recording.end + 1 / recording.fps:  # Less than a frame is only rounding.
        if end > recording.end + max(LATE_SECONDS, LATE_SHARE * recording.end) and clip.path not in listing.cut_short:
            return VideoError(
                f"{clip.path}: it ends at {recording.end:.1f} s, long before {end:g} s. Check that the times are in "
                "seconds, and belong to this file."
            )
        end = recording.end
    if clip.start is not None or clip.end is not None:
        content += f"#{clip.start}-{clip.end}"
    if listing.by_subject and clip.subject:
        content += f"#{clip.subject}"
    return dataclasses.replace(
        clip,
        end=end,
        digest=content,
        seconds=video.duration,
        frames=len(video.times),
        height=video.height,
        width=video.width,
    )
