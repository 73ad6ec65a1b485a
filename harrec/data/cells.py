"""CSV text and Excel workbooks, as numbered rows of text."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from harrec.core.errors import HarrecError
from harrec.core.files import read_text

MAX_BYTES, MAX_ROWS, MAX_CELLS = 100_000_000, 1_000_000, 10_000_000
HEADER_WITHIN_LINES = 30
DELIMITERS = ",;\t|"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


@dataclass(frozen=True)
class Row:
    line: int  # From 1, as an editor or a spreadsheet shows it.
    cells: list[str]  # Without spaces around them.


class FormattedTime(str):
    """The text, as h:mm:ss, of a cell that a workbook holds as a time. What was typed into it is lost."""


IsFirstRow = Callable[[Sequence[str]], bool]


def tidy(text: str) -> str:
    """A name with single spaces, and with its accents stored in one way."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 text file that is within the limits."""
    text = read_text(path, MAX_BYTES)
    if text.count("\n") > MAX_ROWS:
        raise HarrecError(f"{path} is past the limit of {MAX_ROWS:,} rows. Split it.")
    return text.split("\n")


def csv_rows(path: Path, lines: list[str], is_first: IsFirstRow) -> list[Row]:
    """The rows from the one that `is_first` accepts, which also decides the delimiter. None are blank.

    The list is empty if no such row lies near the top.
    """
    try:
        for skipped, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            for delimiter in DELIMITERS:
                if is_first(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])):
                    text = io.StringIO("\n".join(lines[skipped:]))
                    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
                    rows = (Row(skipped + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
                    return [row for row in rows if any(row.cells)]
    except csv.Error as error:
        raise HarrecError(f"{path} is not CSV that can be read: {error}. Check its quotes.") from error
    return []


def workbook_rows(path: Path, is_first: IsFirstRow) -> list[Row]:
    """As `csv_rows`, from the one visible sheet that has such a row."""
    tables = {}
    try:
        _check_workbook_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    rows = _sheet_rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
                    first = next((i for i, row in enumerate(rows[:HEADER_WITHIN_LINES]) if is_first(row.cells)), None)
                    if first is not None:
                        tables[sheet.name] = rows[first:]
    except OSError as error:
        raise HarrecError(f"Cannot read {path}: {error.strerror or error}. Check the path and permissions.") from error
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise HarrecError(
            f"{path} is damaged, has a password, or is no Excel workbook. Save it again as .xlsx, or as CSV UTF-8."
        ) from error
    if len(tables) > 1:
        raise HarrecError(
            f"{path} lists clips on several sheets: {', '.join(tables)}. Put them on one, or hide the others."
        )
    return next(iter(tables.values()), [])


def _check_workbook_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away could take all the memory."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > MAX_BYTES:
            raise HarrecError(f"{path} unpacks past the limit of {MAX_BYTES / 1e6:g} MB. Save it as CSV UTF-8.")
        for part in parts:
            last_row, columns = 0, {b"A"}
            for cell in FILLED_CELL.finditer(archive.read(part)):
                last_row = max(last_row, int(cell[2]))
                columns.add(cell[1])
            last_column = max(columns, key=_column_number)
            if last_row > MAX_ROWS or last_row * _column_number(last_column) > MAX_CELLS:
                raise HarrecError(
                    f"{path} has a sheet that reaches to {last_column.decode()}{last_row}, past the limit of "
                    f"{MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Delete the cells that lie far from the table."
                )


def _column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _sheet_rows(sheet: CalamineSheet) -> list[Row]:
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:  # A cell that is merged downwards holds for each row.
        for values in grid[top + 1 : bottom + 1]:
            if column < len(values):
                values[column] = grid[top][column]
    rows = (Row(line, [_as_text(value) for value in values]) for line, values in enumerate(grid, 1))
    return [row for row in rows if any(row.cells)]


def _as_text(value: object) -> str:
    """A cell much as the spreadsheet would write it to CSV."""
    match value:
        case bool():
            return str(value).upper()
        case float():
            return format(value, ".15g")
        case CellError():
            return value.value
        case datetime.time():
            return FormattedTime(value.isoformat())
        case datetime.timedelta():
            minutes, seconds = divmod(value.total_seconds(), 60)
            return FormattedTime(f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}")
    return str(value).strip()
