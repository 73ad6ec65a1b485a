"""A recording's features, to be asked for by time. They lie in temporary files, so that memory stays flat."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from harrec.extraction.recordings import Block, TimedRows


class Spool:
    """Rows of one shape, in the order of their times."""

    def __init__(self, file: IO[bytes], times: np.ndarray, shape: tuple[int, ...]) -> None:
        self._file, self.times, self._shape = file, times, shape

    def read(self, first: int, stop: int) -> np.ndarray:
        size = 4 * int(np.prod(self._shape))
        self._file.seek(first * size)
        return np.frombuffer(self._file.read((stop - first) * size), np.float32).reshape(-1, *self._shape)

    def within(self, start: float, end: float) -> range:
        """The rows whose times lie in `[start, end)` or, if there is none, the nearest one."""
        first, stop = np.searchsorted(self.times, [start - 1e-6, end - 1e-6]).tolist()
        if first < stop:
            return range(first, stop)
        neighbours = [place for place in (first - 1, first) if 0 <= place < len(self.times)]
        nearest = min(neighbours, key=lambda place: abs(self.times[place] - (start + end) / 2))
        return range(nearest, nearest + 1)

    def between(self, start: float, end: float) -> np.ndarray:
        rows = self.within(start, end)
        return self.read(rows.start, rows.stop)


@contextmanager
def spooled(blocks: Iterable[Block]) -> Iterator[tuple[Spool, dict[str, Spool], np.ndarray, np.ndarray]]:
    """Yields the grids of all the blocks, each stream's rows, and each block's start and gain."""
    with ExitStack() as stack:
        files: dict[str | None, IO[bytes]] = defaultdict(lambda: stack.enter_context(tempfile.TemporaryFile()))
        times, shapes, gains, starts = defaultdict(list), {}, [], []
        for block in blocks:
            gains.append(block.gain)
            starts.append(block.times[0])
            for name, rows in (*block.rows.items(), (None, TimedRows(block.grids, block.times))):
                files[name].write(rows.values.astype(np.float32).tobytes())
                times[name].append(rows.times)
                shapes[name] = rows.values.shape[1:]
        spools = {name: Spool(file, np.concatenate(times[name]), shapes[name]) for name, file in files.items()}
        by_stream = {name: spool for name, spool in spools.items() if name}
        yield spools[None], by_stream, np.array(starts), np.array(gains)
