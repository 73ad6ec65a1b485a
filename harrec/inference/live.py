"""Label live video. Only the latest window is kept, so a slow machine skips footage and never falls behind."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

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
    """Yields one record a window, at most every `hop` seconds. "delay" is the seconds since its last frame arrived."""
    window = window or recognizer.window
    recognizer.predict(np.zeros((2, 48, 64, 3), np.uint8))  # Compiles the graphs before the clock starts.
    reader = _Reader(source, window)
    reader.start()
    due, reported, ended = window, -np.inf, False
    try:
        while not ended:
            frames, arrived, ended = reader.wait_for(due)
            if frames and frames[-1][0] > reported:
                video, reported = RecentFrames(frames), frames[-1][0]
                found, due = recognizer.predict(video), reported + (hop or USUAL_HOP)
                yield {
                    "start": round(frames[0][0], 3),
                    "end": round(frames[0][0] + video.duration, 3),
                    **{name: getattr(found, name) for name in ("label", "probability", "unknown", "unknown_reason")},
                    "delay": round(time.monotonic() - arrived, 3),
                }
    finally:
        reader.stop.set()
        reader.join(1)
    if reader.error:
        raise reader.error[0]
