"""Read flags from the command line and from flagfiles, as people save and type them."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harrec.core.errors import HarrecError, suggest
from harrec.core.files import read_text
from harrec.core.options import Options
from harrec.core.settings import PATHS, Settings
from harrec.runs.record import FLAGS, RECORD, read_record

FIELDS = {field.name: field for cls in (Settings, Options) for field in dataclasses.fields(cls)}
NAMES = (*FIELDS, "flagfile")
SWITCHES = {name for name, field in FIELDS.items() if field.type in (bool, bool | None)}
MAX_BYTES = 1_000_000
DASHES = "-\N{EN DASH}\N{EM DASH}"
QUOTES = "\"'\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}"
# One flag, up to the next flag, a comment or the line's end. Its value follows "=" or a space, and may be quoted.
FLAG = re.compile(
    rf"[{DASHES}]{{1,2}}(?P<name>[\w-]+)"
    rf"(?:(?:\s*=\s*|\s+)(?![#]\s|--\w)(?:[{QUOTES}](?P<quoted>.*?)[{QUOTES}]|(?P<plain>.*?)))??"
    r"(?:\s+\\)?(?:\s+#.*|\s+(?=--\w)|$)"
)


def parse(arguments: Sequence[str], source: str = "") -> tuple[dict[str, Any], list[str]]:
    """Returns the flags that are given, by name, and the other arguments. "flagfile" lists every flagfile.

    A flag is `--name=value` or `--name value`, and a switch is also `--name` or `--noname`. After `--` nothing is one.
    """
    given: dict[str, Any] = {}
    others: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            others += words
        elif word.startswith("-") and word != "-":
            name, value = _read_flag(word, words, source)
            given[name] = [*given.get(name, []), value] if name == "flagfile" else value
        else:
            others.append(word)
    return given, others


def _read_flag(word: str, following: Iterator[str], source: str) -> tuple[str, str]:
    name, equals, value = word.lstrip("-").partition("=")
    if not equals and name in SWITCHES:
        return name, "true"
    if not equals and name.removeprefix("no") in SWITCHES:
        return name.removeprefix("no"), "false"
    if name not in NAMES:
        near = suggest(f"--{name}", [f"--{known}" for known in NAMES])
        raise HarrecError(f"{source}There is no flag --{name}.{near or ' See harrec COMMAND --helpfull.'}")
    if equals:
        return name, value
    if (next_word := next(following, None)) is None:
        raise HarrecError(f"{source}--{name} needs a value. Write --{name}=VALUE.")
    return name, next_word


def read_flagfile(path: Path, _above: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Later lines override earlier ones. A flagfile that it names is looked for beside it first."""
    if path.resolve() in _above:
        raise HarrecError(f"{path} includes itself. Remove that --flagfile line.")
    values: dict[str, Any] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        source = f"{path}, line {number}: "
        for argument in _arguments(line.strip(), source):
            given = parse([argument], source)[0]
            for name in given.pop("flagfile", []):
                beside = path.parent / name
                values |= read_flagfile(beside if beside.is_file() else Path(name), (*_above, path.resolve()))
            values |= given
    if path.name == FLAGS and (path.parent / RECORD).is_file():
        _point_at_own_run(values, path.parent)
    return values


def _point_at_own_run(values: dict[str, Any], folder: Path) -> None:
    """A run's flags.txt stands for the run beside it, even in a copy, unless the user has written another place in."""
    if "run_dir" not in values or values["run_dir"] == read_record(folder).settings.get("run_dir"):
        values["run_dir"] = str(folder)


def flags_from(flagfile: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a flagfile names, overridden by the given ones."""
    listed = read_flagfile(Path(flagfile)) if flagfile else {}
    return of(Settings, listed) | dict(given)


def settings_from(flagfile: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> Settings:
    return Settings.create(**flags_from(flagfile, given))


def of(cls: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that are fields of `cls`."""
    return {field.name: values[field.name] for field in dataclasses.fields(cls) if field.name in values}


def _arguments(line: str, source: str) -> Iterator[str]:
    """Splits a line into arguments, as a shell would for the command line."""
    while line and not line.startswith(("#", "//")):
        found = FLAG.match(line)
        if not found:
            raise HarrecError(f"{source}this is neither a flag nor a comment. Write --name=value, or begin with #.")
        name, value = found["name"].lower().replace("-", "_"), found["quoted"] or found["plain"]
        if value and name in (*PATHS, "flagfile") and not os.path.lexists(value):
            value = value.replace("\\", "/")
        is_bare = found["quoted"] is None and value is None and "=" not in found[0].split("#")[0]
        yield f"--{name}" if is_bare else f"--{name}={value or ''}"
        line = line[found.end() :]
