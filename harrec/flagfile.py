"""Read flags from the command line and from flagfiles, as people save and type them."""

import dataclasses
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from harrec.errors import HarrecError, suggest
from harrec.files import read_text
from harrec.options import Options
from harrec.run_record import FLAGS, RECORD, read_record
from harrec.settings import PATHS, Settings

FIELDS = {field.name: field for cls in (Settings, Options) for field in dataclasses.fields(cls)}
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
    """Returns the flags that are given, by name, and the other arguments."""
    parser = flags.FlagValues()
    for name, field in FIELDS.items():
        is_switch = field.type in (bool, bool | None)  # Then --name and --noname need no value.
        parser[name] = flags.Flag(flags.ArgumentParser(), None, name, None, name, boolean=is_switch)
    flags.DEFINE_multi_string("flagfile_", [], "absl's own reader takes no byte-order mark or quotes.", parser)
    try:
        rest = parser(["harrec", *(re.sub(r"^--?flagfile(?==|$)", "--flagfile_", word) for word in arguments)])[1:]
    except flags.UnrecognizedFlagError as error:
        near = suggest(f"--{error.flagname}", [f"--{name}" for name in (*FIELDS, "flagfile")])
        raise HarrecError(f"{source}There is no flag --{error.flagname}.{near or ' See harrec --help.'}") from None
    except flags.Error as error:
        raise HarrecError(f"{source}{str(error).replace('flagfile_', 'flagfile')}. See harrec --help.") from None
    given = {name: parser[name].value for name in FIELDS if parser[name].present}
    return given | ({"flagfile": parser["flagfile_"].value} if parser["flagfile_"].present else {}), rest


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
