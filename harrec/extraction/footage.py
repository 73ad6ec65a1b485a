"""A span of video, with what the store needs to know it again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.data import fingerprints
from harrec.data.clips import Clip
from harrec.data.probing import content_digest, load_recording
from harrec.extraction.reading import Reading, key_for
from harrec.video.picture import Picture
from harrec.video.reader import ArrayVideo, FileVideo, Video

Source = str | os.PathLike[str] | np.ndarray | Sequence[np.ndarray] | Video

FINGERPRINT_SIZE = (64, 64)  # Frames are decoded to this for their fingerprints.


@dataclass(frozen=True, eq=False)
class Footage:
    video: Video  # The span. Its frames are numbered from 0.
    content: str | None = None  # The hash of its recording. Frames that were given directly have none.
    first_frame: int = 0  # The number in the recording of the span's first frame.

    @classmethod
    def of(cls, source: "Source | Footage", cache: Cache, fps: float = 25.0) -> "Footage":
        """All of a video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]` at `fps`."""
        if isinstance(source, Footage):
            return source
        if isinstance(source, Video):
            return cls(source)
        if isinstance(source, str | os.PathLike):
            return cls(FileVideo(load_recording(Path(source), cache)), content_digest(Path(source), cache))
        return cls(ArrayVideo(source, fps))

    @property
    def path(self) -> Path | None:
        return self.video.path if isinstance(self.video, FileVideo) else None


@dataclass(frozen=True, eq=False)
class ClipsOfFile:
    """Clips of one recording, which are read in one go."""

    whole: Video
    spans: dict[int, Footage]  # By each clip's position in the list that it came from.


def file_by_file(clips: Sequence[Clip], cache: Cache) -> Iterator[ClipsOfFile]:
    """Gathers indexed clips by their file."""
    by_path = defaultdict(list)
    for position, clip in enumerate(clips):
        by_path[clip.path].append(position)
    for path, positions in by_path.items():
        content, recording = content_digest(path, cache), load_recording(path, cache)
        if content != clips[positions[0]].recording:
            raise VideoError(f"{path} changed during the run. Start again with --overwrite.")
        videos = {position: FileVideo(recording, clips[position].start, clips[position].end) for position in positions}
        spans = {position: Footage(video, content, video.first_frame) for position, video in videos.items()}
        yield ClipsOfFile(FileVideo(recording), spans)


def fingerprint_reading(footage: Footage) -> Reading:
    """It takes every frame, so it also proves that the footage decodes."""
    times = footage.video.times
    frames = footage.first_frame + np.arange(len(times))

    def make(cells: Iterable[np.ndarray]) -> np.ndarray:
        return fingerprints.fingerprint(zip(times.tolist(), cells, strict=True))

    return Reading(frames, _fingerprint_cells, make, "fingerprints", key_for(footage.content, None, frames))


def _fingerprint_cells(picture: Picture) -> np.ndarray:
    return fingerprints.cells_of(picture.rgb(FINGERPRINT_SIZE))
