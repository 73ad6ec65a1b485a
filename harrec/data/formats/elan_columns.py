"""Which column of an ELAN export holds what.

Its usual export has no header. A row is the tier, perhaps the participant, the begin, the end, perhaps the duration,
the value and perhaps the file. Each time is written in up to four forms: h:mm:ss, seconds, milliseconds and timecode.
"""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from harrec.data.formats.values import number, plain
from harrec.data.formats.videos import has_video_suffix
from harrec.data.times import TIMECODE

PER_SECOND = {"ssmsec": 1, "msec": 1000, "hhmmssms": 1, "": 1}  # The forms of a time, best first.
TIME_NAMES = ("begintime", "endtime", "duration")
OTHER_NAMES = ("tier", "participant", "annotator", "file", "filepath", "")
AGREE_SECONDS = 0.16  # A spreadsheet rounds each h:mm:ss to tenths, and a duration is checked against two of them.
SHORTEST_USUAL_MS = 100
SAMPLE_ROWS = 200

Table = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Columns:
    begin: int
    end: int
    per_second: int
    values: dict[str, int]  # By the columns' names, which are those of tiers if there is no column `tier`.
    tier: int | None
    participant: int | None
    file: int | None
    unit_is_guessed: bool = False


def is_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    return all(any(time + form in names for form in (*PER_SECOND, "pal", "ntsc")) for time in ("begintime", "endtime"))


def is_row(cells: Sequence[str]) -> bool:
    if len(cells) < 4 or not cells[0].strip() or has_video_suffix(cells[0]) or "\t" in cells[0] or ";" in cells[0]:
        return False
    return sum(map(_is_time, cells[1:6])) >= 2


def columns_from_header(header: Sequence[str]) -> Columns | None:
    place = {plain(name): index for index, name in enumerate(header)}
    values = {
        name: index
        for index, name in enumerate(header)
        if plain(name) not in OTHER_NAMES and not plain(name).startswith(TIME_NAMES)
    }
    for form, per_second in PER_SECOND.items():
        if f"begintime{form}" in place and f"endtime{form}" in place:
            begin, end = place[f"begintime{form}"], place[f"endtime{form}"]
            file = place.get("filepath", place.get("file"))
            return Columns(begin, end, per_second, values, place.get("tier"), place.get("participant"), file)
    return None


def columns_from_cells(table: Table) -> Columns | None:
    """Tries each layout, the strictest first, until the times of most rows agree with it."""
    sample = table[:: max(len(table) // SAMPLE_ROWS, 1)]
    for times, forms, first in itertools.product((3, 2), (4, 3, 2, 1), (2, 1)):
        fitting = [cells for cells in sample if _fits(cells[first:], times, forms)]
        if 2 * len(fitting) > len(sample):
            form, per_second, guessed = _best_form([cells[first:] for cells in fitting], forms)
            value = first + times * forms
            files = [index for index, cell in enumerate(fitting[0]) if index > value and cell.endswith(".eaf")]
            participant, file = 1 if first == 2 else None, max(files, default=None)
            return Columns(first + form, first + forms + form, per_second, {"": value}, 0, participant, file, guessed)
    return None


def _is_time(cell: str) -> bool:
    try:
        number(cell)
    except ValueError:
        return bool(TIMECODE.fullmatch(cell))
    return True


def _fits(cells: Sequence[str], times: int, forms: int) -> bool:
    """Whether the cells begin with a begin, an end and, if `times` is 3, a duration, each in so many forms."""
    if len(cells) < times * forms or not all(map(_is_time, cells[: times * forms])):
        return False
    groups = [cells[time * forms : (time + 1) * forms] for time in range(times)]
    if any(TIMECODE.fullmatch(group[0]) for group in groups) or not all(map(_is_one_time, groups)):
        return False
    begin, end, *duration = (number(group[0]) for group in groups)
    return _agree(end - begin, duration[0]) if duration else begin <= end and len(cells) > times * forms


def _is_one_time(forms: Sequence[str]) -> bool:
    first, *others = (number(form) for form in forms if not TIMECODE.fullmatch(form))
    return all(_agree(first, other) or _agree(first, other / 1000) for other in others)


def _agree(seconds: float, other: float) -> bool:
    """Whole hours do not count, since a spreadsheet saves 1:02:03.450 as 02:03.5."""
    return (seconds - other + AGREE_SECONDS) % 3600 <= 2 * AGREE_SECONDS


def _best_form(table: Table, forms: int) -> tuple[int, int, bool]:
    """Which form to read, its count to a second, and whether that is a guess. The table starts at the first time."""
    numeric = [form for form in range(forms) if ":" not in table[0][form]]
    if not numeric:
        return 0, 1, False
    form = numeric[0]
    begins, ends = ([cells[column] for cells in table] for column in (form, forms + form))
    if len(numeric) > 1 or not all(cell.isdigit() for cell in begins + ends):
        return form, 1, False
    if form > 0:
        in_seconds = all(_agree(number(cells[forms]), number(cells[forms + form])) for cells in table)
        return form, 1 if in_seconds else 1000, False
    usual_length = statistics.median(number(end) - number(begin) for begin, end in zip(begins, ends, strict=True))
    return form, 1000 if usual_length >= SHORTEST_USUAL_MS else 1, True
