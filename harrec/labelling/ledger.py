"""The labels as they stand, with their history. A change counts only once it is saved."""

import threading
from collections import deque
from collections.abc import Callable

from harrec.core.errors import HarrecError
from harrec.labelling.labels import Labels

MOST_UNDONE = 500


class SaveError(HarrecError):
    """A change was not made, since it could not be saved. It may be tried again."""


class Ledger:
    def __init__(self, labels: Labels, save: Callable[[Labels], None]) -> None:
        self.labels, self.revision, self._save = labels, 0, save
        self.past, self.future = deque[Labels](maxlen=MOST_UNDONE), deque[Labels]()
        self._lock = threading.Lock()

    def apply(self, edit: Callable[[Labels], Labels]) -> None:
        """The edit is made on the latest labels, so changes from two tabs both hold."""
        with self._lock:
            before, after = self.labels, edit(self.labels)
            if after != before:
                self._become(after)
                self.past.append(before)
                self.future.clear()

    def undo(self, seen_revision: int) -> None:
        self._travel(self.past, self.future, seen_revision)

    def redo(self, seen_revision: int) -> None:
        self._travel(self.future, self.past, seen_revision)

    def _travel(self, source: deque[Labels], target: deque[Labels], seen_revision: int) -> None:
        with self._lock:
            if seen_revision != self.revision:
                raise HarrecError("The labels have just changed in another tab. Look at them, and try again.")
            if source:
                before = self.labels
                self._become(source[-1])
                source.pop()
                target.append(before)

    def _become(self, labels: Labels) -> None:
        try:
            self._save(labels)
        except HarrecError as error:
            raise SaveError(str(error)) from error
        self.labels = labels
        self.revision += 1
