"""Learn what each clip is, or why it cannot be used: first from its file's index, and then by decoding it once."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from harrec.cache import Cache
from harrec.console import track
from harrec.datasets.clips import Clip
from harrec.datasets.fingerprints import Fingerprinter, pack, unpack
from harrec.datasets.listing import Listing, some
from harrec.errors import VideoError
from harrec.files import digest, file_digest
from harrec.parallel import ordered_map
from harrec.video.images import numbered_images
from harrec.video.reader import FileVideo
from harrec.video.recording import Recording, open_recording

# An end may be late by these seconds, or this share of the video. A later one suggests other units or another file.
LATE_SECONDS, LATE_SHARE = 2.0, 0.02
RECORDINGS_IN_MEMORY = 8
FRAME_SIZE = (64, 64)  # Frames are decoded to this for their fingerprints.

T = TypeVar("T")
# Given indexed clips, returns for each its fingerprint, or why it does not decode.
FingerprintSource = Callable[[Sequence[Clip]], Sequence[np.ndarray | VideoError]]


def content_digest(path: Path, cache: Cache) -> str:
    """The hash of a file or of a folder's images. It is remembered until one of them is touched."""
    try:
        files = numbered_images(path) if path.is_dir() else [path]
        if not all(file.is_file() for file in files):
            raise VideoError(f"{path}: there is no such file. Check the path.")
        marks = [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in (file.stat() for file in files)]
        return str(
            cache.get("hashes", [str(path.resolve()), marks], lambda: np.array(digest(*map(file_digest, files))))
        )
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

    def index_file(clips: list[Clip]) -> Sequence[Clip | VideoError]:
        path = clips[0].path
        try:
            content = content_digest(path, cache)
            recording = _load_recording(path, content, cache)
        except VideoError as error:
            return [error] * len(clips)
        return [_indexed(clip, recording, content, path in listing.cut_short) for clip in clips]

    outcomes = _file_by_file(index_file, listing.clips, "Indexing files")
    pairs = zip(listing.clips, outcomes, strict=True)
    if late := [clip.name for clip, outcome in pairs if isinstance(outcome, Clip) and outcome.end != clip.end]:
        listing.notes.append(f"Each of these ends after its video does, and is cut to the video's end: {some(late)}.")
    return outcomes


def _indexed(clip: Clip, recording: Recording, content: str, cut_short: bool) -> Clip | VideoError:
    try:
        video = FileVideo(recording, clip.start, clip.end)
    except VideoError as error:
        return error
    end = clip.end
    if end is not None and end > recording.end + 1 / recording.fps:  # Less than a frame is only rounding.
        if end > recording.end + max(LATE_SECONDS, LATE_SHARE * recording.end) and not cut_short:
            return VideoError(
                f"{clip.path}: it ends at {recording.end:.1f} s, long before {end:g} s. Check that the times are in "
                "seconds, and belong to this file."
            )
        end = recording.end
    if clip.start is not None or clip.end is not None:
        content += f"#{clip.start}-{clip.end}"
    return dataclasses.replace(
        clip,
        end=end,
        digest=content,
        seconds=video.duration,
        frames=len(video.times),
        height=video.height,
        width=video.width,
    )


def with_fingerprints(outcomes: Sequence[Clip | VideoError], source: FingerprintSource) -> list[Clip | VideoError]:
    """Fills in the fingerprint of each indexed clip, or puts the error that decoding met in the clip's place."""
    clips = {place: clip for place, clip in enumerate(outcomes) if isinstance(clip, Clip)}
    results = list(outcomes)
    for (place, clip), found in zip(clips.items(), source(list(clips.values())), strict=True):
        results[place] = found if isinstance(found, VideoError) else dataclasses.replace(clip, fingerprint=found)
    return results


def decode_fingerprints(clips: Sequence[Clip], cache: Cache) -> list[np.ndarray | VideoError]:
    """Gives each indexed clip's fingerprint, or why it does not decode. A file is read once, for all its clips."""

    def of_file(clips: list[Clip]) -> Sequence[np.ndarray | VideoError]:
        def decode() -> dict[str, np.ndarray]:
            return pack(_decode(_load_recording(clips[0].path, clips[0].recording, cache), clips))

        try:
            return unpack(cache.get("fingerprints", [clip.digest for clip in clips], decode))
        except VideoError as error:
            if len(clips) == 1:
                return [error]
        half = len(clips) // 2  # Damage in one place must not cost the clips elsewhere in the file.
        return [*of_file(clips[:half]), *of_file(clips[half:])]

    return _file_by_file(of_file, clips, "Checking files")


def _decode(recording: Recording, clips: list[Clip]) -> list[np.ndarray]:
    fingerprinters = [Fingerprinter() for _ in clips]
    wanted, starting = np.zeros(len(recording.times), bool), defaultdict(list)
    for clip, fingerprinter in zip(clips, fingerprinters, strict=True):
        span = recording.frames_between(clip.start, clip.end)
        wanted[span.start : span.stop] = True
        starting[span.start].append((span, fingerprinter))
    numbers = np.flatnonzero(wanted).tolist()
    running: list[tuple[range, Fingerprinter]] = []
    for number, frame in zip(numbers, FileVideo(recording).frames(numbers, size=FRAME_SIZE), strict=True):
        running = [(span, each) for span, each in running if number in span] + starting.get(number, [])
        for _, fingerprinter in running:
            fingerprinter.add(float(recording.times[number]), frame)
    return [fingerprinter.result() for fingerprinter in fingerprinters]


def _file_by_file(function: Callable[[list[Clip]], Sequence[T]], clips: Sequence[Clip], description: str) -> list[T]:
    """Calls `function` with each file's clips, earliest first, and returns its results in the order of `clips`."""
    files = defaultdict(list)
    for place, clip in sorted(enumerate(clips), key=lambda pair: pair[1].start or 0):
        files[clip.path].append(place)
    answers = ordered_map(function, ([clips[place] for place in places] for places in files.values()))
    results: dict[int, T] = {}
    for places, answer in zip(files.values(), track(answers, description, len(files)), strict=True):
        results.update(zip(places, answer, strict=True))
    return [results[place] for place in range(len(clips))]
