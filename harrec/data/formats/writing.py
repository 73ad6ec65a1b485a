"""Write one video's annotations for ELAN or BORIS, where a person can correct them. Both keep milliseconds."""

import csv
import datetime
import heapq
import io
import itertools
import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import xlsxwriter

from harrec.core.errors import HarrecError
from harrec.core.files import atomic, write_text
from harrec.data.annotation import Annotation
from harrec.data.cells import tidy
from harrec.data.formats import boris_events
from harrec.data.formats.values import escaped
from harrec.data.formats.videos import absolute

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
EAF_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}
TIER_TYPE = "actions"

Cells = Sequence[str | float]


@dataclass(frozen=True, order=True)
class Span:
    start_ms: int
    end_ms: int
    label: str
    subject: str


def write_eaf(path: Path, video: Path, annotations: Sequence[Annotation], folder: Path | None = None) -> None:
    """Writes an ELAN file. Each subject has a tier, and more of them where annotations overlap, as ELAN demands.

    `folder` is where the file will lie, if it is to be moved.
    """
    now = datetime.datetime.now().astimezone().isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", EAF_SCHEMA, AUTHOR="harrec", DATE=now, FORMAT="2.8", VERSION="2.8")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _media(absolute(video), absolute(folder or path.parent)))
    spans = _spans(annotations, None)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(spans))
    order, by_subject = SubElement(root, "TIME_ORDER"), defaultdict(list)
    for span in spans:
        by_subject[span.subject].append(span)
    lanes = [(subject, lane) for subject in sorted(by_subject) for lane in _lanes(by_subject[subject])]
    slots, numbers = [], itertools.count(1)
    for count, (subject, lane) in enumerate(lanes or [("", [])], 1):
        name = f"harrec {count} {subject}".strip()
        tier = SubElement(root, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF=TIER_TYPE)
        if subject:
            tier.set("PARTICIPANT", subject)
        for span, number in zip(lane, numbers, strict=False):
            first, last = f"ts{2 * number - 1}", f"ts{2 * number}"
            slots += [(span.start_ms, first), (span.end_ms, last)]
            references = {"ANNOTATION_ID": f"a{number}", "TIME_SLOT_REF1": first, "TIME_SLOT_REF2": last}
            annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", references)
            SubElement(annotation, "ANNOTATION_VALUE").text = span.label
    for milliseconds, name in sorted(slots, key=lambda slot: slot[0]):
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(milliseconds))
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=TIER_TYPE, TIME_ALIGNABLE="true", GRAPHIC_REFERENCES="false")
    indent(root)
    text = NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def write_boris(path: Path, video: Path, seconds: float, fps: float, annotations: Sequence[Annotation]) -> None:
    """Writes a row for each start and stop in a video that lasts `seconds`.

    BORIS imports an .xlsx `path` into an open observation. Any other is tab-separated text, whose rows are pasted into
    its list of events.
    """
    alike, rows = defaultdict(list), list[Cells]()
    for span in _spans(annotations, seconds):
        alike[span.subject, span.label].append(span)
    where = absolute(video).as_posix()
    for (subject, label), spans in alike.items():
        # BORIS pairs starts and stops in turn, so a span that overlaps another like it needs a modifier of its own.
        for count, lane in enumerate(_lanes(spans), 1):
            modifier = f"overlap {count}" if count > 1 else ""
            for status, time in itertools.chain.from_iterable(map(_marks, lane)):
                rows.append((time, subject, label, modifier, f"{status} {where}", round(time * fps)))
    table = [(*boris_events.COLUMNS, "frame index"), *sorted(rows, key=lambda row: row[0])]
    if path.suffix.lower() == ".xlsx":
        _write_workbook(path, table)
    else:
        _write_tabs(path, table)


def _spans(annotations: Iterable[Annotation], seconds: float | None) -> list[Span]:
    spans = []
    for annotation in annotations:
        end = seconds if annotation.end is None else annotation.end
        if end is None:
            raise HarrecError(f"The annotation {annotation.label} has no end. Give it the video's length.")
        start_ms, end_ms = (round(round(float(time), 3) * 1000) for time in (annotation.start or 0, end))
        spans.append(Span(start_ms, end_ms, tidy(annotation.label), tidy(annotation.subject or "")))
    return spans


def _lanes(spans: Iterable[Span]) -> list[list[Span]]:
    """Deals the spans into as few lists as can each be free of overlap."""
    lanes: list[list[Span]] = []
    ends: list[tuple[int, int]] = []  # A heap of each lane's end and index.
    for span in sorted(spans):
        if ends and ends[0][0] <= span.start_ms:
            _, index = heapq.heappop(ends)
        else:
            index = len(lanes)
            lanes.append([])
        lanes[index].append(span)
        heapq.heappush(ends, (span.end_ms, index))
    return lanes


def _media(video: Path, folder: Path) -> dict[str, str]:
    """ELAN does not escape the characters of its URLs."""
    kind = mimetypes.guess_type(video.name)[0] or "video/*"
    media = {"MEDIA_URL": f"file:///{video.as_posix().lstrip('/')}", "MIME_TYPE": kind}
    with suppress(ValueError):  # There is no relative path from one Windows drive to another.
        relative = Path(os.path.relpath(video, folder)).as_posix()
        media["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    return media


def _marks(span: Span) -> list[tuple[str, float]]:
    if span.start_ms == span.end_ms:
        return [("POINT", span.start_ms / 1000)]
    return [("START", span.start_ms / 1000), ("STOP", span.end_ms / 1000)]


def _write_tabs(path: Path, table: Iterable[Cells]) -> None:
    text = io.StringIO()
    rows = ([escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in table)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    write_text(path, text.getvalue().removesuffix("\n"))  # BORIS refuses to paste text that ends in an empty line.


def _write_workbook(path: Path, table: Iterable[Cells]) -> None:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("events")
        for index, row in enumerate(table):
            for column, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write_number(index, column, cell)
                elif cell:
                    sheet.write_string(index, column, cell)  # As text, it is never run as a formula.
    with atomic(path) as partial:
        partial.write_bytes(content.getvalue())
