"""A CSV manifest of path, label and optional group, split, start and end; or a list of `path label` lines."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from harrec.datasets.clips import Clip
from harrec.datasets.folders import SPLITS
from harrec.datasets.listing import Listing
from harrec.errors import HarrecError, suggest
from harrec.files import read_text
from harrec.video.container import VIDEO_SUFFIXES

MAX_BYTES, MAX_ROWS = 100_000_000, 1_000_000
HEADER_WITHIN = 30  # Lines.
DELIMITERS = ",;\t|"
COLUMNS = {
    **dict.fromkeys(("path", "file", "filename", "filepath", "video", "videopath", "clip"), "path"),
    **dict.fromkeys(("label", "class", "action"), "label"),
    **dict.fromkeys(("start", "starttime"), "start"),
    **dict.fromkeys(("end", "endtime", "stop"), "end"),
    "group": "group",
    "split": "split",
}

Row = dict[str, str]


def read_manifest(path: Path, data_dir: Path | None) -> Listing:
    """Paths start from `data_dir`, or else from the manifest's folder."""
    listing, text = Listing(), read_text(path, MAX_BYTES)
    if text.count("\n") > MAX_ROWS:
        raise HarrecError(f"{path} is past the limit of {MAX_ROWS:,} rows. Split it.")
    base, seen = data_dir or path.parent, dict[str, Clip]()
    try:
        for line, row in _rows(path, text, listing):
            try:
                clip = _clip(row, base)
                if seen.setdefault(clip.name, clip) is clip:
                    listing.clips.append(clip)
                elif seen[clip.name] == clip:
                    listing.notes.append(f"{path}, line {line} repeats an earlier row, and counts once.")
                else:
                    raise ValueError(f"{clip.name} is listed earlier with another label, group or split. Keep one")
            except ValueError as error:
                listing.problems.append(f"{path}, line {line}: {error}.")
    except csv.Error as error:
        raise HarrecError(f"{path} is not CSV that can be read: {error}. Check its quotes.") from error
    return listing


def parse_time(text: str) -> float | None:
    """Seconds, m:ss or h:mm:ss. The decimal mark may be a comma."""
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"the time {text} may hold a decimal mark or a thousands mark. Write it with a point, or none")
    if not re.fullmatch(r"(\d+:([0-5]?\d:)?[0-5]?\d|\d+|(?=[.,]))([.,]\d+)?([eE][-+]?\d\d?)?s?", text):
        raise ValueError(f"the time {text} is neither seconds nor h:mm:ss. Write it as 75.5 or 0:01:15.5")
    parts = text.removesuffix("s").replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _rows(path: Path, text: str, listing: Listing) -> Iterator[tuple[int, Row]]:
    lines = text.split("\n")
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
            columns = [name if name in COLUMNS.values() else COLUMNS.get(name, "") for name in names]
            # A column's own name outranks another word for it.
            columns = [c if c == name or c not in names else "" for c, name in zip(columns, names, strict=True)]
            if {"path", "label"} <= set(columns):
                _check_header(path, cells, columns, listing)
                return _table(lines, number + 1, delimiter, columns)
            if len(cells) == 2 and _is_video_name(cells[0]) and cells[1].strip():
                return _table(lines, number, delimiter, ["path", "label"])
    if not (listed := [(n, line) for n, line in enumerate(lines, 1) if line.strip() and line[0] != "#"]):
        raise HarrecError(f"{path} is empty. Write a header row of path,label and one row a clip.")
    if not re.search(r"\s\d+\s*$|\.\w+[\"']?\s+\S", listed[0][1]):
        raise HarrecError(f"{path} has no header row with the columns path and label. Add one.")
    return ((number, _list_row(line)) for number, line in listed)


def _check_header(path: Path, cells: list[str], columns: list[str], listing: Listing) -> None:
    for cell, column in zip(cells, columns, strict=True):
        if column and columns.count(column) > 1:
            raise HarrecError(f"{path} has two columns that could be the {column}. Rename {cell}.")
        if not column and cell.strip():
            absent = [name for name in ("group", "split", "start", "end") if name not in columns]
            near = suggest(cell.strip(), absent)
            (listing.problems if near else listing.notes).append(
                f"{path}: the column {cell.strip()} is not used.{near}{' Rename it either way.' * bool(near)}"
            )


def _table(lines: list[str], skip: int, delimiter: str, columns: list[str]) -> Iterator[tuple[int, Row]]:
    reader = csv.reader(io.StringIO("\n".join(lines[skip:])), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        row = dict(zip(columns, cells, strict=False))
        is_comment = cells and cells[0].startswith("#") and not row.get("label")
        if any(cells) and not is_comment and [row.get(c, "").lower() for c in ("path", "label")] != ["path", "label"]:
            yield skip + reader.line_num, row | {"extra": "".join(cells[len(columns) :])}


def _list_row(line: str) -> Row:
    """MMAction2's `path label`, or its `folder frames label`."""
    video = re.fullmatch(r"(.+\.\w+[\"']?)\s+(\S.*)", line.strip())
    if video and _is_video_name(video[1]):
        return {"path": video[1], "label": video[2], "extra": "labels" * bool(re.fullmatch(r"\d+(\s+\d+)+", video[2]))}
    folder = re.fullmatch(r"(.+?)(?:\s+\d+)?\s+(\S+)", line.strip())
    return {"path": folder[1], "label": folder[2]} if folder else {"path": line.strip()}


def _is_video_name(cell: str) -> bool:
    return Path(cell.strip().strip("\"'")).suffix.lower() in VIDEO_SUFFIXES


def _clip(row: Row, base: Path) -> Clip:
    written, label, split = row.get("path", ""), row.get("label", ""), row.get("split", "")
    if row.get("extra"):
        raise ValueError(
            "the row has more cells than there are columns. Give it one label, and quote cells with commas"
        )
    if not written or not label or "\n" in written + label:
        raise ValueError("the row needs one path and one label. Fill them in, and check its quotes")
    if split and split.lower() not in SPLITS:
        raise ValueError(f"the split {split} is not train, val or test. Write one of these")
    start, end = parse_time(row.get("start", "")), parse_time(row.get("end", ""))
    if end is not None and end <= (start or 0):
        raise ValueError(f"the end {row['end']} is not after the start. Correct one of them")
    path = _locate(written, base)
    name = path.relative_to(base).as_posix() if path.is_relative_to(base) else path.as_posix()
    if start or end is not None:
        name += f"#{start or 0:.10g}-{'' if end is None else format(end, '.10g')}"
    label, group = (" ".join(unicodedata.normalize("NFC", text).split()) for text in (label, row.get("group", "")))
    return Clip(path, name, label, group, start or None, end, SPLITS.get(split.lower(), ""))


def _locate(written: str, base: Path) -> Path:
    if written[0] == written[-1] and written[0] in "\"'":
        written = written[1:-1]
    if re.match(r"\w\w+://", written):
        raise ValueError(f"{written} is an address, and only files are read. Download it first")
    windows = PureWindowsPath(written)
    candidates = [base / Path(written).expanduser() if written.startswith("~/") else base / written]
    if windows.drive:  # Written on another machine: the longest tail that is here.
        candidates += [base.joinpath(*windows.parts[i:]) for i in range(1, len(windows.parts))]
    else:
        candidates.append(base / windows.as_posix())
    candidates += [Path(unicodedata.normalize(form, str(path))) for path in candidates for form in ("NFC", "NFD")]
    try:
        return next((path for path in candidates if path.exists()), candidates[0])
    except OSError as error:
        raise ValueError(f"the path cannot be used: {error.strerror}. Correct it") from error
