"""A BORIS observation, whichever file it came from, and the way from its clock to each video's."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harrec.data.cells import tidy
from harrec.data.clips import Clip
from harrec.data.formats.collector import Collector
from harrec.data.listing import some

NO_SUBJECT = "No focal subject"
LATE_SECONDS = 1.0  # Players differ by up to this on a video's length.
SLIVER_SECONDS = 0.05  # What an event leaves in a neighbouring video may hold no frame if it is shorter.


@dataclass(frozen=True)
class Event:
    """On the observation's clock."""

    place: str
    subject: str
    behaviour: str
    start: float
    end: float  # Infinite if the event was never stopped.


@dataclass(frozen=True)
class Mark:
    """One press of a key: a point event, or one end of a state event."""

    place: str
    subject: str
    behaviour: str
    modifiers: str
    time: float
    status: str  # START, STOP or POINT. STATE is a start or a stop, in turn.


@dataclass
class Observation:
    name: str
    videos: list[Path]
    starts: list[float]  # When each video starts on the observation's clock. They rise.
    ends: list[float]  # The last is infinite if that video's length is not known.
    events: list[Event] = field(default_factory=list)
    unwatched: list[tuple[float, float]] = field(default_factory=list)

    @classmethod
    def end_to_end(cls, name: str, videos: list[Path], lengths: Sequence[float], offset: float) -> "Observation":
        """BORIS's clock starts at the offset, and runs on from each video into the next."""
        edges = list(itertools.accumulate(lengths, initial=offset))
        return cls(name, videos, edges[:-1], edges[1:])

    def pieces(self, start: float, end: float) -> Iterator[tuple[Path, float, float]]:
        """Yields the part of a span that lies in each video, on that video's clock."""
        first = max(bisect.bisect_right(self.starts, start) - 1, 0)
        for index in range(first, bisect.bisect_right(self.starts, end)):
            begins, ends = self.starts[index], self.ends[index]
            piece_start, piece_end = max(start, begins), min(end, ends)
            is_whole = (piece_start, piece_end) == (start, end)
            if is_whole or piece_end - piece_start >= SLIVER_SECONDS:
                yield self.videos[index], round(piece_start - begins, 9), round(piece_end - begins, 9)


def paired(marks: Sequence[Mark], found: Collector) -> list[Event]:
    """Joins each start to the next stop of the same subject, behaviour and modifiers, as BORIS does."""
    events, running = [], dict[tuple[str, str, str], Mark]()
    for mark in sorted(marks, key=lambda mark: (mark.time, mark.status != "STOP")):
        key = tidy(mark.subject), tidy(mark.behaviour), mark.modifiers
        if mark.status == "POINT":
            events.append(Event(mark.place, mark.subject, mark.behaviour, mark.time, mark.time))
        elif key in running and mark.status != "START":
            start = running.pop(key)
            events.append(Event(start.place, mark.subject, mark.behaviour, start.time, mark.time))
        elif key not in running and mark.status != "STOP":
            running[key] = mark
        else:
            with found.at(mark.place):
                raise ValueError(
                    f"{mark.behaviour} has a {mark.status} out of turn. Pair each START with one STOP, or export the "
                    "whole observation"
                )
    events += [Event(mark.place, mark.subject, mark.behaviour, mark.time, math.inf) for mark in running.values()]
    return sorted(events, key=lambda event: event.start)


def collect(observations: Sequence[Observation], found: Collector) -> None:
    """Adds the observations' events. If two of them code the same thing, the user must choose."""
    clips = {}
    for observation in observations:
        first = len(found.listing.clips)
        _add(observation, found)
        clips[observation.name] = found.listing.clips[first:]
    if not found.tiers.wanted and (rivals := _rivals(clips)):
        found.choose(f"observations, of which {' and '.join(rivals)} code the same events", list(clips), None)


def _add(observation: Observation, found: Collector) -> None:
    unseen, unclosed = list(observation.unwatched), []
    for event in observation.events:
        if event.end == math.inf:
            unseen.append((event.start, event.end))
            unclosed.append(f"{event.behaviour} at {event.start:g} s")
            continue
        with found.at(event.place):
            _require_inside(event, observation)
            pieces = list(observation.pieces(event.start, event.end))
            if not pieces:
                found.note(f"{event.behaviour} at {event.start:g} s lies at a video's very edge, and is left out")
            subject = None if tidy(event.subject) == NO_SUBJECT else event.subject
            for video, start, end in pieces:
                found.add(video, event.behaviour, start, end, subject)
    if unclosed:
        found.note(
            f"in {observation.name}, these are never stopped and are left out: {some(unclosed)}. "
            "If the missing stop is an earlier one, add it in BORIS, or the events after it are wrong"
        )
    if observation.events:  # Without any, it may only have been set up.
        found.listing.throughout.update(observation.videos)
        for span in unseen:
            found.listing.unseen += observation.pieces(*span)


def _require_inside(event: Event, observation: Observation) -> None:
    if event.end < event.start:
        raise ValueError(f"{event.behaviour} stops before it starts. Correct one of its times")
    if event.end < observation.starts[0] or event.end > observation.ends[-1] + LATE_SECONDS:
        raise ValueError(
            f"{event.behaviour} from {event.start:g} to {event.end:g} s lies outside the videos. "
            "Check the observation's time offset, or give the .boris project"
        )


def _rivals(clips: dict[str, list[Clip]]) -> tuple[str, str] | None:
    """Two observations in which one subject does the same thing at the same time, as when two people code a video."""
    spans = defaultdict(list)
    for name, of_observation in clips.items():
        for clip in of_observation:
            spans[clip.path, clip.label, clip.subject].append((clip.start or 0, clip.end or 0, name))
    for alike in spans.values():
        latest_end, owner = -math.inf, ""
        for start, end, name in sorted(alike):
            if name != owner and (start < latest_end or start == end == latest_end):
                return owner, name
            if end > latest_end:
                latest_end, owner = end, name
    return None
