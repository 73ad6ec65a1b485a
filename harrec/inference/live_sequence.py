"""Label live video with a run that learnt from recordings. Each answer waits for the context that follows it."""

import dataclasses
from collections import deque

from harrec.data.timelines import block_seconds
from harrec.extraction.features import features_of
from harrec.extraction.footage import Footage
from harrec.extraction.moments import PIECE_SECONDS
from harrec.extraction.recordings import Block, TimedRows
from harrec.inference import timeline
from harrec.inference.recognizer import Recognizer
from harrec.inference.timeline import Segment
from harrec.video.reader import Video


class Follower:
    """Keeps the features of the last minute. The answers for its newest block wait until the next has come."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer, self.block_seconds = recognizer, block_seconds(recognizer.window)
        self._blocks: deque[Block] = deque()
        self._end = self._reported = 0.0

    def take(self, video: Video | None, is_last: bool) -> list[Segment]:
        """Takes the frames since the last call, and returns the segments, or parts of them, that are now settled."""
        settled = []
        if video:
            start = video.origin
            if self._blocks and start - self._end > self.block_seconds / 4:  # Footage was skipped, so context ends.
                settled = self._settle(self._end)
                self._blocks.clear()
            self._blocks += (
                _shifted(block, start) for block in self._recognizer.recording_pass(Footage(video)).blocks()
            )
            self._end = start + video.duration
            while self._blocks[0].times[-1] < self._end - PIECE_SECONDS:
                self._blocks.popleft()
        return settled + self._settle(self._end if is_last else self._end - self.block_seconds)

    def _settle(self, until: float) -> list[Segment]:
        if not self._blocks or until <= max(self._reported, self._blocks[0].times[0]):
            return []
        span, extractors = (float(self._blocks[0].times[0]), self._end), self._recognizer.wanted().extractors
        with features_of(self._blocks, extractors, span) as features:
            found = timeline.segments_of(timeline.label(self._recognizer, features), self._recognizer.classes, None, 0)
        since, self._reported = self._reported, round(until, 3)
        parts = (dataclasses.replace(s, start=max(s.start, since), end=min(s.end, self._reported)) for s in found)
        return [part for part in parts if part.start < part.end]


def _shifted(block: Block, seconds: float) -> Block:
    rows = {name: TimedRows(each.values, each.times + seconds) for name, each in block.rows.items()}
    return dataclasses.replace(block, times=block.times + seconds, rows=rows)
