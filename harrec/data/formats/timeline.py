"""harrec's own timelines, as JSON or CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harrec.data import manifest
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import by_column, number, plain, unescaped
from harrec.data.tracks import Track

COLUMNS = {"start", "end", "label", "unknown"}
TRUTH = {"true": True, "1": True, "false": False, "0": False, "": False}


def recognises(document: Document) -> bool:
    if isinstance(document.json, dict):
        # A speech transcript has segments too, but no video or windows.
        return "segments" in document.json and not document.json.keys().isdisjoint({"video", "windows"})
    return bool(document.rows(_is_header))


def read(document: Document, found: Collector) -> None:
    if document.is_table:
        video = found.video()
        header, *rows = document.rows(_is_header)
        names = list(map(plain, header.cells))
        for row in rows:
            with found.at(f"line {row.line}"):
                _add(_segment(by_column(names, row.cells)), video, found, {})
    else:
        video = found.video(document.json.get("video") or "")
        tracks = {str(each["subject"]): _track(each) for each in document.json.get("tracks", ())}
        for count, segment in enumerate(document.json["segments"], 1):
            with found.at(f"segment {count}"):
                _add(segment, video, found, tracks)
    found.listing.throughout.add(video)


def _is_header(cells: Sequence[str]) -> bool:
    return set(map(plain, cells)) >= COLUMNS and not manifest.is_first_row(cells)


def _segment(cells: Mapping[str, str]) -> dict[str, Any]:
    # A spreadsheet translates True and False. Then the reason, which only unknown segments have, decides.
    unknown = TRUTH.get(cells["unknown"].lower(), bool(cells.get("unknownreason")))
    return {name: unescaped(cell) for name, cell in cells.items()} | {"unknown": unknown}


def _track(listed: Mapping[str, Any]) -> Track:
    rows = np.array(listed["boxes"], float).reshape(len(listed["boxes"]), 5)
    return Track(str(listed["subject"]), rows[:, 0], rows[:, 1:], float(rows[-1, 0]))


def _add(segment: Mapping[str, Any], video: Path, found: Collector, tracks: Mapping[str, Track]) -> None:
    start, end = number(segment["start"]), number(segment["end"])
    if segment.get("unknown"):
        found.listing.unseen.append((video, start, end))
    else:
        subject = "" if segment.get("subject") is None else str(segment["subject"])
        found.add(video, segment["label"], start, end, subject, drawn=tracks.get(subject))
