"""ELAN's tab-delimited export: a row for each annotation, or a header and a column for each tier."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from harrec.core.errors import HarrecError
from harrec.data import manifest
from harrec.data.cells import Row
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.elan_columns import Columns, columns_from_cells, columns_from_header, is_header, is_row
from harrec.data.formats.elan_tiers import Entry, collect
from harrec.data.formats.values import number, plain
from harrec.data.formats.videos import has_video_suffix

MEDIA_LINE = re.compile(r"#(file:.+?) -- offset: (-?\d+)")
THOUSANDS = re.compile(r"\d{1,3}(\D\d{3})+")
ANNOTATION_ID = re.compile(r" \[a\d+\]$")


def recognises(document: Document) -> bool:
    rows = document.rows(_is_first_row)
    if not rows:
        return False
    first = rows[0]
    if is_header(first.cells):
        # A manifest may have ELAN's time columns. Only an export of several files has both File and File Path.
        return not manifest.is_first_row(first.cells) or {"file", "filepath"} <= set(map(plain, first.cells))
    wide_rows = document.rows(_is_wide)
    return is_row(first.cells) and wide_rows[0].line == first.line  # Below some header, it would be another table.


def read(document: Document, found: Collector) -> None:
    rows = [row for row in document.rows(_is_first_row) if not _is_media_line(row.cells)]
    if is_header(rows[0].cells):
        columns = columns_from_header(rows[0].cells)
        rows = [row for row in rows if not is_header(row.cells)]
    else:
        columns = columns_from_cells([row.cells for row in rows])
    if columns is None:
        raise HarrecError(
            f"{found.path} seems to be an export of ELAN, but its times cannot be told apart. "
            "Export the begin and end times as ss.msec, or give the .eaf file."
        )
    if columns.unit_is_guessed:
        found.note(f"its times are whole numbers, and are read as {'ms' if columns.per_second > 1 else 'seconds'}")
    linked, entries = _linked_video(document, found), []
    for row in rows:
        with found.at(f"line {row.line}"):
            entries += _entries(row, columns, linked, found)
    collect(entries, found)


def _is_first_row(cells: Sequence[str]) -> bool:
    return manifest.is_first_row(cells) or is_header(cells) or is_row(cells)


def _is_wide(cells: Sequence[str]) -> bool:
    return sum(bool(cell.strip()) for cell in cells) >= 3 and not _is_media_line(cells)


def _is_media_line(cells: Sequence[str]) -> bool:
    return bool(cells) and cells[0].lstrip('"').startswith("#file:")


def _linked_video(document: Document, found: Collector) -> Path | None:
    """The first video that the lines above the table name."""
    for row in document.rows(_is_media_line):
        media = MEDIA_LINE.match(",".join(row.cells))
        if media and has_video_suffix(media[1]):
            if int(media[2]):
                raise HarrecError(
                    f"{found.path}: its video has an offset of {media[2]} ms, and the table does not say whether its "
                    "times include that. Give the .eaf file."
                )
            return found.video(media[1])
    return None


def _entries(row: Row, columns: Columns, linked: Path | None, found: Collector) -> list[Entry]:
    def cell(index: int | None) -> str:
        return row.cells[index] if index is not None and index < len(row.cells) else ""

    if cell(columns.file):  # An export of several files names each .eaf, and not its video.
        video = found.video(str(PureWindowsPath(cell(columns.file)).with_suffix("")))
    else:
        video = linked or found.video()
    span = _seconds(cell(columns.begin), columns.per_second), _seconds(cell(columns.end), columns.per_second)
    if columns.tier is None:
        values = {tier: cell(index) for tier, index in columns.values.items() if cell(index)}
    else:
        values = {cell(columns.tier): cell(next(iter(columns.values.values()), None))}
    return [
        Entry(f"line {row.line}", tier, cell(columns.participant), ANNOTATION_ID.sub("", value), video, span)
        for tier, value in values.items()
    ]


def _seconds(cell: str, per_second: int) -> float:
    if per_second > 1 and THOUSANDS.fullmatch(cell):  # Milliseconds are whole, so there a mark parts the thousands.
        cell = re.sub(r"\D", "", cell)
    return number(cell) / per_second
