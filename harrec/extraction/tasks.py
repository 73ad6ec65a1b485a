"""What the pass is asked for, and the first half of its work: finding what is stored, and decoding for the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.extraction.reading import Fetch, Reading, read_once

if TYPE_CHECKING:
    from harrec.extraction.extractor import Extractor


@dataclass(frozen=True, eq=False)
class Chunk:
    """Steps that go through one stream's network together."""

    extractor: "Extractor"
    steps: Reading
    keys: Sequence[Any]  # Where its rows are stored, and then where else they may be. Empty if they are not stored.


@dataclass(frozen=True)
class Rows:
    """What a chunk gives."""

    values: np.ndarray  # `[V, R, ...]`. They divide the chunk's time evenly. V is 0 if no features were asked for.
    empty_masks: int  # How many of its steps have a mask with nothing in it.


@dataclass(frozen=True, eq=False)
class Batch:
    """Tasks that share one reading of a video."""

    fetch: Fetch
    tasks: Sequence[Reading | Chunk]


# A reading gives an array. A chunk gives its stored rows, or else its prepared steps for the network.
Gathered = tuple[Reading | Chunk, np.ndarray | Rows | VideoError]


def gather(batch: Batch, cache: Cache) -> Iterator[Gathered]:
    """Yields every task once: first those that the store answers, and then the others as their frames arrive."""
    missing: dict[Reading, Reading | Chunk] = {}
    for task in batch.tasks:
        reading = task.steps if isinstance(task, Chunk) else task
        found: np.ndarray | Rows | None = _stored_rows(task, cache) if isinstance(task, Chunk) else None
        if found is None and reading.key is not None:
            found = cache.find(reading.kind, reading.key)
        if found is None:
            missing[reading] = task
        else:
            yield task, found
    for reading, result in read_once(batch.fetch, list(missing)):
        if reading.keep and reading.key is not None and not isinstance(result, VideoError):
            cache.put(reading.kind, reading.key, result)
        yield missing[reading], result


def is_stored(chunk: Chunk, cache: Cache) -> bool:
    return any(cache.has("features", key) for key in chunk.keys)


def store_rows(chunk: Chunk, rows: Rows, cache: Cache) -> None:
    if chunk.keys:
        cache.put("features", chunk.keys[0], {"values": rows.values, "empty_masks": np.array(rows.empty_masks)})


def _stored_rows(chunk: Chunk, cache: Cache) -> Rows | None:
    for key in chunk.keys:
        if stored := cache.find("features", key):
            return Rows(stored["values"][: chunk.extractor.views], int(stored["empty_masks"]))
    return None
