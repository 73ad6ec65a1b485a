"""From arguments to a checked call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harrec.cli.commands import COMMANDS, Call
from harrec.core.errors import HarrecError, suggest
from harrec.core.options import Options
from harrec.core.settings import Settings
from harrec.runs import flagfile


def read_call(arguments: Sequence[str]) -> Call:
    """Flags that are typed override those of flagfiles. A flagfile may hold flags that the command does not take."""
    # A file whose name begins with a dash is not a flag.
    typed, words = flagfile.parse(
        [f"./{a}" if a[:1] == "-" and Path(a).suffix and _exists(a) else a for a in arguments]
    )
    name = words.pop(0) if words else "train"
    if name not in COMMANDS:
        raise HarrecError(f"There is no command {name}.{suggest(name, COMMANDS) or ' See harrec --help.'}")
    command = COMMANDS[name]
    listed: dict[str, Any] = {}
    for path in typed.pop("flagfile", []):
        listed |= flagfile.read_flagfile(Path(path).expanduser())
    taken = command.flags
    if unused := [flag for flag in typed if flag not in taken]:
        raise HarrecError(f"{name} does not take --{unused[0]}. See harrec {name} --helpfull.")
    most = len(words) if "..." in command.inputs else len(command.inputs.split())
    needs_one = command.inputs and not command.inputs.startswith("[")
    if len(words) > most or (needs_one and not words):
        extra = f"{words[most]} is one argument too many. " if words else ""
        raise HarrecError(f"{extra}Use: harrec {name} [flags] {command.inputs}".strip())
    values = {flag: value for flag, value in (listed | typed).items() if flag in taken}
    given = flagfile.of(Settings, values)
    return Call(name, Settings.create(**given), given, Options.create(**flagfile.of(Options, values)), words)


def _exists(word: str) -> bool:
    return "=" not in word and Path(word).exists()
