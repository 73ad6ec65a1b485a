"""Work that the page starts and watches, one run of it at a time."""

import threading
from collections.abc import Callable
from typing import Literal

from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.workflows.label.background import Background, Ended, Progress, Remark, Work


class Job:
    def __init__(self, settings: Settings, hear: Callable[[object], None]) -> None:
        """`hear` is given every message, after the job has taken note of it."""
        self.state: Literal["idle", "running", "done", "failed"] = "idle"
        self.progress = Progress("")
        self.remarks: list[str] = []
        self._settings, self._hear, self._lock = settings, hear, threading.Lock()
        self._background: Background | None = None

    def start(self, work: Work) -> None:
        with self._lock:
            if self.state == "running":
                raise HarrecError("That is already under way. Wait for it, or stop it.")
            self.state, self.progress, self.remarks = "running", Progress("Starting"), []
            self._background = Background(work, self._settings, self._note)

    def stop(self) -> None:
        if self._background and self.state == "running":
            self._background.stop()

    def _note(self, message: object) -> None:
        if isinstance(message, Progress):
            self.progress = message
        elif isinstance(message, Remark):
            self.remarks.append(message.text)
        elif isinstance(message, Ended):
            self.state, self.progress = "failed" if message.problem else "done", Progress(message.problem or "")
        self._hear(message)
