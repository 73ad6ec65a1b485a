"""From arguments to a checked call, and the help."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harrec.cli.commands import COMMANDS, TRAINING, Call
from harrec.core.errors import HarrecError, suggest
from harrec.core.fields import as_flag
from harrec.core.options import Options
from harrec.core.settings import Settings
from harrec.runs import flagfile

WIDTH = 100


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
    taken = [flag for flag, field in flagfile.FIELDS.items() if field.metadata["topic"] in command.topics]
    if unused := [flag for flag in typed if flag not in taken]:
        raise HarrecError(f"{name} does not take --{unused[0]}. See harrec {name} --help.")
    most = len(words) if "..." in command.inputs else len(command.inputs.split())
    needs_one = command.inputs and not command.inputs.startswith("[")
    if len(words) > most or (needs_one and not words):
        extra = f"{words[most]} is one argument too many. " if words else ""
        raise HarrecError(f"{extra}Use: harrec {name} [flags] {command.inputs}".strip())
    values = {flag: value for flag, value in (listed | typed).items() if flag in taken}
    given = flagfile.of(Settings, values)
    return Call(name, Settings.create(**given), given, Options.create(**flagfile.of(Options, values)), words)


def help_text(name: str | None) -> str:
    lines = []
    if name is None:
        lines += ["harrec recognises human actions in video. With no command it trains.", ""]
        lines += ["  harrec --dataset=demo", "  harrec train --data_dir=clips --run_dir=runs/mine"]
        lines += [
            "  harrec predict --run_dir=runs/mine video.mp4",
            "",
            "Flags may also be listed in --flagfile=FILE.",
            "",
        ]
    for each in [name] if name else COMMANDS:
        command = COMMANDS[each]
        lines += [f"harrec {each} [flags] {command.inputs}".strip(), _wrap(command.run.__doc__ or "", 2)]
        topics = set(command.topics)
        if name is None and each != "train" and topics >= set(TRAINING) - {"run"}:
            topics -= set(TRAINING)
            lines.append("  It takes train's flags" + (", and:" if topics else "."))
        for flag, field in flagfile.FIELDS.items():
            if field.metadata["topic"] in topics:
                choices = f" Values: {', '.join(field.metadata['choices'])}." if field.metadata["choices"] else ""
                lines += [f"    {as_flag(flag, field.default)}", _wrap(field.metadata["help"] + choices, 8)]
        lines.append("")
    return "\n".join(lines)


def _exists(word: str) -> bool:
    return "=" not in word and Path(word).exists()


def _wrap(text: str, indent: int) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)
