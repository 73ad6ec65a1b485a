"""A table as Markdown, CSV and PNG, and the figures that the papers publish."""

import csv
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from matplotlib.transforms import Bbox

from harrec.core.files import write_csv, write_text
from harrec.reporting import drawing


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caveats: Sequence[str] = ()

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        body = "".join(f"| {' | '.join(map(_escape, line))} |\n" for line in lines)
        return f"## {_escape(self.title)}\n\n{body}" + "".join(f"\n{_escape(caveat)}\n" for caveat in self.caveats)


def write_tables(folder: Path, heading: str, tables: Sequence[Table]) -> None:
    """Writes each table in three forms, and all of them as README.md."""
    for table in tables:
        write_text(folder / f"{table.name}.md", table.markdown())
        extra = {"caveat": " ".join(table.caveats)} if table.caveats else {}
        write_csv(
            folder / f"{table.name}.csv", [*table.header, *extra], ([*row, *extra.values()] for row in table.rows)
        )
        _draw(table, folder / f"{table.name}.png")
    write_text(folder / "README.md", "\n".join([f"# {heading}\n", *(table.markdown() for table in tables)]))


def published(name: str, dataset: str) -> list[dict[str, str]]:
    """The rows for one data set of a file in data/published."""
    text = (resources.files("harrec.published") / f"{name}.csv").read_text(encoding="utf-8")
    return [row for row in csv.DictReader(text.splitlines()) if row["dataset"] == dataset]


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def _escape(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))


def _draw(table: Table, path: Path) -> None:
    header = [textwrap.fill(name, 12) for name in table.header]
    letters = sum(
        max(len(line) for cell in column for line in cell.split("\n")) + 3
        for column in zip(header, *table.rows, strict=True)
    )
    with drawing.figure(
        max(6.5, 0.085 * letters), 1.2 + 0.28 * len(table.rows) + 0.35 * len(table.caveats), path
    ) as page:
        page.suptitle("\n".join([table.title, *table.caveats]), wrap=True, size=10)
        axis = page.subplots()
        axis.axis("off")
        drawn = axis.table([header, *table.rows], cellLoc="center", bbox=Bbox.unit())
        drawn.auto_set_font_size(False)
        drawn.auto_set_column_width(range(len(header)))
        for column in range(len(header)):
            drawn[0, column].set(height=drawn[0, column].get_height() * 2.2, facecolor="#edf2f7")
