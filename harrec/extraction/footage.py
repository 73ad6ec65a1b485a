"""A span of video, with what the store needs to know it again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.files import digest
from harrec.data import fingerprints
from harrec.data.clips import Clip
from harrec.data.probing import content_digest, load_recording
from harrec.data.tracks import Track
from harrec.extraction.reading import Reading, key_for
from harrec.perception.steady_window import steady_windows
from harrec.video.picture import Picture
from harrec.video.reader import ArrayVideo, FileVideo, Video
from harrec.video.recording import ROUNDING
from harrec.video.view import Excerpt, View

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

    @property
    def track(self) -> Track | None:
        """Whom it follows, or None for the whole picture."""
        return None


@dataclass(frozen=True, eq=False, kw_only=True)
class Person(Footage):
    """The view of one subject, for as long as they are tracked. To the store it is a recording of its own."""

    scene: Footage
    followed: Track

    @classmethod
    def seen_in(cls, scene: Footage, track: Track) -> "Person":
        """It holds those of the scene's frames that lie in the track's time."""
        excerpt = _excerpt(scene.video, track.start, track.end)
        windows = steady_windows(track, excerpt.origin + excerpt.times, excerpt.stretch)
        first = scene.first_frame + excerpt.numbers.start
        content = scene.content and digest(key_for(scene.content, ["view", first], windows.round(3)))
        return cls(View(excerpt, windows), content, scene=scene, followed=track)

    @property
    def path(self) -> Path | None:
        return self.scene.path

    @property
    def track(self) -> Track:
        return self.followed

    def during(self, span: Video) -> Footage:
        """The part of the view that shows this span of its recording."""
        excerpt = _excerpt(self.video, span.origin, span.origin + span.duration)
        return Footage(excerpt, self.content, excerpt.numbers.start)


def _excerpt(video: Video, start: float, end: float) -> Excerpt:
    """The frames that begin in `[start, end)` on the player's clock, and at least one."""
    first, stop = np.searchsorted(video.origin + video.times, [start - ROUNDING, end - ROUNDING]).tolist()
    first = min(first, len(video.times) - 1)
    return Excerpt(video, range(first, max(stop, first + 1)))


@dataclass(frozen=True, eq=False)
class ClipsOfFile:
    """Clips of one recording, or of one person in it, which are read in one go."""

    footage: Footage
    spans: dict[int, Footage]  # By each clip's position in the list that it came from.

    @property
    def whole(self) -> Video:
        return self.footage.video


def file_by_file(clips: Sequence[Clip], cache: Cache) -> Iterator[ClipsOfFile]:
    """Gathers indexed clips by their file and their track."""
    by_view = defaultdict(list)
    for position, clip in enumerate(clips):
        by_view[clip.path, clip.track].append(position)
    for (path, track), positions in by_view.items():
        content, recording = content_digest(path, cache), load_recording(path, cache)
        if content != clips[positions[0]].recording:
            raise VideoError(f"{path} changed during the run. Start again with --overwrite.")
        whole = Footage(FileVideo(recording), content)
        videos = {position: FileVideo(recording, clips[position].start, clips[position].end) for position in positions}
        if track is None:
            spans = {position: Footage(video, content, video.first_frame) for position, video in videos.items()}
        else:
            whole = Person.seen_in(whole, track)
            spans = {position: whole.during(video) for position, video in videos.items()}
        yield ClipsOfFile(whole, spans)


def fingerprint_reading(footage: Footage) -> Reading:
    """It takes every frame, so it also proves that the footage decodes."""
    times = footage.video.times
    frames = footage.first_frame + np.arange(len(times))

    def make(cells: Iterable[np.ndarray]) -> np.ndarray:
        return fingerprints.fingerprint(zip(times.tolist(), cells, strict=True))

    return Reading(frames, _fingerprint_cells, make, "fingerprints", key_for(footage.content, None, frames))


def _fingerprint_cells(picture: Picture) -> np.ndarray:
    return fingerprints.cells_of(picture.rgb(FINGERPRINT_SIZE))
