"""Write files whole or not at all, and name content by its hash."""

import csv
import hashlib
import json
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harrec.core.errors import HarrecError


class WriteError(HarrecError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot write {path}: {reason}. Free some space or choose another place.")
        self.reason = reason


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Reports any failure to write inside the block as one about `path`, the name that the user knows."""
    try:
        yield
    except WriteError as error:
        raise WriteError(path, error.reason) from error
    except OSError as error:
        raise WriteError(path, error.strerror or str(error)) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden neighbour of `path`, with its suffix, that replaces it if the block succeeds.

    It does not ask whose file it replaces, so results in users' folders go through `outputs.Outputs`.
    """
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def read_text(path: Path, limit: int) -> str:
    """Reads UTF-8 text of at most `limit` bytes that a user wrote."""
    try:
        if not path.is_file():
            raise HarrecError(f"{path}: there is no such file. Check the path.")
        if path.stat().st_size > limit:
            raise HarrecError(f"{path} is past the limit of {limit / 1e6:g} MB. Check that it is the right file.")
        text = path.read_text(encoding="utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError as error:
        raise HarrecError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as CSV UTF-8).") from error
    except OSError as error:
        raise HarrecError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    return text


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a table for spreadsheets. Text that one would run as a formula gets a leading apostrophe."""
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*values: Any) -> str:
    """Hashes values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
