"""BORIS's exports. Aggregated events have a row for each event, and tabular events one for each start and stop.

The new layout lists an observation's videos and their lengths in every row. The old one names only the event's video
and the total length, and its tabular form has the videos and the offset above the table.
"""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harrec.core.errors import HarrecError
from harrec.data.cells import Row, tidy
from harrec.data.formats.boris_observation import LATE_SECONDS, Event, Mark, Observation, collect, paired
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import number, plain
from harrec.data.listing import some

# Each field's names, best first. `path` and `label` are what people rename columns to, to make a manifest.
FIELDS = {
    "observation": ("observationid",),
    "source": ("source",),
    "offset": ("timeoffset",),
    "lengths": ("mediaduration",),
    "total": ("totallength", "totalmedialength"),
    "media": ("mediafilename", "mediafilepath", "mediafile", "path"),
    "subject": ("subject",),
    "behaviour": ("behavior", "label"),
    "status": ("behaviortype", "status"),
    "time": ("time",),
    "start": ("start",),
    "stop": ("stop",),
}
# The user's own variables lie between these and the other fields, and may have the name of either.
BEFORE_VARIABLES = ("observation", "source", "offset", "lengths", "total")
ABSENT = ("", "NA", "LIVE", "Not found")
PLAYER = re.compile(r"player #\d+: ?", re.IGNORECASE)


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, str]  # All of FIELDS, and the modifiers. Those that the table lacks are blank.


@dataclass(frozen=True)
class Preamble:
    """What an old tabular export says above its table."""

    name: str
    files: list[str]
    offset: str


def recognises(document: Document) -> bool:
    return any(_is_header(row.cells) for row in document.rows(_is_first_row))


def read(document: Document, found: Collector) -> None:
    rows = document.rows(_is_first_row)
    top = next(index for index, row in enumerate(rows) if _is_header(row.cells))
    preamble, header = _preamble(rows[:top]), rows[top].cells
    places = _places(header)
    modifiers = [index for index, name in enumerate(header) if plain(name).startswith("modifier")]
    records = defaultdict(list)
    for row in rows[top + 1 :]:
        if row.cells != header:  # Exports that were joined end to end repeat it.
            cells = row.cells + [""] * (len(header) - len(row.cells))
            fields = dict.fromkeys(FIELDS, "") | {field: cells[index] for field, index in places.items()}
            fields["modifiers"] = "|".join(cells[index] for index in modifiers)
            records[tidy(fields["observation"]) or preamble.name].append(Record(f"line {row.line}", fields))
    chosen = found.choose("observations", list(records), list(records))
    observations, live = [], []
    for name in (name for name in records if name in chosen):
        with found.at(f"observation {name}"):
            events = _events(records[name], "start" in places and "stop" in places, found)
            if observation := _observation(name, records[name], events, preamble, found):
                observations.append(observation)
            else:
                live.append(name)
    if live:
        found.note(f"these observations have no video, and are left out: {some(live)}")
    collect(observations, found)


def _is_first_row(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and ("observationid" in map(plain, cells) or _is_header(cells))


def _is_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    if names.isdisjoint(FIELDS["behaviour"]) or names.isdisjoint(("observationid", "mediafilepath")):
        return False
    return {"start", "stop"} <= names or ("time" in names and not names.isdisjoint(FIELDS["status"]))


def _places(header: Sequence[str]) -> dict[str, int]:
    names, places = list(map(plain, header)), {}
    for field, spellings in FIELDS.items():
        if name := next((spelling for spelling in spellings if spelling in names), None):
            indices = [index for index, other in enumerate(names) if other == name]
            places[field] = indices[0] if field in BEFORE_VARIABLES else indices[-1]
    return places


def _preamble(rows: Sequence[Row]) -> Preamble:
    values: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        values[plain(row.cells[0])] += row.cells[1:2]
    return Preamble("".join(values["observationid"][:1]) or "1", values["player1"], "".join(values["timeoffset"][:1]))


def _events(records: Sequence[Record], is_aggregated: bool, found: Collector) -> list[Event]:
    events, marks = [], []
    for record in records:
        fields = record.fields
        subject, behaviour, status = fields["subject"], fields["behaviour"], fields["status"].upper()
        with found.at(record.place):
            if is_aggregated:
                start = number(fields["start"])
                if fields["stop"] not in ABSENT:
                    stop = number(fields["stop"])
                else:
                    stop = start if status == "POINT" else math.inf
                events.append(Event(record.place, subject, behaviour, start, stop))
            elif status in ("START", "STOP", "POINT"):
                marks.append(
                    Mark(record.place, subject, behaviour, fields["modifiers"], number(fields["time"]), status)
                )
            else:
                raise ValueError(f"the status {status!r} is not START, STOP or POINT. Correct it")
    return events + paired(marks, found)


def _observation(
    name: str, records: Sequence[Record], events: list[Event], preamble: Preamble, found: Collector
) -> Observation | None:
    """None if it was not coded from a video."""
    fields = records[0].fields
    if PLAYER.match(fields["source"]):
        files = PLAYER.split(fields["source"])[1].rstrip("| ").split(";")
    else:
        files = preamble.files or _files_of_events(records)
    if not files:
        return None
    videos = [found.video(file.strip()) for file in files]
    stated = fields["lengths"].split("|")[0].split(";")
    if len(stated) == len(videos) and not any(length in ABSENT for length in stated):
        lengths = list(map(number, stated))
    else:
        lengths = _measured_lengths(videos, fields["total"], found)
    observation = Observation.end_to_end(name, videos, lengths, number(fields["offset"] or preamble.offset or 0))
    observation.events = events
    return observation


def _files_of_events(records: Sequence[Record]) -> list[str]:
    """The videos that have events, in the order in which they were played."""
    named = [record.fields for record in records if record.fields["media"] not in ABSENT]
    if len({fields["media"] for fields in named}) > 1:
        named.sort(key=lambda fields: number(fields["start"] or fields["time"]))
    return list(dict.fromkeys(fields["media"] for fields in named))


def _measured_lengths(videos: list[Path], total: str, found: Collector) -> list[float]:
    """The last video is not needed. If it is there, it shows whether the export has left out any other."""
    lengths = [found.open(video, "the length of each video").end for video in videos[:-1]]
    if total in ABSENT:
        return [*lengths, math.inf]
    remainder = number(total) - sum(lengths)
    try:
        last = found.open(videos[-1], "the length of each video").end
    except HarrecError:
        last = remainder
    if abs(last - remainder) > LATE_SECONDS * len(videos):
        raise ValueError(
            f"it is {number(total):g} s long, but the videos that it names last {sum(lengths) + last:g} s, so its "
            "times cannot be placed. Give the .boris project, which lists every video"
        )
    return [*lengths, remainder]
