"""Features for windows of a video, for several streams, in one pass over its frames."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.inputs.feeding import feed
from harrec.inputs.sampling import chunk_bounds
from harrec.parallel import ordered_map
from harrec.streams.base import Sensor
from harrec.video.reader import Video

Window = tuple[int, int]  # The first frame, and the one after the last.
Features = Mapping[str, np.ndarray | tf.Tensor]  # Each stream's `[rows, D]`.


@dataclass(frozen=True)
class Chunk:
    window: int
    stream: Sensor
    steps: np.ndarray  # `[steps, K]`, as indices into the whole video.

    @property
    def keys(self) -> list[tuple[str | int, ...]]:
        return [(self.stream.name, *step) for step in self.steps.tolist()]


def window_span(video: Video, window: Window) -> tuple[float, float]:
    """Its start and end in seconds."""
    first, stop = window
    return float(video.times[first]), float(video.times[stop]) if stop < len(video.times) else video.duration


def plan(streams: Sequence[Sensor], video: Video, windows: Sequence[Window]) -> list[Chunk]:
    """The chunks that the windows need, in the order in which their frames arrive."""
    chunks = []
    for (number, window), stream in itertools.product(enumerate(windows), streams):
        start, end = window_span(video, window)
        steps = window[0] + stream.graph.sample(video.times[slice(*window)] - start, end - start).numpy()
        edges = chunk_bounds(len(steps), stream.chunk).numpy()
        chunks += [Chunk(number, stream, steps[a:b]) for a, b in itertools.pairwise(edges)]
    return sorted(chunks, key=lambda chunk: (chunk.window, chunk.steps.max()))


def frames_for(video: Video, chunks: Sequence[Chunk]) -> Iterator[np.ndarray]:
    """Yields each chunk's frames, framed as its stream wants them."""
    by_framing = defaultdict(list)
    for chunk in chunks:
        by_framing[chunk.stream.settings.framing].append(chunk)
    feeds = {
        framing: feed(video, [chunk.steps for chunk in alike], alike[0].stream.settings)
        for framing, alike in by_framing.items()
    }
    return (next(feeds[chunk.stream.settings.framing]) for chunk in chunks)


def prepare(video: Video, chunks: Sequence[Chunk]) -> Iterator[np.ndarray]:
    """Yields each chunk's prepared steps. A step's flow and mask are computed once, however many chunks hold it."""
    uses = Counter(key for chunk in chunks for key in chunk.keys)
    done: dict[tuple[str | int, ...], np.ndarray] = {}
    for chunk, frames in zip(chunks, frames_for(video, chunks), strict=True):
        keys = chunk.keys
        if new := {key: i for i, key in enumerate(keys) if key not in done}:
            rows = list(new.values())
            prepared = chunk.stream.graph.prepare(frames[rows], video.times[chunk.steps[rows]]).numpy()
            done.update(zip(new, prepared, strict=True))
        result = np.stack([done[key] for key in keys])
        uses.subtract(keys)
        done = {key: step for key, step in done.items() if uses[key]}
        yield result


def embed_windows(streams: Sequence[Sensor], video: Video, windows: Sequence[Window]) -> Iterator[Features]:
    """Windows come in order of their starts. The next chunk is prepared while the network runs on this one."""
    chunks = plan(streams, video, windows)
    source = prepare(video, chunks)
    ahead = zip(chunks, ordered_map(lambda _: next(source), chunks, workers=1), strict=True)
    for _, pairs in itertools.groupby(ahead, lambda pair: pair[0].window):
        rows = defaultdict(list)
        for chunk, prepared in pairs:
            graph = chunk.stream.graph
            rows[chunk.stream.name].append(graph.rows(graph.inputs(prepared)).numpy())
            for stream in streams:  # The first time, this uses the wait for the flow solver's compilation.
                stream.graph.embed.get_concrete_function()
        yield {name: np.vstack(parts) for name, parts in rows.items()}


def slide(video: Video, seconds: float, hop: float, within: Window | None = None) -> list[Window]:
    """Windows of about `seconds`, every `hop` seconds (0: half a window), from the first frame to the last.

    Both are rounded to whole frames, and the length to whole hops if that is near, so that overlaps share their steps.
    """
    within = within or (0, len(video.times))
    (start, end), frame = window_span(video, within), video.duration / len(video.times)
    step = max(1, round((hop or seconds / 2) / frame))
    hops = max(1, round(seconds / frame / step))
    length = hops * step if abs(hops * step - seconds / frame) <= hops else max(1, round(seconds / frame))
    latest = max(end - length * frame, start)
    starts = np.append(np.arange(start, latest, step * frame), latest)
    first, stop = (np.searchsorted(video.times, times - frame / 2) for times in (starts, starts + length * frame))
    first = np.clip(first, within[0], within[1] - 1)
    stop = np.clip(np.append(stop[:-1], within[1]), first + 1, within[1])
    return list(dict.fromkeys(zip(first.tolist(), stop.tolist(), strict=True)))
