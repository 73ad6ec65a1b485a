"""Run a function over items on threads, with a bounded number in flight."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(function: Callable[[T], U], items: Iterable[T], workers: int = min(CORES, 8)) -> Iterator[U]:
    """Like `map`. Unlike `Executor.map`, it works only a little ahead of its reader, so memory stays flat."""
    pending: deque[Future[U]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def ahead(items: Iterable[T]) -> Iterator[T]:
    """Yields `items`, while a thread makes the next one."""
    source = iter(items)
    for batch in ordered_map(lambda _: list(itertools.islice(source, 1)), itertools.count(), workers=1):
        if not batch:
            return
        yield batch[0]
