"""Write a timeline as JSON, CSV, WebVTT, a plot or an annotated video."""

import dataclasses
import html
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.files import write_csv, write_json, write_text
from harrec.core.outputs import Outputs
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data.probing import content_digest
from harrec.inference.timeline import Segment, Timeline
from harrec.reporting import drawing
from harrec.video.writer import write_video

KIND = "a timeline"
COLUMNS = ("start", "end", "label", "confidence", "unknown", "unknown_reason")


@dataclasses.dataclass(frozen=True)
class TimelineFiles:
    """Where one video's timeline goes. Each path's suffix chooses its format."""

    outputs: Outputs
    paths: list[Path]

    @classmethod
    def at(cls, output: Path, video: Path, annotate: bool, settings: Settings) -> "TimelineFiles":
        """`output` is one file, or a folder for every format. It is an error if anything is in the way."""
        if output.suffix:
            files = cls(Outputs(KIND, [video]), [output])
        else:
            marks = str(video.resolve()), content_digest(video, Cache(settings))
            suffixes = [suffix for suffix in WRITERS if annotate or suffix != ".mp4"]
            files = cls(Outputs(KIND, [video], marks), [output / f"{video.stem}.timeline{s}" for s in suffixes])
        files.outputs.require(*files.paths)
        return files

    def write(self, timeline: Timeline) -> None:
        with self.outputs.folder(self.paths[0].parent) as drafts:
            for path in self.paths:
                WRITERS[path.suffix.lower()](timeline, drafts / path.name)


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
        axis.set(xlabel="seconds", xlim=(0, timeline.segments[-1].end), ylim=(len(rows) - 0.5, -0.5))


def _video(timeline: Timeline, path: Path) -> None:
    video, times = timeline.video, timeline.video.origin + timeline.video.times
    spans = np.maximum(np.searchsorted([span.start for span in timeline.segments], times, "right") - 1, 0)
    pictures = track(video.frames(range(len(spans)), square_pixels=True), "Annotating", len(spans))
    captioned = (
        drawing.caption(picture, _words(timeline.segments[i])) for picture, i in zip(pictures, spans, strict=True)
    )
    write_video(path, zip(times, captioned, strict=True), len(spans) / video.duration)


def _words(span: Segment) -> str:
    words = " ".join(span.in_words().split())
    return words if span.unknown else f"{words} ({span.confidence:.0%})"


WRITERS: dict[str, Callable[[Timeline, Path], None]] = {
    ".json": _json,
    ".csv": _csv,
    ".vtt": _vtt,
    ".png": _plot,
    ".mp4": _video,
}
