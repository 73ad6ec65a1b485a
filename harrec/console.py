"""Messages, tables and progress bars. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table

T = TypeVar("T")

results = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    """Tells the user what is going on, on standard error."""
    messages.print(text, soft_wrap=True)


def show(text: str) -> None:
    """Prints a result, on standard output."""
    # On one terminal, only the console that draws a progress bar can print above it.
    (messages if results.is_terminal and messages.is_terminal else results).print(text, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    results.print(table)


def track(items: Iterable[T], description: str, total: float | None = None, transient: bool = False) -> Iterator[T]:
    """Yields `items` under a progress bar with the time left."""
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    hidden = transient and not (messages.is_terminal or messages.is_jupyter)
    with progress.Progress(
        *columns, console=messages, redirect_stdout=False, refresh_per_second=2, transient=transient, disable=hidden
    ) as bar:
        yield from bar.track(items, total=total, description=description)
