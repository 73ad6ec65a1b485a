"""A stream's prepared steps and features for the clips of a data set, by way of the cache."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import tensorflow as tf

from harrec.cache import Cache
from harrec.console import track
from harrec.datasets.clips import Clip
from harrec.datasets.probing import content_digest
from harrec.errors import VideoError
from harrec.inputs.feeding import feed
from harrec.inputs.pipeline import pipeline
from harrec.inputs.sampling import chunk_bounds
from harrec.parallel import ordered_map
from harrec.runtime import this_machine
from harrec.settings import Settings
from harrec.streams.base import Sensor, Stream
from harrec.streams.factory import start_stream
from harrec.video.reader import FileVideo, Video
from harrec.weights.fetching import fetch_weights
from harrec.weights.tensors import fingerprint

S = TypeVar("S", bound=Sensor)

AHEAD = 8  # A clip of more chunks than this is prepared as it is used, not ahead on a thread.


class Extractor(Generic[S]):
    def __init__(self, stream: S, cache: Cache) -> None:
        """Keys are made from the stream's weights as they are now."""
        self.stream, self.cache, settings = stream, cache, stream.settings
        self.fingerprints = {name: fingerprint(network) for name, network in stream.networks.items()}
        before, after = stream.recipes()
        framing = [settings.framing, settings.frame_size, settings.crop]
        self._prepare_key = [stream.name, framing, before, self.fingerprints.get("segmenter")]
        self.recipe = [self._prepare_key, after, self.fingerprints.get("backbone")]
        self._keeps_steps = stream.costly or (isinstance(stream, Stream) and settings.tunes(stream.name))
        self._features: dict[str, np.ndarray] = {}
        self._edges: dict[str, list[int]] = {}
        self._counts: dict[tuple[str, int], int] = {}

    def steps(self, clip: Clip) -> int:
        return self._chunk_edges(clip, self._opener(clip))[-1]

    def prepared(self, clip: Clip, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Yields steps `start` to `stop`, a chunk at a time. The video is opened only if the cache lacks one."""
        opened = self._opener(clip)
        edges = self._chunk_edges(clip, opened)
        stop = edges[-1] if stop is None else stop
        chunks = [(a, b) for a, b in itertools.pairwise(edges) if a < stop and b > start]
        frames: Iterator[tuple[tuple[int, int], np.ndarray]] | None = None

        def compute(chunk: tuple[int, int]) -> np.ndarray:
            nonlocal frames
            video, steps = opened()
            if frames is None:
                rest = chunks[chunks.index(chunk) :]
                frames = zip(rest, feed(video, [steps[a:b] for a, b in rest], self.stream.settings), strict=True)
            pictures = next(pictures for edges, pictures in frames if edges == chunk)
            return self.stream.graph.prepare(pictures, video.times[steps[slice(*chunk)]]).numpy()

        for chunk in chunks:
            make = functools.partial(compute, chunk)
            key = [self._prepare_key, clip.digest, chunk]
            steps = self.cache.get(self.stream.name, key, make) if self._keeps_steps else make()
            if (clip.digest, chunk[0]) not in self._counts:
                self._counts[clip.digest, chunk[0]] = self.stream.count(steps)
            yield steps[max(start - chunk[0], 0) : stop - chunk[0]]

    def as_frozen(self) -> "Extractor":
        """An extractor of the same stream as it would be without fine-tuning."""
        stream = self.stream
        if not stream.settings.tunes(stream.name):
            return self
        return Extractor(
            start_stream(stream.name, stream.settings.replace(finetune="head"), stream.machine), self.cache
        )

    def features(self, clips: Sequence[Clip], mirrored: bool = False) -> list[np.ndarray]:
        """Each clip's `[views, rows, D]` under the first weights: the clip, then its mirror image if that is of use."""
        mirrored = mirrored or self.stream.mirrors

        def key(clip: Clip) -> list[Any]:
            return [self.recipe, self.stream.machine.policy, clip.digest, mirrored]

        new = {clip.digest: clip for clip in clips if clip.digest not in self._features}
        absent = {digest: clip for digest, clip in new.items() if not self.cache.has("features", key(clip))}
        fresh = self.compute(list(absent.values()), mirrored, f"Extracting {self.stream.name} features")
        for digest, clip in new.items():
            value = next(fresh) if digest in absent else None

            def make(clip: Clip = clip, value: np.ndarray | None = value) -> np.ndarray:
                return next(self.compute([clip], mirrored)) if value is None else value

            self._features[digest] = self.cache.get("features", key(clip), make)
        next(fresh, None)  # Ends the progress bar.
        return [self._features[clip.digest] for clip in clips]

    def compute(self, clips: Sequence[Clip], mirrored: bool = False, title: str = "") -> Iterator[np.ndarray]:
        """Like `features`, but under the present weights, and without keeping the result."""
        if not clips:
            return
        stream = self.stream

        def load(clip: Clip) -> Iterator[np.ndarray]:
            chunks = self.prepared(clip)
            return itertools.chain(list(itertools.islice(chunks, AHEAD)), chunks)

        def views(number: tf.Tensor, prepared: tf.Tensor) -> tuple[tf.Tensor, Any]:
            return number, stream.graph.inputs(prepared, mirrored)

        chunks = ((number, chunk) for number, each in enumerate(ordered_map(load, clips, 2)) for chunk in each)
        inputs = pipeline(chunks, (tf.TensorSpec([], tf.int32), stream.graph.prepared_spec), lambda d: d.map(views))
        rows = ((int(number), np.stack([stream.graph.embed(view) for view in each])) for number, each in inputs)
        results = (np.concatenate([r for _, r in each], 1) for _, each in itertools.groupby(rows, lambda pair: pair[0]))
        yield from track(results, title, len(clips)) if title else results

    def tallied_share(self, clips: Sequence[Clip]) -> float:
        """The share of all steps that the stream counts."""

        def count(clip: Clip) -> np.ndarray:
            edges = self._chunk_edges(clip, self._opener(clip))
            if any((clip.digest, start) not in self._counts for start in edges[:-1]):
                for _ in self.prepared(clip):
                    pass
            return np.array([sum(self._counts[clip.digest, start] for start in edges[:-1]), edges[-1]])

        counts = (
            self.cache.get("counts", [self._prepare_key, c.digest, "tally"], functools.partial(count, c)) for c in clips
        )
        counted, total = np.sum(list(counts), 0)
        return float(counted / total)

    def _chunk_edges(self, clip: Clip, opened: Callable[[], tuple[Video, np.ndarray]]) -> list[int]:
        if clip.digest not in self._edges:
            count = self.cache.get("counts", [self._prepare_key, clip.digest], lambda: np.array(len(opened()[1])))
            self._edges[clip.digest] = chunk_bounds(int(count), self.stream.chunk).numpy().tolist()
        return self._edges[clip.digest]

    def _opener(self, clip: Clip) -> Callable[[], tuple[Video, np.ndarray]]:
        @functools.cache
        def opened() -> tuple[Video, np.ndarray]:
            if clip.recording != content_digest(clip.path, self.cache):
                raise VideoError(f"{clip.path} changed during the run. Start again with --overwrite.")
            video = FileVideo(clip.path, clip.start, clip.end)
            return video, self.stream.graph.sample(video.times, video.duration).numpy()

        return opened


def start_extractors(settings: Settings) -> dict[str, Extractor[Stream]]:
    """Loads all weights first, so that one that is missing stops the run before any work."""
    fetch_weights(settings)
    cache, machine = Cache(settings), this_machine(settings.precision)
    return {name: Extractor(start_stream(name, settings, machine), cache) for name in settings.streams}
