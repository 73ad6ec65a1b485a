"""Which of a table's columns hold times: each is understood, refused by name, or found to be something else."""

import dataclasses
import difflib
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from harrec.core.errors import HarrecError
from harrec.data.cells import FormattedTime
from harrec.data.times import SECONDS_IN, UNIT_WORDS, Unit


class Role(Enum):
    START = "start"
    END = "end"
    DURATION = "duration"


@dataclass(frozen=True)
class TimeColumn:
    index: int
    name: str
    role: Role
    unit: Unit | None = None
    first_frame: int = 0  # The number that the column gives to a video's first frame.
    inclusive: bool = False  # An end frame that still belongs to the clip.


def _words(text: str) -> set[str]:
    return set(text.split())


ROLE_WORDS = {
    **dict.fromkeys(_words("start starts starting begin begins beginning onset onsets"), Role.START),
    **dict.fromkeys(_words("end ends ending stop finish"), Role.END),
    **dict.fromkeys(_words("duration durations dur"), Role.DURATION),
}
# These have other senses too. They count only where no word above does, and only over cells with numbers.
LOOSE_ROLE_WORDS = {
    **dict.fromkeys(_words("from first"), Role.START),
    **dict.fromkeys(_words("to out until last offset"), Role.END),
    **dict.fromkeys(_words("length len"), Role.DURATION),
    "in": Role.START,  # Last, as it is also the word in "length in seconds".
}
NAME_UNITS = UNIT_WORDS | {"clock": Unit.CLOCK, "timecode": Unit.TIMECODE, "tc": Unit.TIMECODE, "smpte": Unit.TIMECODE}
IDLE_WORDS = _words(
    "time times timestamp timestamps stamp ts t at of optional clip segment seg action event label annotation exclusive"
)
# These are understood only beside the word frame: a start_number may be a runner's, and a start_index anything's.
FRAME_WORDS = _words("index idx id number num no n count fromzero fromone inclusive")
KNOWN_WORDS = {*ROLE_WORDS, *LOOSE_ROLE_WORDS, *NAME_UNITS, *IDLE_WORDS, *FRAME_WORDS}
GLUED_WORD = re.compile("|".join(sorted(KNOWN_WORDS, key=lambda word: (-len(word), word))))
# Phrases in a column's name, and the word that stands for each. They are replaced in this order.
PHRASES = {
    r"\bh+:m+:s+[:;]f+\b": "timecode",
    r"\b(h+:)?m(m|in)?:s(s|ec)?([.,](ms|[sfx0]+))?\b": "clock",
    r"\bh+:m+\b": "hours",
    r"\bss\.(msec|ms|s+)\b": "seconds",
    r"\bt(?=start|begin|end\b|stop)": "time",
    r"\bfrom 0\b|\b(0|zero) ?(based|indexed)": "fromzero",
    r"\bfrom 1\b|\b(1|one) ?(based|indexed)": "fromone",
}
# In a name that is not understood, these words suggest a time all the same.
TIME_WORDS = {*ROLE_WORDS, *NAME_UNITS} - _words("s f h min fr") | _words(
    "time times timestamp timestamps ts offset offsets span interval segment range t t0 t1 t2 tmin tmax pts "
    "zeit anfang beginn ende dauer temps début debut fin durée duree tiempo tempo inicio início inizio fim duración "
    "начало конец время 开始 结束 时间 开始时间 结束时间 開始 終了 時間 開始時間 終了時間 시작 종료 시간"
)
# And these show that it is a fact about something else, as in frame_rate and total_duration.
OTHER_WORDS = _words("rate fps per width height size x y total created modified updated uploaded recorded")
FACTS_OF_THE_VIDEO = re.compile(r"(video|file|media) (duration|length|frames)\b.*|(segment|upload|creation) (id|time)")
NOTE_WORDS = _words("note notes comment comments")

NUMERIC_CELL = re.compile(r"[-+\[(]?\s*[.,]?\d")
TIME_CELL = re.compile(r"(\S+[ T])?[\[(]?\d+:\d\d.*|([\d.,]+\s*[-\u2013]\s*)?[\d.,]+\s*(ms|s|secs?|seconds|min|frames)")


def find_time_columns(path: Path, names: Mapping[int, str], rows: Sequence[Sequence[str]]) -> list[TimeColumn]:
    """The columns that give starts, ends and durations, among those that `names` holds by their index in a row.

    Raises one `HarrecError` that names each column that may bear on the times and cannot be understood.
    """
    cells = {index: [row[index] for row in rows if row[index]] for index in names}
    columns = [column for index, name in names.items() if (column := _understand(index, name, cells[index]))]
    columns = [column for column in columns if _has_its_partner(column, columns)]
    first_frame = max((column.first_frame for column in columns), default=0)
    columns = [dataclasses.replace(column, first_frame=first_frame) for column in columns]

    is_complete = len({column.role for column in columns if cells[column.index]}) > 1
    faults = [fault for column in columns if (fault := _ambiguity(column, columns, cells))]
    for index in sorted(names.keys() - {column.index for column in columns}):
        if _changes_other_times(names[index], cells[index]):
            faults.append(
                f"the column {names[index]} may change what the times mean. Apply it to them, and remove the column"
            )
        elif not is_complete and _looks_like_time(index, names[index], cells[index]):
            name = names[index] or f"number {index + 1}"
            faults.append(
                f"the column {name} looks like a time, but is not known as a start, an end or a duration. Give the "
                f'columns start and end, or call it "note {name}" if it does not say where the action is'
            )
    if faults:
        raise HarrecError("\n".join(f"{path}: {fault}." for fault in faults))
    return columns


def name_words(name: str) -> list[str]:
    """A column's name as lower-case words: `startTime`, `STARTTIME` and `start_time` are all `start`, `time`."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", unicodedata.normalize("NFKC", name)).lower()
    for phrase, word in PHRASES.items():
        name = re.sub(phrase, f" {word} ", name)
    words = []
    for word in re.findall(r"\w+", name):
        parts = GLUED_WORD.findall(word)
        # Short parts alone, or a single letter after the first part, are chance: "into", "send", "attend", "stops".
        is_glued = "".join(parts) == word and len(word) > 4 and min(map(len, parts[1:]), default=0) > 1
        words += parts if is_glued else [word]
    return words


def is_misspelling(word: str, right: str) -> bool:
    """Whether letters were swapped, or one was lost or added. `gender` is no misspelling of `end`."""
    return sorted(word) == sorted(right) or difflib.SequenceMatcher(None, word, right).ratio() > 0.85


def _understand(index: int, name: str, cells: list[str]) -> TimeColumn | None:
    words = set(name_words(name))
    units = {NAME_UNITS[word] for word in words & NAME_UNITS.keys()}
    roles = {ROLE_WORDS[word] for word in words & ROLE_WORDS.keys()}
    if not roles and _mostly(NUMERIC_CELL.match, cells):
        roles = _loose_roles(words)
    if not words <= KNOWN_WORDS or len(roles) != 1 or len(units) > 1:
        return None
    if words & FRAME_WORDS and Unit.FRAMES not in units:
        return None
    (role,) = roles
    inclusive = role is Role.END and bool(words & {"last", "inclusive"}) and "exclusive" not in words
    return TimeColumn(index, name, role, next(iter(units), None), int("fromone" in words), inclusive)


def _loose_roles(words: set[str]) -> set[Role]:
    for word, role in LOOSE_ROLE_WORDS.items():
        if word in words:
            return {role}
    return {Role.DURATION} if "frames" in words or words == {"frame", "count"} else set()


def _has_its_partner(column: TimeColumn, columns: list[TimeColumn]) -> bool:
    """Alone, `out` may be a line call. And an `offset` with no onset may be a start, or shift the clock."""
    words = name_words(column.name)
    if column.role is Role.DURATION or ROLE_WORDS.keys() & words:
        return True
    if "offset" in words:
        return any("onset" in other.name.lower() for other in columns)
    return any(other.role is not column.role for other in columns)


def _ambiguity(column: TimeColumn, columns: list[TimeColumn], cells: Mapping[int, list[str]]) -> str | None:
    """Why a column's cells could be read in two ways, if they could."""
    own = cells[column.index]
    others = [c for c in columns if c is not column and c.role is not Role.DURATION]
    is_unitless = column.unit is None and any(re.fullmatch(r"[\d.,]+", cell) for cell in own)
    if is_unitless and others and all(c.role is not column.role and _is_not_seconds(c.unit) for c in others):
        return (
            f"the column {column.name} names no unit, but {others[0].name} does. "
            f'Name its unit too, as in "{column.name} (s)"'
        )
    formatted = [cell for c in columns for cell in cells[c.index] if isinstance(cell, FormattedTime)]
    says_hours = re.search(r"h+:m+", column.name.lower())
    is_formatted = any(isinstance(cell, FormattedTime) for cell in own)
    if is_formatted and not says_hours and all(cell.endswith((":00", ":00.000")) for cell in formatted):
        return (
            f"the column {column.name} holds only whole minutes, such as {own[-1]}, and a spreadsheet takes 1:30 for "
            f'an hour and a half. Type such a time as 0:01:30 or, if these are right, call it "{column.name} (h:mm:ss)"'
        )
    return None


def _is_not_seconds(unit: Unit | None) -> bool:
    return unit is Unit.FRAMES or (unit in SECONDS_IN and unit is not Unit.SECONDS)


def _changes_other_times(name: str, cells: list[str]) -> bool:
    """An offset that is not zero, or a column of units that are not seconds."""
    words = set(name_words(name))
    if words & (NOTE_WORDS | OTHER_WORDS):
        return False
    if words & {"unit", "units"}:
        return any(_is_not_seconds(UNIT_WORDS.get(cell.lower())) for cell in cells)
    return "offset" in words and _mostly(NUMERIC_CELL.match, cells) and bool(re.search("[1-9]", "".join(cells)))


def _looks_like_time(index: int, name: str, cells: list[str]) -> bool:
    words = name_words(name)
    if NOTE_WORDS.intersection(words) or OTHER_WORDS.intersection(words) or words == ["date"]:
        return False
    if FACTS_OF_THE_VIDEO.fullmatch(" ".join(words)):
        return False
    if _mostly(TIME_CELL.fullmatch, cells):
        return True
    if not _mostly(NUMERIC_CELL.match, cells):
        return False
    if not words:
        return index > 0  # A first column with no name holds row numbers.
    if set(words) <= KNOWN_WORDS and LOOSE_ROLE_WORDS.keys() & words:
        return True
    if words == ["segment"]:
        return not all(cell.isdigit() for cell in cells)
    return any(word in TIME_WORDS or any(is_misspelling(word, role.value) for role in Role) for word in words)


def _mostly(test: Callable[[str], object], cells: list[str]) -> bool:
    return bool(cells) and 2 * sum(1 for cell in cells if test(cell)) >= len(cells)
