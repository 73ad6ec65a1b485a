"""Dataclass fields that carry their own help, range and choices, so that each setting is described once."""

import dataclasses
import numbers
import os
import re
import typing
from collections.abc import Mapping
from typing import Any

from harrec.core.errors import HarrecError, suggest

AUTO = "auto"  # How a flag spells None, which leaves the choice to harrec.
TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def option(
    default: Any, topic: str, help: str, between: tuple[float, float] | None = None, choices: tuple[str, ...] = ()
) -> Any:
    """Declares a setting. `topic` decides which commands take it."""
    return dataclasses.field(
        default=default, metadata={"topic": topic, "help": help, "between": between, "choices": choices}
    )


def convert(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives each value the type of its field in `cls`, and checks it."""
    fields = {field.name: field for field in dataclasses.fields(cls)}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in fields:
            raise HarrecError(f"There is no setting {name}.{suggest(name, fields)}")
        field = fields[name]
        if typing.get_origin(field.type) is tuple:
            items = value if isinstance(value, list | tuple) else str(value).split(",")
            kind = typing.get_args(field.type)[0]
            values[name] = tuple(_convert(field, kind, item) for item in items if str(item).strip())
        elif type(None) not in typing.get_args(field.type):
            values[name] = _convert(field, field.type, value)
        elif value is None or str(value).strip().casefold() == AUTO:
            values[name] = None
        else:
            values[name] = _convert(field, typing.get_args(field.type)[0], value)
    return values


def as_flag(name: str, value: Any) -> str:
    """Spells a setting as a line of a flagfile."""
    if value is None:
        value = AUTO
    elif isinstance(value, bool):
        value = str(value).lower()
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f'--{name}="{text}"' if re.search(r"[\s\"']", text) else f"--{name}={text}"


def _convert(field: dataclasses.Field, kind: Any, value: Any) -> Any:
    typed = f"--{field.name}={value}"
    if not isinstance(value, str | os.PathLike | numbers.Real):
        raise HarrecError(f"{typed} must be text or a number.")
    if kind is bool:
        if (word := str(value).strip().casefold()) not in TRUTH:
            raise HarrecError(f"{typed} must be true or false.")
        return TRUTH[word]
    if kind is str:
        choices = field.metadata["choices"]
        if not choices:
            return os.path.expanduser(str(value))  # noqa: PTH111 (Path would rewrite URLs and patterns)
        word = str(value).strip()
        for choice in choices:
            if choice.casefold() == word.casefold():
                return choice
        raise HarrecError(f"{typed} is not one of {', '.join(choices)}.{suggest(word, choices)}")
    low, high = field.metadata["between"]
    try:
        if low <= (number := kind(str(value))) <= high:
            return number
    except ValueError:
        pass
    noun = "whole number" if kind is int else "number"
    raise HarrecError(f"{typed} must be a {noun} from {low:.10g} to {high:.10g}.")
