"""Write a timeline as JSON, CSV, WebVTT, a plot, an annotated video, or for ELAN or BORIS."""

import dataclasses
import functools
import html
import json
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harrec.core.cache import Cache
from harrec.core.files import atomic, write_csv, write_json, write_text
from harrec.core.outputs import Outputs
from harrec.core.progress import track
from harrec.data.formats.writing import write_boris, write_eaf
from harrec.data.listing import short_names
from harrec.data.probing import content_digest
from harrec.inference.timeline import Segment, Timeline
from harrec.reporting import drawing
from harrec.reporting.ethogram import Ethogram
from harrec.video.images import natural_order
from harrec.video.writer import write_video

KIND = "a timeline"
COLUMNS = ("start", "end", "label", "confidence", "unknown", "unknown_reason")
MOST_ROWS = 60  # Of a plot.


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
    end, subject = max(segment.end for segment in timeline.segments), timeline.track.subject if timeline.track else None
    return Ethogram(name, timeline.segments[0].start, end, found, subject=subject)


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
    windows = [window for each in timeline.people or [timeline] for window in _windows(each)]
    segments = [{name: getattr(segment, name) for name in _columns(timeline)} for segment in timeline.segments]
    video = str(timeline.path.absolute()) if timeline.path else None
    content = {"video": video, "segments": segments, "windows": windows}
    if timeline.people is None:
        write_json(path, content)
        return
    # Hours of boxes would not fit in memory as one text, so they are written a row at a time.
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False).removesuffix("\n}"))
        file.write(',\n "tracks": [')
        for number, person in enumerate(timeline.people):
            file.write("," if number else "")
            file.writelines(_track_as_json(person))
        file.write("\n ]\n}\n")


def _track_as_json(person: Timeline) -> Iterator[str]:
    """A row for each frame in which the person is seen."""
    assert person.track
    times = person.video.origin + person.video.times
    yield f'\n  {{"subject": {json.dumps(person.track.subject)}, "boxes": ['
    for number, row in enumerate(np.column_stack([times.round(3), person.track.at(times).round(1)])):
        yield f"{',' if number else ''}\n   {json.dumps(row.tolist())}"
    yield "\n  ]}"


def _columns(timeline: Timeline) -> tuple[str, ...]:
    return COLUMNS if timeline.people is None else (*COLUMNS, "subject")


def _windows(timeline: Timeline) -> list[dict[str, Any]]:
    subject = {"subject": timeline.track.subject} if timeline.track else {}
    return [
        {
            "start": start,
            "end": end,
            "label": found.label,
            "unknown": found.unknown,
            "unknown_reason": found.unknown_reason,
            "probabilities": found.probabilities,
            **subject,
        }
        for start, end, found in timeline.windows
    ]


def _csv(timeline: Timeline, path: Path) -> None:
    columns = _columns(timeline)
    write_csv(path, columns, ([getattr(segment, name) for name in columns] for segment in timeline.segments))


def _vtt(timeline: Timeline, path: Path) -> None:
    def clock(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    cues = (f"{clock(s.start)} --> {clock(s.end)}\n{html.escape(_words(s), quote=False)}\n" for s in timeline.segments)
    write_text(path, "\n".join(["WEBVTT\n", *cues]))


def _plot(timeline: Timeline, path: Path) -> None:
    """A row for each label, or for each label of each person unless there are too many for that."""
    rows = _rows_of(timeline.segments, by_subject=True)
    if len(rows) > MOST_ROWS:
        rows = _rows_of(timeline.segments, by_subject=False)
    with drawing.figure(10, 1 + 0.32 * len(rows), path) as page:
        axis = page.subplots()
        for number, row in enumerate(rows.values()):
            bars = [(s.start, s.end - s.start) for s in row]
            axis.broken_barh(bars, (number - 0.35, 0.7), color=drawing.GREY if row[0].unknown else drawing.BLUE)
        axis.set_yticks(range(len(rows)), [drawing.short(name) for _, name in rows])
        axis.set(
            xlabel="seconds", xlim=(0, max(segment.end for segment in timeline.segments)), ylim=(len(rows) - 0.5, -0.5)
        )


def _rows_of(segments: Sequence[Segment], by_subject: bool) -> dict[tuple[bool, str], list[Segment]]:
    """The segments by whether they are unknown, and by the name of their row."""
    rows = defaultdict(list)
    for each in sorted(segments, key=lambda s: (natural_order((by_subject and s.subject) or ""), s.unknown, s.label)):
        rows[each.unknown, f"{each.subject}: {each.label}" if by_subject and each.subject else each.label].append(each)
    return rows


def _video(timeline: Timeline, path: Path) -> None:
    video, times = timeline.video, timeline.video.origin + timeline.video.times
    pictures = track(video.frames(range(len(times)), square_pixels=True), "Annotating", len(times))
    write_video(path, _annotated(timeline, zip(times, pictures, strict=True)), len(times) / video.duration)


def _annotated(timeline: Timeline, frames: Iterable[tuple[float, np.ndarray]]) -> Iterator[tuple[float, np.ndarray]]:
    """Each person gets a box with their label. What is said of the whole picture goes in its corner."""
    tracks = (person.track for person in timeline.people or () if person.track)
    people = {each.subject: (number, each) for number, each in enumerate(tracks)}
    coming, shown, stretch = deque(timeline.segments), list[Segment](), timeline.video.stretch
    for time, picture in frames:
        while coming and coming[0].start <= time + 1e-3:
            shown.append(coming.popleft())
        shown, picture = [segment for segment in shown if time + 1e-3 < segment.end], picture.copy()
        for subject in dict.fromkeys(segment.subject for segment in shown):
            words = ", ".join(_words(segment) for segment in shown if segment.subject == subject)
            if subject is None:
                picture = drawing.caption(picture, words)
            else:
                number, own = people[subject]
                drawing.outline(picture, own.at(time) * [stretch, 1, stretch, 1], words, number)
        yield time, picture


def _words(span: Segment) -> str:
    words = " ".join(span.in_words().split())
    if span.subject:
        words = f"{span.subject}: {words}"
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
