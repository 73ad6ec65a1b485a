"""The features of a long recording, with their times.

The recording is divided into blocks of a few seconds, which end early where the shot changes. Each block goes through
the networks once, as a clip would. Blocks are planned within parts, which can be read in any order and by any worker.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.data.timelines import block_seconds
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage
from harrec.extraction.framer import Framer
from harrec.extraction.one_pass import run_in_turn, run_pass
from harrec.extraction.reading import key_for
from harrec.extraction.tasks import Batch, Chunk, Rows, gather, is_stored
from harrec.heads.decoding import runs_of
from harrec.perception import activity
from harrec.perception.framing import Framing
from harrec.streams.sampling import FixedRate
from harrec.streams.stream import to_json
from harrec.video.picture import Picture

PART_SECONDS = 64
SHORTEST_BLOCK = 0.25  # As a share of a block's usual length. A cut does not end a block sooner.
LONGEST_BLOCK = 1.4  # A block is stretched this far to reach a cut, or the part's end.
FRAMES_A_CALL = 16  # Grids are made for this many at once.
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
            stored = None if part in to_decode else self._cache.find("grids", self._grids_key(part))
            if stored is not None:
                yield from ((plan, Batch(fetch, plan.chunks)) for plan in self._plan_part(part, iter(stored)))
            else:  # If it is not in `to_decode`, the store lost it meanwhile.
                own = pictures if part in to_decode else fetch(self._numbers[part.start : part.stop])
                yield from self._decode_part(part, own)

    def _decode_part(self, part: range, pictures: Iterator[Picture]) -> Iterator[tuple["_PlannedBlock", Batch]]:
        framings = {self._framing, *(extractor.loaded.stream.source.framing for extractor in self.extractors)}
        held: dict[int, Picture] = {}
        grids = []

        def scan() -> Iterator[np.ndarray]:
            numbered = zip(self._numbers[part.start : part.stop], pictures, strict=False)
            scales = [Framer(framing, rough=True) for framing in framings]
            while new := {n: picture.reduced_to(scales) for n, picture in itertools.islice(numbered, FRAMES_A_CALL)}:
                held.update(new)
                framed = np.stack([picture.as_made_by(Framer(self._framing, rough=True)) for picture in new.values()])
                grids.extend(_traced_grids(self._framing)(framed).numpy())
                yield from grids[-len(new) :]

        for plan in self._plan_part(part, scan()):
            own = {number: held.pop(number) for number in self._numbers[plan.frames.start : plan.frames.stop]}
            yield plan, Batch(functools.partial(map, own.__getitem__), plan.chunks)
        if key := self._grids_key(part):
            self._cache.put("grids", key, np.stack(grids))

    def _is_stored(self, part: range) -> bool:
        key = self._grids_key(part)
        grids = self._cache.find("grids", key) if key else None
        if grids is None:
            return False
        return all(
            is_stored(chunk, self._cache) for plan in self._plan_part(part, iter(grids)) for chunk in plan.chunks
        )

    def _grids_key(self, part: range) -> object:
        return key_for(self._footage.content, ["grids", to_json(self._framing)], self._numbers[part.start : part.stop])

    def _plan_part(self, part: range, grids: Iterator[np.ndarray]) -> Iterator["_PlannedBlock"]:
        """It takes no more of `grids` than it needs to know where the next block ends."""
        reference = None  # The mean grid of the last block that went through the networks, if that block was still.
        for frames, seen in divide(self._edges[part.start : part.stop + 1], grids, self._block_seconds):
            plan = _PlannedBlock(range(part.start + frames.start, part.start + frames.stop), seen)
            if reference is None or np.abs(seen - reference).max() > UNCHANGED_LEVELS:
                plan.chunks += self._chunks(plan.frames)
                reference = seen.mean(0) if np.abs(seen - seen.mean(0)).max() <= UNCHANGED_LEVELS else None
            yield plan

    def _chunks(self, frames: range) -> list[Chunk]:
        edges = self._edges[frames.start : frames.stop + 1] - self._edges[frames.start]
        span = self._footage.content, self._numbers[frames.start : frames.stop], edges[:-1], max(edges[-1], 1e-3)
        return [chunk for extractor in self.extractors for chunk in extractor.chunks(*span, rough=True)]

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
        return Block(self._edges[plan.frames.start : plan.frames.stop], plan.grids, rows)


@dataclass
class _PlannedBlock:
    frames: range  # Positions among the frames that are looked at.
    grids: np.ndarray
    chunks: list[Chunk] = field(default_factory=list)  # Empty if the picture has not changed since the last block.


def divide(edges: np.ndarray, grids: Iterable[np.ndarray], seconds: float) -> Iterator[tuple[range, np.ndarray]]:
    """Divides frames into blocks, and yields each one's positions and grids.

    `edges` holds each frame's start and then the last one's end. `grids` is read only a little past each block.
    """
    count, start, grids = len(edges) - 1, 0, iter(grids)
    seen: list[np.ndarray] = []
    while start < count:
        shortest, usual, longest = (
            max(int(np.searchsorted(edges, edges[start] + share * seconds - 1e-6)), start + 1)
            for share in (SHORTEST_BLOCK, 1, LONGEST_BLOCK)
        )
        seen += itertools.islice(grids, max(0, longest + activity.CUT_REACH + 1 - len(seen)))
        first = max(0, start - activity.CUT_REACH)
        cuts = first + activity.find_cuts(activity.changes(np.stack(seen[first:])))
        ends = [cut for cut in (*cuts.tolist(), count) if min(shortest, count) <= cut <= longest]
        stop = ends[0] if ends else usual
        yield range(start, stop), np.stack(seen[start:stop])
        start = stop


@functools.cache
def _traced_grids(framing: Framing) -> Callable[[np.ndarray], tf.Tensor]:
    spec = tf.TensorSpec([None, None, None, 3], tf.uint8)
    return tf.function(lambda frames: activity.grids(frames, framing), [spec], autograph=False)
