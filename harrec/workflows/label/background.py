"""Run long work in a process of its own, which can be stopped at once, and whose crash takes no label with it."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import TypeVar

from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.progress import listening
from harrec.core.settings import Settings

T = TypeVar("T")
Work = Callable[[], Iterable[object]]  # It is pickled. What it yields goes to the parent.
PROGRESS_SECONDS = 0.5
NICENESS = 10  # Playing and marking come first.


@dataclass(frozen=True)
class Progress:
    text: str
    share: float | None = None  # Of this step, if that is known.


@dataclass(frozen=True)
class Remark:
    text: str


@dataclass(frozen=True)
class Ended:
    problem: str | None = None


class Background:
    """`hear` is called on a thread, with each `Progress` and `Remark`, all that the work yields, and last `Ended`."""

    def __init__(self, work: Work, settings: Settings, hear: Callable[[object], None]) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(work, settings, sender), daemon=True)
        self._process.start()
        sender.close()
        self._ending = Ended("The work broke off. If memory ran out, close other programs. Then try again.")
        self._listener = threading.Thread(target=self._listen, args=(receiver, hear), daemon=True)
        self._listener.start()

    def stop(self) -> None:
        """What the work has stored is kept, as after any kill."""
        self._ending = Ended("Stopped. What was finished is kept.")
        self._process.kill()
        self._listener.join()

    def _listen(self, receiver: Connection, hear: Callable[[object], None]) -> None:
        with receiver:
            while True:
                try:
                    message = receiver.recv()
                except (EOFError, OSError):
                    message = self._ending
                hear(message)
                if isinstance(message, Ended):
                    break
        self._process.join()


class _Reporter:
    """The listener inside the process."""

    def __init__(self, sender: Connection) -> None:
        self._sender, self._lock = sender, threading.Lock()

    def send(self, message: object) -> None:
        with self._lock:
            self._sender.send(message)

    def say(self, text: str) -> None:
        self.send(Remark(text))

    def show(self, text: str) -> None:
        """Results reach the page through what the work yields."""

    def show_table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """As `show`."""

    def track(self, items: Iterable[T], description: str, total: float | None, transient: bool) -> Iterator[T]:
        total, told = total or (len(items) if isinstance(items, Sized) else None), 0.0
        for done, item in enumerate(items):
            if time.monotonic() - told > PROGRESS_SECONDS:
                self.send(Progress(description, done / total if total else None))
                told = time.monotonic()
            yield item


def _run(work: Work, settings: Settings, sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runtime.own_the_process(Cache(settings))
    reporter, problem = _Reporter(sender), None
    try:
        with listening(reporter):
            for message in work():
                reporter.send(message)
    except HarrecError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and the disk."
    reporter.send(Ended(problem))
    os._exit(0)  # Every write is whole, and TensorFlow is slow to shut down.


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
