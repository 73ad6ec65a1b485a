"""BORIS's own file, .boris."""

import math
from typing import Any

from harrec.data.formats.boris_observation import Mark, Observation, collect, paired
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import number
from harrec.data.listing import some


def recognises(document: Document) -> bool:
    return isinstance(document.json, dict) and {"observations", "behaviors_conf"} <= document.json.keys()


def read(document: Document, found: Collector) -> None:
    entries = document.json["observations"]
    statuses = {
        behaviour["code"]: "STATE" if "state" in behaviour["type"].lower() else "POINT"
        for behaviour in document.json["behaviors_conf"].values()
    }
    usable = [name for name, entry in entries.items() if entry["type"] == "MEDIA" and entry["events"]]
    chosen, observations = found.choose("observations", usable, usable), []
    if not found.tiers.wanted and (others := [name for name in entries if name not in chosen]):
        found.note(f"these observations have no video or no events, and are left out: {some(others)}")
    for name in usable:
        if name in chosen:
            with found.at(f"observation {name}"):
                observation = _observation(name, entries[name], found)
                observation.events = paired([_mark(name, event, statuses) for event in entries[name]["events"]], found)
                observations.append(observation)
    collect(observations, found)


def _observation(name: str, entry: dict[str, Any], found: Collector) -> Observation:
    files, info = entry["file"]["1"], entry.get("media_info", {})
    if not files:
        raise ValueError("its first player has no video. Add one in BORIS")
    if sum(map(bool, entry["file"].values())) > 1:
        found.note(f"{name} has several players, and only the videos of the first are read")
    videos, stated = [found.video(file) for file in files], info.get("length", {})
    lengths = [
        number(stated[file]) if stated.get(file) else found.open(video, "the length of each video").end
        for file, video in zip(files, videos, strict=True)
    ]
    offset = number(entry.get("time offset") or 0)
    observation = Observation.end_to_end(name, videos, lengths, offset)
    first, last = map(number, entry.get("observation time interval", (0, 0)))
    if entry.get("media_creation_date_as_offset"):
        if first or last:
            raise ValueError("it has both a time interval and dates as offsets, which is not read. Remove the interval")
        starts = [offset + number(info["media_creation_time"][file]) for file in files]
        in_order = sorted(zip(starts, lengths, videos, strict=True))
        ends = [start + length for start, length, _ in in_order]
        return Observation(name, [video for _, _, video in in_order], sorted(starts), ends)
    if first:
        observation.unwatched.append((offset, offset + first))
    if last:
        observation.unwatched.append((offset + last, math.inf))
    return observation


def _mark(observation: str, event: list[Any], statuses: dict[str, str]) -> Mark:
    time, subject, behaviour, modifiers, *_ = event
    if behaviour not in statuses:
        raise ValueError(f"{behaviour} is not in the ethogram, so it could be a state or a point. Add it in BORIS")
    return Mark(f"observation {observation}", subject, behaviour, modifiers, number(time), statuses[behaviour])
