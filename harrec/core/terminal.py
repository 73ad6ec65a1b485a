"""The listener that prints. Results go to standard output and the rest to standard error. Text is never markup."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table

T = TypeVar("T")


class Terminal:
    def __init__(self) -> None:
        self._results = Console(markup=False, highlight=False, emoji=False)
        self._messages = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def say(self, text: str) -> None:
        self._messages.print(text, soft_wrap=True)

    def show(self, text: str) -> None:
        # On one terminal, only the console that draws a progress bar can print above it.
        share_a_terminal = self._results.is_terminal and self._messages.is_terminal
        (self._messages if share_a_terminal else self._results).print(text, soft_wrap=True)

    def show_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=box.SIMPLE_HEAD)
        for name in header:
            table.add_column(name, overflow="fold")
        for row in rows:
            table.add_row(*map(str, row))
        self._results.print(table)

    def track(self, items: Iterable[T], description: str, total: float | None, transient: bool) -> Iterator[T]:
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
        )
        can_redraw = self._messages.is_terminal or self._messages.is_jupyter
        with progress.Progress(
            *columns,
            console=self._messages,
            redirect_stdout=False,
            refresh_per_second=2,
            transient=transient,
            disable=transient and not can_redraw,
        ) as bar:
            yield from bar.track(items, total=total, description=description)
