"""Label live video. Only the latest window is kept, so a slow machine skips footage and never falls behind."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from harrec.inference.live_sequence import Follower
from harrec.inference.recognizer import Recognizer
from harrec.video.sources import RecentFrames, Timed, live_frames

MOST_FPS = 60  # Frames that come faster are dropped.
USUAL_HOP = 0.5  # Seconds.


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

    A run that learnt from clips answers for the latest `window`, at most every `hop` seconds.
    """
    recognizer.predict(np.zeros((2, 48, 64, 3), np.uint8))  # Compiles the graphs before the clock starts.
    if recognizer.sequence:
        return _follow(Follower(recognizer), source)
    return _by_windows(recognizer, source, window or recognizer.window, hop or USUAL_HOP)


def _by_windows(recognizer: Recognizer, source: str, window: float, hop: float) -> Iterator[dict[str, Any]]:
    for frames, arrived, _ in _latest(source, window, hop):
        if frames:
            video = RecentFrames(frames)
            found = recognizer.predict(video)
            span = frames[0][0], frames[0][0] + video.duration
            yield _record(span, found.label, found.probability, found.unknown_reason, time.monotonic() - arrived)


def _follow(follower: Follower, source: str) -> Iterator[dict[str, Any]]:
    newest = -np.inf
    for frames, arrived, ended in _latest(source, follower.block_seconds, follower.block_seconds):
        fresh = [frame for frame in frames if frame[0] > newest]
        newest = fresh[-1][0] if fresh else newest
        for found in follower.take(fresh, ended):
            delay = time.monotonic() - arrived + max(newest - found.end, 0)
            yield _record((found.start, found.end), found.label, found.confidence, found.unknown_reason, delay)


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
