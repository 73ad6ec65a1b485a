"""A recording's features, asked for by time. Times are seconds from the video's first frame."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.core.progress import track
from harrec.data.timelines import LONGEST_WINDOW
from harrec.extraction.clips import ClipFeatures, StreamFeatures
from harrec.extraction.extractor import Extractor
from harrec.extraction.recordings import Block, RecordingPass
from harrec.extraction.spool import Spool, spooled
from harrec.perception import activity
from harrec.streams.backbones import I3DBackbone

Span = tuple[float, float]
WINDOWS_AT_ONCE = 256  # Hours of footage have tens of thousands, and each call of a graph takes its time.
_traced_level = tf.function(activity.level, [tf.TensorSpec([None] * 4)], autograph=False)


@functools.cache
def _traced_pool(backbone: I3DBackbone) -> Callable[[np.ndarray], tf.Tensor]:
    return tf.function(backbone.pool, [tf.TensorSpec([None] * 3)], autograph=False)


@dataclass(frozen=True)
class RecordingFeatures:
    """Those of a whole recording, or of an unbroken stretch of it."""

    extractors: Sequence[Extractor]
    grids: Spool
    rows: Mapping[str, Spool]
    start: float
    end: float
    block_starts: np.ndarray
    gains: np.ndarray  # Each block's.

    def of_window(self, start: float, end: float) -> ClipFeatures:
        return next(self.of_windows([(start, end)]))

    def of_windows(self, spans: Sequence[Span], peaked: bool = False) -> Iterator[ClipFeatures]:
        """Pools the rows that lie in each window, so no network runs. If `peaked`, those near its middle count most."""
        for first in range(0, len(spans), WINDOWS_AT_ONCE):
            batch = spans[first : first + WINDOWS_AT_ONCE]
            pooled = {extractor.name: self._pooled(extractor, batch, peaked) for extractor in self.extractors}
            for number, level in enumerate(self._activities(batch)):
                yield ClipFeatures({name: StreamFeatures(each[number]) for name, each in pooled.items()}, level)

    def _pooled(self, extractor: Extractor, spans: Sequence[Span], peaked: bool) -> Sequence[np.ndarray]:
        """Each window's features, `[V, N, D]`."""
        spool, backbone = self.rows[extractor.name], extractor.loaded.stream.backbone
        if not isinstance(backbone, I3DBackbone):  # Its frames stay apart.
            return [spool.between(*span).swapaxes(0, 1) for span in spans]
        sums = []
        for start, end in spans:
            places = spool.within(start, end)
            weights = 1 - np.abs(2 * (spool.times[places.start : places.stop] - start) / (end - start) - 1)
            weights = np.maximum(weights, 0.01) if peaked else np.ones_like(weights)
            sums.append(np.einsum("r,rvd->vd", weights.astype(np.float32), spool.read(places.start, places.stop)))
        return np.split(_traced_pool(backbone)(np.concatenate(sums)[:, None]).numpy(), len(spans))

    def _activities(self, spans: Sequence[Span]) -> list[float]:
        """As a clip's is measured: the highest of its even windows'."""
        samples: list[np.ndarray] = []
        firsts = []
        for start, end in spans:
            frames, windows = self.grids.within(start, end), math.ceil((end - start) / LONGEST_WINDOW)
            firsts.append(len(samples))
            for run in np.array_split(frames, min(max(windows, 1), len(frames))):
                samples.append(self.grids.read(run[0], run[-1] + 1)[activity.spread_over(len(run))])
        levels = np.maximum.reduceat(_traced_level(np.stack(samples)).numpy(), firsts)
        return (levels * self.gain_at(np.mean(spans, 1))).tolist()

    def whole_blocks(self, start: float, end: float) -> Span:
        """The span of the blocks that lie mostly in the window, and of the one that holds its middle."""
        edges = np.append(self.block_starts, self.end)
        own = min(int(np.searchsorted(edges, (start + end) / 2, "right")), len(edges) - 1) - 1
        first, stop = np.searchsorted((edges[:-1] + edges[1:]) / 2, [start, end])
        return float(edges[min(first, own)]), float(edges[max(stop, own + 1)])

    def gain_at(self, times: np.ndarray) -> np.ndarray:
        """What the activity of the grids is multiplied by at each time, to give that which the streams see."""
        return self.gains[np.maximum(np.searchsorted(self.block_starts, times, "right") - 1, 0)]

    def grids_at(self, times: np.ndarray) -> np.ndarray:
        """The grid that comes next at each time, `[*times.shape, h, w]`. The times should lie close together."""
        places = np.minimum(np.searchsorted(self.grids.times, times), len(self.grids.times) - 1)
        return self.grids.read(places.min(), places.max() + 1)[places - places.min()]

    def slide(self, seconds: float, hop: float, within: Span | None = None) -> list[Span]:
        """Windows of `seconds`, every `hop` seconds, from the start to the very end."""
        start, end = within or (self.start, self.end)
        frame = (self.end - self.start) / len(self.grids.times)
        seconds, step = max(seconds, frame), max(hop, frame)
        latest = max(end - seconds, start)
        starts = [*np.arange(start, latest - frame / 2, step).tolist(), latest]
        return [(first, min(first + seconds, end)) for first in starts]


@contextmanager
def features_of(blocks: Iterable[Block], extractors: Sequence[Extractor], span: Span) -> Iterator[RecordingFeatures]:
    """Takes in blocks that cover `span`. The result can be used inside the `with` block."""
    with spooled(blocks) as (grids, rows, block_starts, gains):
        yield RecordingFeatures(extractors, grids, rows, *span, block_starts, gains)


def with_progress(blocks: Iterable[Block], span: Span, name: str) -> Iterator[Block]:
    seconds, done = track(range(int(span[0]), int(span[1])), f"{name}, seconds", transient=True), -1
    for block in blocks:
        yield block
        while done < int(block.times[-1]):
            done = next(seconds, int(block.times[-1]))
    for _ in seconds:
        pass


@contextmanager
def recording_features(one_pass: RecordingPass, parts: Sequence[range] | None = None) -> Iterator[RecordingFeatures]:
    """Runs the pass over all parts, or over some that follow one another, or reads what it stored."""
    span = one_pass.span(one_pass.parts if parts is None else parts)
    with features_of(with_progress(one_pass.blocks(parts), span, one_pass.name), one_pass.extractors, span) as features:
        yield features
