"""Label live video. Only the latest window is kept, so a slow machine skips footage and never falls behind."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from harrec.data.timelines import block_seconds
from harrec.data.tracks import Track
from harrec.inference.live_people import Crowd
from harrec.inference.live_sequence import Follower
from harrec.inference.people import NOBODY, NOBODY_IN_VIEW, PeopleRecognizer
from harrec.inference.recognizer import Recognizer
from harrec.inference.timeline import Segment
from harrec.video.reader import Video
from harrec.video.sources import RecentFrames, Timed, live_frames

MOST_FPS = 60  # Frames that come faster are dropped.
USUAL_HOP = 0.5  # Seconds.
LEAST_SHARE_SEEN = 1 / 3  # A person who is seen for less of a window gets no answer in it.


class _Reader(threading.Thread):
    def __init__(self, source: str, window: float) -> None:
        super().__init__(daemon=True)
        self.source, self.window = source, window
        self.frames: deque[Timed] = deque()
        self.arrived, self.ended, self.error = 0.0, False, list[Exception]()
        self.changed, self.stop = threading.Condition(), threading.Event()

    def run(self) -> None:
        try:
            for moment, frame in live_frames(self.source, self.stop):
                with self.changed:
                    if not self.frames or moment - self.frames[-1][0] > 0.9 / MOST_FPS:
                        self.frames.append((moment, frame))
                    while len(self.frames) > 1 and moment - self.frames[0][0] >= self.window - 1e-4:
                        self.frames.popleft()
                    self.arrived = time.monotonic()
                    self.changed.notify()
        except Exception as error:
            self.error.append(error)
        finally:
            with self.changed:
                self.ended = True
                self.changed.notify()

    def wait_for(self, moment: float) -> tuple[list[Timed], float, bool]:
        """The latest window once it reaches `moment` or the source ends, when it arrived, and whether it ended."""
        with self.changed:
            self.changed.wait_for(lambda: self.ended or (self.frames and self.frames[-1][0] >= moment))
            return list(self.frames), self.arrived, self.ended


def watch(
    recognizer: Recognizer, source: str, window: float | None = None, hop: float | None = None
) -> Iterator[dict[str, Any]]:
    """Yields a record for each answer. "delay" is the seconds since the last frame that it labels arrived.

    A run that learnt from clips answers for the latest `window`, at most every `hop` seconds. With
    --subjects=people, each person has their own records, with "subject" and their "box" at the record's end.
    """
    blank = np.zeros((2, 48, 64, 3), np.uint8)
    recognizer.predict(blank)  # Compiles the graphs before the clock starts.
    window, hop = window or recognizer.window, hop or USUAL_HOP
    if isinstance(recognizer, PeopleRecognizer):
        Recognizer.predict(recognizer, blank)  # Nobody was in view, so the streams have not run yet.
        if recognizer.sequence:
            return _follow_people(recognizer, source)
        return _people_by_windows(recognizer, source, window, hop)
    if recognizer.sequence:
        return _follow(Follower(recognizer), source)
    return _by_windows(recognizer, source, window, hop)


def _by_windows(recognizer: Recognizer, source: str, window: float, hop: float) -> Iterator[dict[str, Any]]:
    for frames, arrived, _ in _latest(source, window, hop):
        if frames:
            video = RecentFrames(frames)
            found = recognizer.predict(video)
            yield _record(
                _span(video), found.label, found.probability, found.unknown_reason, time.monotonic() - arrived
            )


def _people_by_windows(
    recognizer: PeopleRecognizer, source: str, window: float, hop: float
) -> Iterator[dict[str, Any]]:
    crowd = Crowd(recognizer.finder)
    for frames, arrived, _ in _latest(source, window, hop):
        if not frames:
            continue
        video = RecentFrames(frames)
        people = crowd.people_in(video)
        if not people and not crowd.is_waiting:
            yield _nobody(video, arrived)
        for person in (each for each in people if each.video.duration >= LEAST_SHARE_SEEN * video.duration):
            found, span = recognizer.predict_person(person), _span(person.video)
            record = _record(span, found.label, found.probability, found.unknown_reason, time.monotonic() - arrived)
            yield record | _who(person.track, span[1])


def _follow(follower: Follower, source: str) -> Iterator[dict[str, Any]]:
    for video, newest, arrived, ended in _blocks(source, follower.block_seconds):
        yield from (_settled(found, newest, arrived) for found in follower.take(video, ended))


def _follow_people(recognizer: PeopleRecognizer, source: str) -> Iterator[dict[str, Any]]:
    crowd, followers, tracks = Crowd(recognizer.finder), dict[str, Follower](), dict[str, Track]()
    for video, newest, arrived, ended in _blocks(source, block_seconds(recognizer.window)):
        people = {person.track.subject: person for person in crowd.people_in(video)} if video else {}
        for subject, person in people.items():
            followers.setdefault(subject, Follower(recognizer))
            tracks[subject] = person.track
        for subject, follower in list(followers.items()):
            view = people[subject].video if subject in people else None
            for found in follower.take(view, is_last=ended or view is None):
                yield _settled(found, newest, arrived) | _who(tracks[subject], found.end)
            if subject not in crowd.subjects:
                del followers[subject], tracks[subject]
        if video and not people and not crowd.is_waiting:
            yield _nobody(video, arrived)


def _blocks(source: str, seconds: float) -> Iterator[tuple[Video | None, float, float, bool]]:
    """As `_latest`, but it yields only the frames that are new, and then the time of the newest so far."""
    newest = -np.inf
    for frames, arrived, ended in _latest(source, seconds, seconds):
        fresh = [frame for frame in frames if frame[0] > newest]
        newest = fresh[-1][0] if fresh else newest
        yield RecentFrames(fresh) if fresh else None, newest, arrived, ended


def _latest(source: str, window: float, hop: float) -> Iterator[tuple[list[Timed], float, bool]]:
    """Yields the latest window, when it arrived, and whether the source has ended. It is empty if nothing is new."""
    reader = _Reader(source, window)
    reader.start()
    due, reported, ended = window, -np.inf, False
    try:
        while not ended:
            frames, arrived, ended = reader.wait_for(due)
            is_new = bool(frames) and frames[-1][0] > reported
            if is_new:
                reported, due = frames[-1][0], frames[-1][0] + hop
            yield frames if is_new else [], arrived, ended
    finally:
        reader.stop.set()
        reader.join(1)
    if reader.error:
        raise reader.error[0]


def _span(video: Video) -> tuple[float, float]:
    return video.origin, video.origin + video.duration


def _settled(found: Segment, newest: float, arrived: float) -> dict[str, Any]:
    delay = time.monotonic() - arrived + max(newest - found.end, 0)
    return _record((found.start, found.end), found.label, found.confidence, found.unknown_reason, delay)


def _who(track: Track, moment: float) -> dict[str, Any]:
    return {"subject": track.subject, "box": track.at(moment).round(1).tolist()}


def _nobody(video: Video, arrived: float) -> dict[str, Any]:
    record = _record(_span(video), NOBODY, 0.0, NOBODY_IN_VIEW, time.monotonic() - arrived)
    return record | {"subject": None, "box": None}


def _record(
    span: tuple[float, float], label: str, probability: float, reason: str | None, delay: float
) -> dict[str, Any]:
    return {
        "start": round(span[0], 3),
        "end": round(span[1], 3),
        "label": label,
        "probability": probability,
        "unknown": reason is not None,
        "unknown_reason": reason,
        "delay": round(delay, 3),
    }
