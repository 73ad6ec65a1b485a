"""The table of events that BORIS imports, as `write_boris` writes it. Each comment holds a status and the video."""

import math
from collections import defaultdict
from collections.abc import Sequence

from harrec.data import manifest
from harrec.data.formats.boris_observation import Mark, paired
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import by_column, number, plain, unescaped

COLUMNS = ("time", "subject", "code", "modifier", "comment")


def recognises(document: Document) -> bool:
    return bool(document.rows(_is_header))


def read(document: Document, found: Collector) -> None:
    header, *rows = document.rows(_is_header)
    names, marks = list(map(plain, header.cells)), defaultdict(list)
    for row in rows:
        cells, place = by_column(names, row.cells), f"line {row.line}"
        status, _, video = cells["comment"].partition(" ")
        with found.at(place):
            if status not in ("START", "STOP", "POINT"):
                raise ValueError("the comment does not begin with START, STOP or POINT. Export the events from BORIS")
            subject, code = unescaped(cells["subject"]), unescaped(cells["code"])
            marks[video].append(Mark(place, subject, code, cells["modifier"], number(cells["time"]), status))
    for video, of_video in marks.items():
        for event in paired(of_video, found):
            with found.at(event.place):
                if event.end == math.inf:
                    raise ValueError(f"{event.behaviour} is never stopped. Add its STOP")
                found.add(found.video(video), event.behaviour, event.start, event.end, event.subject)


def _is_header(cells: Sequence[str]) -> bool:
    return set(map(plain, cells)).issuperset(COLUMNS) and not manifest.is_first_row(cells)
