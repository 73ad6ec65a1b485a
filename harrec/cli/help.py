"""What --help and --helpfull show."""

import textwrap
from collections.abc import Iterable, Iterator

from harrec.cli.commands import COMMANDS
from harrec.core.fields import as_flag
from harrec.runs.flagfile import FIELDS

WIDTH = 80
OVERVIEW = """\
harrec learns to recognise actions in video from your own examples.

  harrec --dataset=demo
  harrec train --data_dir=clips --run_dir=runs/mine    # one folder a class

{commands}

harrec COMMAND --help shows its everyday flags, and --helpfull all of them.
Flags may also be listed in --flagfile=FILE. With no command, harrec trains.
--version shows the release."""


def help_text(name: str | None, full: bool) -> str:
    """That of one command or, with no name, of the program."""
    if name:
        return "\n".join(_command_lines(name, full))
    overview = OVERVIEW.format(commands="\n".join(f"  {each:<11}{COMMANDS[each].summary}" for each in COMMANDS))
    return "\n\n".join([overview, *(help_text(each, full) for each in COMMANDS if full)])


def _command_lines(name: str, full: bool) -> Iterator[str]:
    command = COMMANDS[name]
    yield f"harrec {name} [flags] {command.inputs}".strip()
    yield _wrap(command.run.__doc__ or "", 2)
    yield ""
    yield from _flag_lines(command.everyday)
    others = [flag for flag in command.flags if flag not in command.everyday]
    if full and others:
        yield "\nFurther flags:"
        yield from _flag_lines(others)
    elif others:
        yield f"\nharrec {name} --helpfull shows {len(others)} more."


def _flag_lines(flags: Iterable[str]) -> Iterator[str]:
    for flag in flags:
        field = FIELDS[flag]
        choices = f" Values: {', '.join(field.metadata['choices'])}." if field.metadata["choices"] else ""
        yield f"  {as_flag(flag, field.default)}"
        yield _wrap(field.metadata["help"] + choices, 6)


def _wrap(text: str, indent: int) -> str:
    return textwrap.fill(" ".join(text.split()), WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)
