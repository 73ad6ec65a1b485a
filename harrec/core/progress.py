"""Where work reports to. By default that is the terminal; `listening` sends it elsewhere."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from harrec.core.terminal import Terminal

T = TypeVar("T")


class Listener(Protocol):
    def say(self, text: str) -> None:
        """Hears what is going on."""

    def show(self, text: str) -> None:
        """Hears a result."""

    def show_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Hears a table of results."""

    def track(self, items: Iterable[T], description: str, total: float | None, transient: bool) -> Iterator[T]:
        """Yields `items`, and so learns how far a step has come. A `transient` step needs no record once it is done."""


_TERMINAL = Terminal()
_listener: ContextVar[Listener] = ContextVar("listener", default=_TERMINAL)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Sends all that the block reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def say(text: str) -> None:
    _listener.get().say(text)


def show(text: str) -> None:
    _listener.get().show(text)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    _listener.get().show_table(header, rows)


def track(items: Iterable[T], description: str, total: float | None = None, transient: bool = False) -> Iterator[T]:
    return _listener.get().track(items, description, total, transient)
