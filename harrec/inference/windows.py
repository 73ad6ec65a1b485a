"""Where a recording's windows lie, and their features. Times are seconds from the video's first frame."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from harrec.core.progress import track
from harrec.extraction.clips import ClipFeatures, StreamFeatures, activity_frames
from harrec.extraction.extractor import Extractor
from harrec.extraction.recordings import Block, RecordingPass
from harrec.extraction.spool import Spool, spooled
from harrec.perception import activity

# These three are in windows.
STILL_SPELL = 0.75  # Stillness for this long ends a stretch.
SHORTEST_STRETCH = 0.25
LONGEST_SINGLE = 1.4  # A stretch of up to this length is taken as one window.
STILL_SHARE_OF_IDLE = 0.4  # A spell must be stiller than what is idle, or it would reach into the next action.
STILL_STEPS = 16  # A spell is looked for at this many places in its own length.
GRIDS_AT_ONCE = 4096

Span = tuple[float, float]


@dataclass(frozen=True)
class RecordingFeatures:
    extractors: Sequence[Extractor]
    grids: Spool
    rows: Mapping[str, Spool]
    duration: float

    def of_window(self, start: float, end: float) -> ClipFeatures:
        """It pools the stored rows that lie in the window, so no network runs."""
        streams = {}
        for extractor in self.extractors:
            rows = self.rows[extractor.name].between(start, end).swapaxes(0, 1)
            streams[extractor.name] = StreamFeatures(extractor.loaded.stream.backbone.pool(rows).numpy())
        frames = self.grids.within(start, end)
        times, grids = self.grids.times[frames.start : frames.stop], self.grids.read(frames.start, frames.stop)
        runs = activity_frames(times - times[0], max(end - times[0], 1e-3))
        return ClipFeatures(streams, max(float(activity.level(grids[run])) for run in runs))

    def slide(self, seconds: float, hop: float | None, within: Span | None = None) -> list[Span]:
        """Windows of `seconds`, every `hop` seconds (by default half a window), from the start to the very end."""
        start, end = within or (0.0, self.duration)
        frame = self.duration / len(self.grids.times)
        seconds, step = max(seconds, frame), max(hop or seconds / 2, frame)
        latest = max(end - seconds, start)
        starts = [*np.arange(start, latest - frame / 2, step).tolist(), latest]
        return [(first, min(first + seconds, end)) for first in starts]

    def place_windows(self, seconds: float, hop: float | None, idle_level: float | None) -> list[Span]:
        """Slides windows along each stretch, so that none straddles a cut or the edge of a still spell."""
        edges = np.array([0, self.duration])
        for edge in (*self._cuts(), *self._edges_of_still_spells(seconds, idle_level)):
            if np.abs(edges - edge).min() >= SHORTEST_STRETCH * seconds:
                edges = np.append(edges, edge)
        windows: list[Span] = []
        for start, end in itertools.pairwise(sorted(edges.tolist())):
            is_single = end - start <= LONGEST_SINGLE * seconds
            windows += [(start, end)] if is_single else self.slide(seconds, hop, (start, end))
        return windows

    def _cuts(self) -> np.ndarray:
        firsts = range(0, len(self.grids.times), GRIDS_AT_ONCE)
        changes = [activity.changes(self.grids.read(first, first + GRIDS_AT_ONCE + 1)) for first in firsts]
        return self.grids.times[activity.find_cuts(np.concatenate(changes))]

    def _edges_of_still_spells(self, seconds: float, idle_level: float | None) -> np.ndarray:
        count = len(self.grids.times)
        still, spell = np.zeros(count, bool), max(2, round(STILL_SPELL * seconds * count / self.duration))
        if idle_level:
            for first in range(0, count - spell + 1, max(1, spell // STILL_STEPS)):
                if activity.level(self.grids.read(first, first + spell)) < STILL_SHARE_OF_IDLE * idle_level:
                    still[first : first + spell] = True
        return self.grids.times[1 + np.flatnonzero(np.diff(still))]


@contextmanager
def recording_features(one_pass: RecordingPass) -> Iterator[RecordingFeatures]:
    """Runs the pass, or reads what it stored. The result can be used inside the block."""
    with spooled(_with_progress(one_pass.blocks(), one_pass.duration)) as (grids, rows):
        yield RecordingFeatures(one_pass.extractors, grids, rows, one_pass.duration)


def _with_progress(blocks: Iterator[Block], duration: float) -> Iterator[Block]:
    seconds, done = track(range(int(duration)), "Scanning, seconds", transient=True), -1
    for block in blocks:
        yield block
        while done < int(block.times[-1]):
            done = next(seconds, int(block.times[-1]))
    for _ in seconds:
        pass
