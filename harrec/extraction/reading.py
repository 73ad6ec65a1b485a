"""Decode a video once for everything that wants its frames. This needs no TensorFlow."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harrec.core.errors import VideoError
from harrec.video.picture import Picture, Scale

Fetch = Callable[[Iterable[int]], Iterator[Picture]]  # From rising frame numbers to those frames.


@dataclass(frozen=True, eq=False)
class Reading:
    """An array that is made from some of a video's frames."""

    frames: np.ndarray  # Their numbers, in any shape and order.
    scale: Scale  # What is kept of each. Readings with equal functions share its results.
    make: Callable[[np.ndarray], np.ndarray]  # From what was kept, `[*frames.shape, ...]`, to the result.
    kind: str  # Its folder in the store.
    key: Any  # Its key there, or None if the video has no known content.
    keep: bool = True  # Whether a result that the store lacks is added to it.
    join: Callable[[Sequence[Any]], np.ndarray] = np.stack  # Makes one array of what was kept, in a row.


def key_for(content: str | None, recipe: Any, *arrays: np.ndarray) -> Any:
    """The key of what `recipe` makes of the frames, of the video with this hash, that `arrays` describe."""
    if content is None:
        return None
    return [content, recipe, [hashlib.sha256(array.tobytes()).hexdigest() for array in arrays]]


def read_once(fetch: Fetch, readings: Sequence[Reading]) -> Iterator[tuple[Reading, np.ndarray | VideoError]]:
    """Yields each reading as soon as its last frame has come, with its result. Only unfinished ones hold frames.

    Damage fails the readings that need the damaged place, and the video is taken up again for the others.
    """
    alike = defaultdict(list)
    for reading in readings:
        alike[reading.frames.tobytes(), reading.scale, reading.join].append(reading)
    waiting = {number: _Collector(group) for number, group in enumerate(alike.values())}
    while waiting:
        queue = [(collector.next_frame, number) for number, collector in waiting.items()]
        heapq.heapify(queue)
        numbers = np.unique(np.concatenate([collector.wanted for collector in waiting.values()]))
        try:
            for frame, picture in zip(numbers, fetch(numbers), strict=True):
                while queue and queue[0][0] == frame:
                    number = heapq.heappop(queue)[1]
                    collector = waiting[number]
                    if collector.take(picture):
                        yield from waiting.pop(number).results()
                    else:
                        heapq.heappush(queue, (collector.next_frame, number))
        except VideoError as error:
            first = min(collector.next_frame for collector in waiting.values())
            for number in [number for number, collector in waiting.items() if collector.wanted[0] <= first]:
                for reading in waiting.pop(number).readings:
                    yield reading, error


class _Collector:
    """Holds the frames of readings that differ only in what they make of them."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings, self.wanted = readings, np.unique(readings[0].frames)
        self._kept: list[Any] = []

    @property
    def next_frame(self) -> int:
        return int(self.wanted[len(self._kept)])

    def take(self, picture: Picture) -> bool:
        """Takes the next frame, and returns whether it was the last."""
        self._kept.append(picture.as_made_by(self.readings[0].scale))
        return len(self._kept) == len(self.wanted)

    def results(self) -> Iterator[tuple[Reading, np.ndarray]]:
        first = self.readings[0]
        kept = first.join([self._kept[place] for place in np.searchsorted(self.wanted, first.frames).flat])
        self._kept.clear()
        for reading in self.readings:
            yield reading, reading.make(kept.reshape(reading.frames.shape + kept.shape[1:]))
