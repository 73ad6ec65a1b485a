"""The features of a long recording, with their times.

The recording is divided into blocks of a few seconds, which end early where the shot changes. Each block goes through
the networks once, as a clip would. Blocks are planned within parts, which can be read in any order and by any worker.
"""

import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.data.timelines import block_seconds
from harrec.extraction.blocks import Outline, from_stored, scan, to_stored
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage
from harrec.extraction.framer import RoughFramer, Window
from harrec.extraction.one_pass import run_in_turn, run_pass
from harrec.extraction.reading import key_for
from harrec.extraction.tasks import Batch, Chunk, Rows, gather, is_stored
from harrec.heads.decoding import runs_of
from harrec.perception.framing import Framing
from harrec.streams.sampling import FixedRate
from harrec.streams.stream import to_json
from harrec.video.picture import Picture

PART_SECONDS = 64
ENOUGH_FPS = 25  # Of a much faster video, only every second frame is looked at, or every third, and so on.
UNCHANGED_LEVELS = 0.75  # While no cell of the grid moves by more grey levels, the last block's features still hold.


@dataclass(frozen=True)
class TimedRows:
    values: np.ndarray  # `[R, V, ...]`, as the stream's backbone pools them.
    times: np.ndarray  # The middle of each row, in seconds from the video's first frame.


@dataclass(frozen=True)
class Block:
    times: np.ndarray  # Of the frames that were looked at, in seconds from the video's first frame.
    grids: np.ndarray  # Their `activity.grids`.
    rows: dict[str, TimedRows]  # By stream.
    gain: float  # As in its `Outline`.


class RecordingPass:
    """The pass over one recording. Memory does not grow with its length."""

    def __init__(
        self, footage: Footage, extractors: Sequence[Extractor], framing: Framing, clip_seconds: float, cache: Cache
    ) -> None:
        """Activity is measured in `framing`. `clip_seconds` is the length of the clips that are sought."""
        self._footage, self.extractors, self._framing, self._cache = footage, extractors, framing, cache
        self._block_seconds = block_seconds(clip_seconds)
        video, self.name = footage.video, footage.path.name if footage.path else "Frames"
        self.origin = video.origin
        samplings = (extractor.loaded.stream.sampling for extractor in extractors)
        finest = max([ENOUGH_FPS, *(sampling.fps for sampling in samplings if isinstance(sampling, FixedRate))])
        self._numbers = np.arange(0, len(video.times), max(1, round(len(video.times) / video.duration / finest)))
        self._edges = np.append(video.times[self._numbers], video.duration)  # Each frame's start, and the last's end.
        count = max(1, round(video.duration / PART_SECONDS))
        starts = np.searchsorted(self._edges[:-1], PART_SECONDS * np.arange(count) - 1e-6)
        self.parts = [range(a, b) for a, b in itertools.pairwise(np.unique([*starts, len(self._numbers)]).tolist())]

    def span(self, parts: Sequence[range]) -> tuple[float, float]:
        """The seconds from the video's first frame at which the first of these parts starts, and the last ends."""
        return float(self._edges[parts[0].start]), float(self._edges[parts[-1].stop])

    def parts_around(self, spans: Sequence[tuple[float, float]]) -> list[list[range]]:
        """The parts that hold these spans and a block on either side, in runs that follow one another."""
        starts, needed = self._edges[[part.start for part in self.parts]], np.zeros(len(self.parts), bool)
        for start, end in spans:
            first, stop = np.searchsorted(starts, [start - self._block_seconds, end + self._block_seconds], "right")
            needed[max(first - 1, 0) : stop] = True
        return [self.parts[first:stop] for first, stop in runs_of(needed)]

    def blocks(self, parts: Sequence[range] | None = None) -> Iterator[Block]:
        """Yields the blocks of all parts, or of these, in order. Raises `VideoError` if the video is damaged."""
        planned: deque[_PlannedBlock] = deque()

        parts = self.parts if parts is None else parts
        to_decode = [part for part in parts if not self._is_stored(part)]

        def batches() -> Iterator[Batch]:
            for plan, batch in self._plan(parts, to_decode):
                planned.append(plan)
                yield batch

        if to_decode:
            finished = run_pass(batches(), self.extractors, self._cache)
        else:  # Threads would only slow down reading the store.
            finished = run_in_turn((each for batch in batches() for each in gather(batch, self._cache)), self._cache)

        results: dict[object, Rows] = {}
        reference = None
        for task, result in itertools.chain(finished, [(None, None)]):
            if isinstance(result, VideoError):
                raise result
            if isinstance(result, Rows):
                results[task] = result
            while planned and all(chunk in results for chunk in planned[0].chunks):
                plan = planned.popleft()
                if plan.chunks:
                    reference = plan, [results.pop(chunk) for chunk in plan.chunks]
                assert reference
                yield self._finish(plan, *reference)

    def _plan(self, parts: Sequence[range], to_decode: Sequence[range]) -> Iterator[tuple["_PlannedBlock", Batch]]:
        """All parts that lack anything are decoded in one go, so that no frame between two of them is decoded twice."""
        fetch = self._footage.video.pictures
        pictures = fetch(itertools.chain.from_iterable(self._numbers[part.start : part.stop] for part in to_decode))
        for part in parts:
            stored = None if part in to_decode else self._cache.find("outlines", self._outlines_key(part))
            if stored is not None:
                yield from ((plan, Batch(fetch, plan.chunks)) for plan in self._plan_part(part, from_stored(stored)))
            else:  # If it is not in `to_decode`, the store lost it meanwhile.
                own = pictures if part in to_decode else fetch(self._numbers[part.start : part.stop])
                yield from self._decode_part(part, itertools.islice(own, len(part)))

    def _decode_part(self, part: range, pictures: Iterator[Picture]) -> Iterator[tuple["_PlannedBlock", Batch]]:
        framings = [extractor.loaded.stream.source.framing for extractor in self.extractors]
        edges, outlines, plan = self._edges[part.start : part.stop + 1], [], None
        for outline, own in scan(pictures, edges, self._block_seconds, self._framing, framings):
            outlines.append(outline)
            plan = self._plan_block(part, outline, plan)
            by_number = dict(zip(self._numbers[plan.frames.start : plan.frames.stop], own, strict=True))
            yield plan, Batch(functools.partial(map, by_number.__getitem__), plan.chunks)
        if key := self._outlines_key(part):
            self._cache.put("outlines", key, to_stored(outlines))

    def _is_stored(self, part: range) -> bool:
        key = self._outlines_key(part)
        stored = self._cache.find("outlines", key) if key else None
        if stored is None:
            return False
        plans = self._plan_part(part, from_stored(stored))
        return all(is_stored(chunk, self._cache) for plan in plans for chunk in plan.chunks)

    def _outlines_key(self, part: range) -> object:
        recipe = ["outlines", to_json(self._framing), self._block_seconds]
        return key_for(self._footage.content, recipe, self._numbers[part.start : part.stop])

    def _plan_part(self, part: range, outlines: Iterable[Outline]) -> Iterator["_PlannedBlock"]:
        plan = None
        for outline in outlines:
            plan = self._plan_block(part, outline, plan)
            yield plan

    def _plan_block(self, part: range, outline: Outline, previous: "_PlannedBlock | None") -> "_PlannedBlock":
        frames, grids = range(part.start + outline.frames.start, part.start + outline.frames.stop), outline.grids
        if previous and previous.still_grid is not None and _is_unchanged(outline, previous.still_grid):
            return _PlannedBlock(frames, outline, [], previous.still_grid)
        still_grid = grids.mean(0) if _is_unchanged(outline, grids.mean(0)) else None
        return _PlannedBlock(frames, outline, self._chunks(frames, outline.window), still_grid)

    def _chunks(self, frames: range, window: Window | None) -> list[Chunk]:
        edges = self._edges[frames.start : frames.stop + 1] - self._edges[frames.start]
        span = self._footage.content, self._numbers[frames.start : frames.stop], edges[:-1], max(edges[-1], 1e-3)
        chunks = []
        for extractor in self.extractors:
            chunks += extractor.chunks(*span, RoughFramer.of(extractor.loaded.stream.source.framing, window))
        return chunks

    def _finish(self, plan: "_PlannedBlock", source: "_PlannedBlock", results: Sequence[Rows]) -> Block:
        """`source` is the block whose `results` hold for this one: itself, or an earlier one with the same picture."""
        start, end = self._edges[plan.frames.start], self._edges[plan.frames.stop]
        rows = {}
        for extractor in self.extractors:
            own = [
                each.values for chunk, each in zip(source.chunks, results, strict=True) if chunk.extractor is extractor
            ]
            values = np.concatenate(own, 1).swapaxes(0, 1)
            rows[extractor.name] = TimedRows(
                values, start + (end - start) * (np.arange(len(values)) + 0.5) / len(values)
            )
        times = self._edges[plan.frames.start : plan.frames.stop]
        return Block(times, plan.outline.grids, rows, plan.outline.gain)


@dataclass(frozen=True)
class _PlannedBlock:
    frames: range  # Positions among the frames that are looked at.
    outline: Outline
    chunks: list[Chunk]  # Empty if the picture has not changed since the last block.
    still_grid: np.ndarray | None  # The mean grid of the last block that went through the networks, if it was still.


def _is_unchanged(outline: Outline, grid: np.ndarray) -> bool:
    return outline.gain * np.abs(outline.grids - grid).max() <= UNCHANGED_LEVELS
