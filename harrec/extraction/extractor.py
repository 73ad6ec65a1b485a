"""What is wanted of one stream, and the chunks into which that turns a span of video."""

import dataclasses
import functools
import itertools
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.extraction.framer import Framer
from harrec.extraction.reading import Reading, key_for
from harrec.extraction.tasks import Chunk
from harrec.streams.loaded import LoadedStream
from harrec.streams.sampling import chunk_bounds
from harrec.streams.stream import Stream, to_json


@dataclass(frozen=True, eq=False)
class Extractor:
    loaded: LoadedStream
    views: int = 1  # The footage alone, or 2 with its mirror image, or 0 if only the prepared steps are wanted.
    keeps_steps: bool = False  # Whether the prepared steps are stored.
    keeps_rows: bool = True  # False for weights that will not be seen again.

    @property
    def name(self) -> str:
        return self.loaded.name

    def unloaded(self) -> "Extractor":
        """The same, without the graphs that this one has built."""
        return dataclasses.replace(self, loaded=dataclasses.replace(self.loaded))

    def chunks(
        self, content: str | None, numbers: np.ndarray, times: np.ndarray, duration: float, framer: Framer
    ) -> list[Chunk]:
        """Samples a span as a clip.

        Args:
            content: The hash of the recording, or None to store nothing.
            numbers: The number in the recording of each of the span's frames.
            times: Their seconds from the first of them.
            duration: The seconds to the end of the last.
            framer: One for the stream's framing.
        """
        runs = _sampled(self.loaded.stream, times.round(7).tobytes(), round(duration, 7))
        return [self._chunk(content, numbers[run], times[run], framer) for run in runs]

    def _chunk(self, content: str | None, frames: np.ndarray, times: np.ndarray, framer: Framer) -> Chunk:
        loaded, times = self.loaded, times - times[0, 0]

        def prepare(pictures: np.ndarray) -> np.ndarray:
            return loaded.prepare(pictures, times).numpy()

        key = content and key_for(content, [loaded.steps_key, to_json(framer)], frames, times.round(6))
        steps = Reading(frames, framer, prepare, self.name, key, self.keeps_steps, framer.join)
        if key is None or not self.keeps_rows:
            return Chunk(self, steps, [])
        enough_views = [1, 2] if self.views == 1 else [self.views]
        return Chunk(self, steps, [[key, loaded.rows_key, views] for views in enough_views])


@functools.lru_cache(64)  # Most blocks of a recording have the same times.
def _sampled(stream: Stream, times: bytes, duration: float) -> list[np.ndarray]:
    """The frames of each chunk's steps."""
    steps = stream.steps(tf.constant(np.frombuffer(times)), tf.constant(duration, tf.float64)).numpy()
    edges = chunk_bounds(len(steps), stream.sampling.chunk).numpy()
    return [steps[first:stop] for first, stop in itertools.pairwise(edges)]
