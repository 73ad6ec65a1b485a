"""Hash and decode every clip once, to learn what it is or why it cannot be used."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harrec.cache import Cache
from harrec.console import track
from harrec.datasets.clips import Clip
from harrec.errors import VideoError
from harrec.files import digest, file_digest
from harrec.parallel import ordered_map
from harrec.video.images import numbered_images
from harrec.video.reader import FileVideo


def probe_all(clips: Sequence[Clip], cache: Cache) -> tuple[list[Clip], list[tuple[str, str]]]:
    """Returns the readable clips with their facts filled in, and the others' names and reasons."""
    digests: dict[Path, str] = {}  # Segments of one recording share its hash.

    def probe(clip: Clip) -> Clip | tuple[str, str]:
        try:
            if clip.path not in digests:
                digests[clip.path] = content_digest(clip.path, cache)
            whole = clip.start is None and clip.end is None
            content = digests[clip.path] + ("" if whole else f"#{clip.start}-{clip.end}")
            seconds, *counts = cache.get("facts", content, lambda: _measure(clip)).tolist()
        except VideoError as error:
            return clip.name, str(error).removeprefix(f"{clip.path}: ")
        frames, height, width = map(int, counts)
        return dataclasses.replace(clip, digest=content, seconds=seconds, frames=frames, height=height, width=width)

    results = list(track(ordered_map(probe, clips), "Checking clips", len(clips)))
    return [r for r in results if isinstance(r, Clip)], [r for r in results if not isinstance(r, Clip)]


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


def _measure(clip: Clip) -> np.ndarray:
    video = FileVideo(clip.path, clip.start, clip.end)
    return np.array([video.duration, len(video.times), video.height, video.width])
