"""Timelines as an offline page, and as the table that a study needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harrec.core.files import write_csv, write_text
from harrec.reporting.templates import render

Bout = tuple[str, float, float]  # A label, and seconds on the player's clock.
SUMMARY_COLUMNS = ("recording", "label", "bouts", "total_seconds", "mean_seconds", "share_of_time", "first_onset")
PERSON_COLUMNS = ("subject", "seconds_in_view")
SUMMARY, PAGE = "summary.csv", "timelines.html"
TICKS = 6


@dataclass(frozen=True)
class Ethogram:
    name: str
    start: float
    end: float
    found: Sequence[Bout]
    truth: Sequence[Bout] | None = None
    subject: str | None = None  # Whose it is. Then `start` and `end` are when they are seen.

    def bouts(self, label: str, true: bool = False) -> list[tuple[float, float]]:
        """The start and end of each, as far as it lies in this span."""
        bouts = (self.truth or ()) if true else self.found
        spans = ((max(start, self.start), min(end, self.end)) for name, start, end in bouts if name == label)
        return sorted((start, end) for start, end in spans if start < end)

    @property
    def labels(self) -> list[str]:
        return sorted({label for label, _, _ in (*self.found, *(self.truth or ()))})

    @property
    def ticks(self) -> list[float]:
        return [self.start + (self.end - self.start) * i / (TICKS - 1) for i in range(TICKS)]


def summary_rows(ethograms: Sequence[Ethogram], classes: Sequence[str]) -> list[tuple[Any, ...]]:
    """One row for each ethogram and class, even if it has no bout. Its last cells are those of `PERSON_COLUMNS`."""
    rows = []
    for each in ethograms:
        for label in classes:
            bouts = each.bouts(label)
            total = sum(end - start for start, end in bouts)
            mean, onset = (round(total / len(bouts), 3), bouts[0][0]) if bouts else (None, None)
            share, seen = round(total / (each.end - each.start), 4), round(each.end - each.start, 3)
            person = (each.subject, seen) if each.subject else (None, 0)
            rows.append((each.name, label, len(bouts), round(total, 3), mean, share, onset, *person))
    return rows


def write_summary(path: Path, ethograms: Sequence[Ethogram], classes: Sequence[str], of_people: bool) -> None:
    columns = (*SUMMARY_COLUMNS, *PERSON_COLUMNS) if of_people else SUMMARY_COLUMNS
    write_csv(path, columns, (row[: len(columns)] for row in summary_rows(ethograms, classes)))


def write_page(
    path: Path, ethograms: Sequence[Ethogram], errors: Sequence[str] = (), metrics: dict[str, Any] | None = None
) -> None:
    """`metrics` is what metrics.json holds, if the recordings were annotated."""
    write_text(path, render("timelines.html", ethograms=ethograms, errors=errors, metrics=metrics))
