"""From a manifest's rows to clips. It is a table with a path and a label in each row, or a list of `path label`."""

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import numpy as np

from harrec.core.errors import HarrecError, VideoError, suggest
from harrec.data.cells import WORKBOOK_SUFFIXES, Row, csv_rows, read_lines, tidy, workbook_rows
from harrec.data.clips import Clip
from harrec.data.folders import SPLITS
from harrec.data.formats.values import unescaped
from harrec.data.listing import Listing, named_apart, span_suffix
from harrec.data.spans import Reading, find_span, read_times
from harrec.data.time_columns import Role, TimeColumn, find_time_columns, is_misspelling
from harrec.data.times import Frames
from harrec.data.tracks import Track
from harrec.video.container import VIDEO_SUFFIXES
from harrec.video.recording import Recording, open_recording
from harrec.video.tiff import TIFF_SUFFIXES

FIELDS = {
    **dict.fromkeys(("path", "file", "filename", "filepath", "video", "videopath", "clip"), "path"),
    **dict.fromkeys(("label", "class", "action"), "label"),
    "group": "group",
    "split": "split",
    "track": "track",
    "origin": "origin",
    "box": "box",
}
PIXELS = re.compile(r"-?\d+(?:\.\d+)?")
RATE_NAMES = ("fps", "framerate")
SAME_RATE_WITHIN = 0.02  # As a share. It lets 29.97 be written as 30, but tells 24 from 25.
SUFFIXES = sorted({*VIDEO_SUFFIXES, *TIFF_SUFFIXES})
VIDEO_AND_LABEL = re.compile(rf"(.+(?:{'|'.join(map(re.escape, SUFFIXES))})[\"']?)\s+(\S.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """Where in a row each thing lies. Without a header, a row is a path and a label."""

    count: int = 2
    fields: dict[str, int] = field(default_factory=lambda: {"path": 0, "label": 1})
    times: Sequence[TimeColumn] = ()

    def cell(self, cells: Sequence[str], name: str) -> str:
        return cells[self.fields[name]] if name in self.fields else ""


def read_manifest(
    path: Path, data_dir: Path | None, open_recording: Callable[[Path], Recording] = open_recording
) -> Listing:
    """Lists the clips of a CSV, Excel or list file, with `start` and `end` in seconds on the player's clock.

    Paths start from `data_dir`, or else from the manifest's folder. `open_recording` is called at most once a video,
    and only to place frames and timecodes, or to tell whether a duration is that of the whole video.

    Bad rows become the listing's `problems`. A file or a header that cannot be understood raises `HarrecError`.
    """
    listing, videos = Listing(), _Videos(data_dir or path.parent, open_recording)
    first_of_span, seen = dict[str, Clip](), set[Clip]()
    columns, rows = _read_table(path, listing)
    for row in rows:
        try:
            clip = _clip(row.cells, columns, videos)
            if clip in seen:
                listing.notes.append(f"{path}, line {row.line} repeats an earlier row, and counts once.")
            elif _may_share_span(clip, first_of_span.setdefault(clip.name, clip)):
                listing.clips.append(clip)
                seen.add(clip)
            else:
                raise ValueError(f"{clip.name} is listed earlier with another label, group or split. Keep one")
        except ValueError as error:
            listing.problems.append(f"{path}, line {row.line}: {error}.")
    if {column.role for column in columns.times} == {Role.START}:
        counts = Counter(clip.path for clip in listing.clips)
        listing.problems += [
            f"{path}: the column {columns.times[0].name} marks {count} moments in {video.name}, and each clip would "
            "run on to the video's end. Add a column end or duration."
            for video, count in counts.items()
            if count > 1
        ]
    listing.clips = named_apart(listing.clips)
    return listing


def _may_share_span(clip: Clip, first: Clip) -> bool:
    """Two actions may fill the same seconds of a recording, but a whole file has one label for each subject."""
    may_differ = clip.start is not None or clip.end is not None or clip.subject != first.subject
    return clip is first or (may_differ and (clip.group, clip.split) == (first.group, first.split))


class _Videos:
    """Finds and opens each video once, however many rows name it."""

    def __init__(self, base: Path, open_recording: Callable[[Path], Recording]) -> None:
        self.locate = functools.cache(functools.partial(_locate, base=base))
        self._open_recording = open_recording
        self._opened: dict[Path, Recording | VideoError] = {}

    def open(self, path: Path) -> Recording:
        if path not in self._opened:
            try:
                self._opened[path] = self._open_recording(path)
            except VideoError as error:
                self._opened[path] = error
        opened = self._opened[path]
        if isinstance(opened, VideoError):
            raise VideoError(str(opened))
        return opened


def _read_table(path: Path, listing: Listing) -> tuple[Columns, list[Row]]:
    """The columns, and the rows below the header with a cell for each of them."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        rows = workbook_rows(path, is_first_row)
    else:
        lines = read_lines(path)
        rows = csv_rows(path, lines, is_first_row)
        if not rows:
            return Columns(), _list_rows(path, lines)
    if not rows:
        raise HarrecError(f"{path} has no sheet with a header row of the columns path and label. Add one.")
    header = rows[0].cells
    for row in rows:
        row.cells.extend([""] * (len(header) - len(row.cells)))
    if _is_headless(header):
        return Columns(), [row for row in rows if not _is_comment(row.cells, label=1)]
    fields = _find_fields(path, header)
    rows = [row for row in rows if not _is_comment(row.cells, fields["label"]) and not _is_header(row.cells, fields)]
    if "box" in fields and all(len(PIXELS.findall(row.cells[fields["box"]])) < 4 for row in rows):
        del fields["box"]  # It is empty, or it numbers something else, such as cages.
    others = {index: name for index, name in enumerate(header) if index not in fields.values()}
    times = find_time_columns(path, others, [row.cells for row in rows])
    for index in sorted(others.keys() - {column.index for column in times}):
        if times and _plain(others[index]) in RATE_NAMES:
            fields["fps"] = index
        if others[index]:
            _report_unused(path, others[index], [name for name in ("group", "split") if name not in fields], listing)
    return Columns(len(header), fields, times), rows


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", name.lower())


def is_first_row(cells: Sequence[str]) -> bool:
    """Whether a manifest's table could begin with this row."""
    return {"path", "label"} <= {FIELDS.get(_plain(cell)) for cell in cells} or _is_headless(cells)


def _is_headless(cells: Sequence[str]) -> bool:
    return len(cells) == 2 and _is_video_name(cells[0]) and bool(cells[1].strip())


def _is_header(cells: Sequence[str], fields: dict[str, int]) -> bool:
    """Tables that were joined end to end repeat their header."""
    return all(FIELDS.get(_plain(cells[fields[name]])) == name for name in ("label", "path"))


def _is_comment(cells: Sequence[str], label: int) -> bool:
    return cells[0].startswith(("#", "```")) and not cells[label]


def _find_fields(path: Path, header: Sequence[str]) -> dict[str, int]:
    names, fields = [_plain(cell) for cell in header], {}
    for index, name in enumerate(names):
        meaning = FIELDS.get(name)
        if meaning is None or (meaning != name and meaning in names):  # A column's own name outranks another word.
            continue
        if meaning in fields:
            raise HarrecError(f"{path} has two columns that could be the {meaning}. Rename {header[index]}.")
        fields[meaning] = index
    return fields


def _report_unused(path: Path, name: str, absent: list[str], listing: Listing) -> None:
    unused, plain = f"{path}: the column {name} is not used.", _plain(name)
    for meant in absent:
        if plain.startswith(meant) or is_misspelling(plain, meant):
            listing.problems.append(f"{unused} Did you mean {meant}? Rename it either way.")
            return
    listing.notes.append(unused + suggest(name, absent))


def _list_rows(path: Path, lines: list[str]) -> list[Row]:
    listed = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]
    if not listed:
        raise HarrecError(f"{path} is empty. Write a header row of path,label and one row a clip.")
    if not re.search(r"\s\d+$|\.\w+[\"']?\s+\S", listed[0][1]):
        raise HarrecError(f"{path} has no header row with the columns path and label. Add one.")
    return [Row(number, _list_cells(line)) for number, line in listed]


def _list_cells(line: str) -> list[str]:
    """MMAction2's `path label`, or its `folder frames label`. Times or further labels become cells too many."""
    if video := VIDEO_AND_LABEL.fullmatch(line):
        words = video[2].split()
        numbers = [word for word in words if re.fullmatch(r"\d[\d.,:;-]*(ms|s)?", word)]
        if len(numbers) > 1 or "\t" in video[2] or any(":" in number for number in numbers):
            return [video[1], *words]
        return [video[1], video[2]]
    folder = re.fullmatch(r"(.+?)(?:\s+\d+)?\s+(\S+)", line)
    return [folder[1], folder[2]] if folder else [line, ""]


def _is_video_name(cell: str) -> bool:
    return Path(cell.strip().strip("\"'")).suffix.lower() in SUFFIXES


def _clip(cells: Sequence[str], columns: Columns, videos: _Videos) -> Clip:
    written, label, group, split = (columns.cell(cells, name) for name in ("path", "label", "group", "split"))
    if any(cells[columns.count :]):
        raise ValueError(
            "the row has more cells than there are columns. Give it one label, quote cells with commas, and name "
            "the columns of any times in a header row"
        )
    if not written or not label or "\n" in written + label:
        raise ValueError(
            "the row needs one path and one label, each on one line. Fill them in and check its quotes, or delete a "
            "row of totals. Units go in the columns' names"
        )
    if split and split.lower() not in SPLITS:
        raise ValueError(f"the split {split} is not train, val or test. Write one of these")
    readings, box = read_times(columns.times, cells), _box(columns.cell(cells, "box"))
    label, group, subject = (tidy(unescaped(text)) for text in (label, group, columns.cell(cells, "track")))
    if box and not subject:
        subject = f"box {' '.join(f'{side:g}' for side in box)}"
    drawn = None
    path, name = videos.locate(unescaped(written))
    recording = functools.partial(videos.open, path)
    try:
        _check_rate(columns.cell(cells, "fps"), readings, recording)
        start, end = find_span(readings, recording)
        name += span_suffix(start, end)
        if box:
            middle = ((start or 0) + (recording().end if end is None else end)) / 2
            drawn = Track(subject, np.array([middle]), np.array([box]), middle)
    except VideoError:
        # The check will name the video as unreadable. Should it open after all, this start picks no footage.
        start, end = math.inf, None
        name += f"#{'-'.join(reading.text for reading in readings)}"
    return Clip(
        path=path,
        name=name,
        label=label,
        start=start,
        end=end,
        subject=subject or None,
        group=group,
        split=SPLITS.get(split.lower(), ""),
        origin=columns.cell(cells, "origin"),
        drawn=drawn,
    )


def _box(cell: str) -> list[float]:
    """The four sides, or none for an empty cell."""
    sides = [float(side) for side in PIXELS.findall(cell)]
    if cell and not (len(sides) == 4 and sides[0] < sides[2] and sides[1] < sides[3]):
        raise ValueError(f"the box {cell} is not left, top, right and bottom in pixels. Write it as 40 10 90 150")
    return sides


def _check_rate(text: str, readings: Sequence[Reading], recording: Callable[[], Recording]) -> None:
    """Frames that were counted at another rate than the video's are not the video's frames."""
    if len({reading.column.role for reading in readings}) != 2:  # Only then does a duration place the clip.
        readings = [reading for reading in readings if reading.column.role is not Role.DURATION]
    counted = [reading for reading in readings if isinstance(reading.time, Frames)]
    stated = re.match(r"\d+([.,]\d+)?(?![\d/])", text)
    if counted and stated:
        fps = recording().fps
        if not math.isclose(float(stated[0].replace(",", ".")), fps, rel_tol=SAME_RATE_WITHIN):
            raise ValueError(
                f"{counted[0]} is counted at {text} frames a second, but the video has {fps:.4g}. Write seconds"
            )


def _locate(written: str, base: Path) -> tuple[Path, str]:
    """The file that a cell means, and a name for it that holds when `base` moves."""
    if written[0] == written[-1] and written[0] in "\"'":
        written = written[1:-1]
    if re.match(r"\w\w+://", written):
        raise ValueError(f"{written} is an address, and only files are read. Download it first")
    path = base / (Path(written).expanduser() if written.startswith("~/") else written)
    try:
        if not path.exists():
            path = next((other for other in _other_spellings(path, written, base) if other.exists()), path)
    except OSError as error:
        raise ValueError(f"the path cannot be used: {error.strerror}. Correct it") from error
    return path, (path.relative_to(base) if path.is_relative_to(base) else path).as_posix()


def _other_spellings(path: Path, written: str, base: Path) -> Iterator[Path]:
    """What a path that was written on another system may be on this one."""
    windows = PureWindowsPath(written)
    if windows.drive:  # The longest tail comes first.
        others = [base.joinpath(*windows.parts[i:]) for i in range(1, len(windows.parts))]
    else:
        others = [base / windows.as_posix()]
    yield from others
    for other in (path, *others):
        for form in ("NFC", "NFD"):
            yield Path(unicodedata.normalize(form, str(other)))
