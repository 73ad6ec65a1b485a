"""A recording as evenly spaced moments, in pieces of about a minute."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from harrec.extraction.features import RecordingFeatures
from harrec.heads import linear
from harrec.heads.sequence import STEPS_A_MOMENT
from harrec.perception import activity

MOMENTS_A_BLOCK = 8
BLUR_MOMENTS = 2  # A moment takes in the rows that lie nearer to it than this, the nearest most.
PIECE_SECONDS = 60


@dataclass(frozen=True)
class Piece:
    start: float  # Seconds from the video's first frame.
    hop: float  # The seconds that a moment lasts.
    roots: dict[str, np.ndarray]  # By stream: the square roots of each moment's features, float16 `[T, V, D]`.
    cues: np.ndarray  # `activity.boundary_cues` at the start of each step, `[T * STEPS_A_MOMENT, cues]`.
    _scenes: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    def scene(self, stream: str) -> np.ndarray:
        """The mean of its moments' roots, `[1, V, D]`."""
        if stream not in self._scenes:
            self._scenes[stream] = self.roots[stream].astype(np.float32).mean(0, keepdims=True)
        return self._scenes[stream]

    @property
    def times(self) -> np.ndarray:
        """The middle of each moment."""
        return self.start + self.hop * (np.arange(len(self.cues) // STEPS_A_MOMENT) + 0.5)


def pieces_of(features: RecordingFeatures, block_seconds: float) -> Iterator[Piece]:
    hop, seconds = block_seconds / MOMENTS_A_BLOCK, features.end - features.start
    edges = np.linspace(0, max(1, round(seconds / hop)), max(1, round(seconds / PIECE_SECONDS)) + 1).astype(int)
    for first, stop in itertools.pairwise(edges):
        start, times = features.start + hop * first, features.start + hop * (np.arange(first, stop) + 0.5)
        roots = {}
        for extractor in features.extractors:
            spool = features.rows[extractor.name]
            places = spool.within(times[0] - BLUR_MOMENTS * hop, times[-1] + BLUR_MOMENTS * hop)
            rows = spool.read(places.start, places.stop)
            pooled = extractor.loaded.stream.backbone.pool(rows.reshape(-1, 1, rows.shape[-1])).numpy()
            blend = _blend(times, spool.times[places.start : places.stop], BLUR_MOMENTS * hop)
            blurred = (blend @ pooled.reshape(len(rows), -1)).reshape(len(times), rows.shape[1], -1)
            roots[extractor.name] = linear.root(blurred).numpy().astype(np.float16)
        steps = start + hop / STEPS_A_MOMENT * np.arange(len(times) * STEPS_A_MOMENT)
        yield Piece(start, hop, roots, activity.boundary_cues(features.grids_at, steps))


def _blend(times: np.ndarray, row_times: np.ndarray, reach: float) -> np.ndarray:
    """`[moments, rows]`: each moment's shares of the rows. With none in reach, it takes the nearest."""
    distances = np.abs(times[:, None] - row_times)
    weights = np.maximum(1 - distances / reach, 0) + 1e-3 * (distances == distances.min(1, keepdims=True))
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
