"""Write a timeline as JSON, CSV, WebVTT, a plot, an annotated video, or for ELAN or BORIS."""

import dataclasses
import functools
import html
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.files import write_csv, write_json, write_text
from harrec.core.outputs import Outputs
from harrec.core.progress import track
from harrec.data.formats.writing import write_boris, write_eaf
from harrec.data.listing import short_names
from harrec.data.probing import content_digest
from harrec.inference.timeline import Segment, Timeline
from harrec.reporting import drawing
from harrec.reporting.ethogram import Ethogram
from harrec.video.writer import write_video

KIND = "a timeline"
COLUMNS = ("start", "end", "label", "confidence", "unknown", "unknown_reason")


@dataclasses.dataclass(frozen=True)
class TimelineFiles:
    """Where one video's timeline goes. Each path's suffix chooses its format."""

    outputs: Outputs
    paths: list[Path]

    @classmethod
    def at(cls, output: Path, video: Path, stem: str, annotate: bool, cache: Cache) -> "TimelineFiles":
        """`output` is one file, or a folder for every format. It is an error if anything is in the way."""
        if output.suffix:
            files = cls(Outputs(KIND, [video]), [output])
        else:
            marks = str(video.resolve()), content_digest(video, cache)
            suffixes = [suffix for suffix in SUFFIXES if annotate or suffix != ".mp4"]
            files = cls(Outputs(KIND, [video], marks), [output / f"{stem}.timeline{suffix}" for suffix in suffixes])
        files.outputs.require(*files.paths)
        return files

    def write(self, timeline: Timeline) -> None:
        folder = self.paths[0].parent
        writers: dict[str, Callable[[Timeline, Path], None]] = WRITERS | {
            ".eaf": functools.partial(_eaf, folder=folder)
        }
        with self.outputs.folder(folder) as drafts:
            for path in self.paths:
                writers[path.suffix.lower()](timeline, drafts / path.name)


def file_stems(videos: Sequence[Path]) -> dict[Path, str]:
    """What each video's files are named after: its stem or, where that is shared, its whole short name."""
    counts = Counter(video.stem.casefold() for video in set(videos))
    names = short_names(videos)
    return {
        video: video.stem if counts[video.stem.casefold()] == 1 else names[video].replace("/", "_") for video in videos
    }


def ethogram_of(timeline: Timeline, name: str) -> Ethogram:
    found = [(segment.label, segment.start, segment.end) for segment in _actions(timeline)]
    return Ethogram(name, timeline.segments[0].start, max(segment.end for segment in timeline.segments), found)


def _actions(timeline: Timeline) -> list[Segment]:
    return [segment for segment in timeline.segments if not segment.unknown]


def _eaf(timeline: Timeline, path: Path, folder: Path) -> None:
    assert timeline.path
    write_eaf(path, timeline.path, _actions(timeline), folder)


def _boris(timeline: Timeline, path: Path) -> None:
    assert timeline.path
    video = timeline.video
    write_boris(
        path, timeline.path, video.origin + video.duration, len(video.times) / video.duration, _actions(timeline)
    )


def _json(timeline: Timeline, path: Path) -> None:
    windows = [
        {
            "start": start,
            "end": end,
            "label": found.label,
            "unknown": found.unknown,
            "unknown_reason": found.unknown_reason,
            "probabilities": found.probabilities,
        }
        for start, end, found in timeline.windows
    ]
    segments = [{name: getattr(segment, name) for name in COLUMNS} for segment in timeline.segments]
    video = str(timeline.path.absolute()) if timeline.path else None
    write_json(path, {"video": video, "segments": segments, "windows": windows})


def _csv(timeline: Timeline, path: Path) -> None:
    write_csv(path, COLUMNS, ([getattr(segment, name) for name in COLUMNS] for segment in timeline.segments))


def _vtt(timeline: Timeline, path: Path) -> None:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    cues = (f"{clock(s.start)} --> {clock(s.end)}\n{html.escape(_words(s), quote=False)}\n" for s in timeline.segments)
    write_text(path, "\n".join(["WEBVTT\n", *cues]))


def _plot(timeline: Timeline, path: Path) -> None:
    rows = sorted({(span.unknown, span.label) for span in timeline.segments})
    with drawing.figure(10, 1 + 0.32 * len(rows), path) as page:
        axis = page.subplots()
        for number, row in enumerate(rows):
            bars = [(s.start, s.end - s.start) for s in timeline.segments if (s.unknown, s.label) == row]
            axis.broken_barh(bars, (number - 0.35, 0.7), color=drawing.GREY if row[0] else drawing.BLUE)
        axis.set_yticks(range(len(rows)), [drawing.short(label) for _, label in rows])
        axis.set(
            xlabel="seconds", xlim=(0, max(segment.end for segment in timeline.segments)), ylim=(len(rows) - 0.5, -0.5)
        )


def _video(timeline: Timeline, path: Path) -> None:
    video, times = timeline.video, timeline.video.origin + timeline.video.times
    words: list[list[str]] = [[] for _ in times]
    for segment in timeline.segments:
        for frame in range(*np.searchsorted(times + 1e-3, [segment.start, segment.end])):
            words[frame].append(_words(segment))
    pictures = track(video.frames(range(len(times)), square_pixels=True), "Annotating", len(times))
    captioned = (drawing.caption(picture, ", ".join(own)) for picture, own in zip(pictures, words, strict=True))
    write_video(path, zip(times, captioned, strict=True), len(times) / video.duration)


def _words(span: Segment) -> str:
    words = " ".join(span.in_words().split())
    return words if span.unknown else f"{words} ({span.confidence:.0%})"


WRITERS: dict[str, Callable[[Timeline, Path], None]] = {
    ".json": _json,
    ".csv": _csv,
    ".vtt": _vtt,
    ".png": _plot,
    ".xlsx": _boris,
    ".mp4": _video,
}
SUFFIXES = (".eaf", *WRITERS)
