"""Names, times and text as tools write them, and as a spreadsheet saves them again."""

import math
import re
from collections.abc import Sequence

from harrec.data.times import parse_time

FORMULA = re.compile(r"'*[=+\-@]")


def plain(name: str) -> str:
    """A column's name without its case, spacing and unit: `Start (s)` is `start`."""
    return re.sub(r"\([^()]*\)|[\W_]", "", name.lower())


def by_column(names: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """A row's cells by their columns' names. Those that a short row lacks are blank."""
    return dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))


def number(value: str | float) -> float:
    """A number, or the seconds of h:mm:ss. No tool marks thousands, so a lone comma is a spreadsheet's decimal mark."""
    text = str(value).strip()
    if not text:
        raise ValueError("a time is blank. Fill it in")
    try:
        parsed = float(text.replace(",", "."))
    except ValueError:
        time = parse_time(text)
        parsed = time if isinstance(time, float) else math.nan
    if not math.isfinite(parsed):
        raise ValueError(f"{text} is neither a number nor h:mm:ss. Correct it")
    return parsed


def escaped(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if FORMULA.match(text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
