"""One sitting: a folder's recordings, their labels, the learner, and the work that goes on meanwhile."""

import contextlib
import functools
import itertools
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.progress import say
from harrec.core.settings import Settings
from harrec.data.listing import some
from harrec.data.tracks import Track
from harrec.labelling.adviser import Adviser
from harrec.labelling.labels import Labels, Span
from harrec.labelling.labels_file import DEFAULT_NAME, LabelsFile
from harrec.labelling.ledger import Ledger, SaveError
from harrec.labelling.library import Library
from harrec.labelling.linking import link
from harrec.labelling.news import Finished, Found, News
from harrec.labelling.passages import Passage
from harrec.workflows.label import starting
from harrec.workflows.label.background import Ended, Work
from harrec.workflows.label.jobs import Job
from harrec.workflows.label.results import Result, export_labels, results_folder
from harrec.workflows.label.training import train_and_apply


class Session:
    def __init__(self, settings: Settings, library: Library, file: LabelsFile, labels: Labels, seconds: float) -> None:
        """`seconds` is the usual length of an action."""
        self.settings, self.library, self.file, self.action_seconds = settings, library, file, seconds
        self.ledger, self.adviser = Ledger(labels, file.write), Adviser(self.by_person)
        self.notes = [*library.notes, *file.notes]
        self.lengths: dict[str, float] = {}  # In seconds, of the recordings that are indexed so far.
        self.problems: dict[str, str] = {}  # Of those that cannot be read.
        self.seconds_read, self.finished = defaultdict[str, float](float), set[str]()
        self.tracks: dict[str, dict[str, Track]] = {}  # By recording, and then by subject.
        self.results: dict[str, Result] = {}
        self.jobs = {name: Job(settings, functools.partial(self.hear, name)) for name in ("read", "export", "train")}
        self.version, self._versions = 0, itertools.count(1)  # It rises whenever anything changes.
        self._closed = threading.Event()

    @property
    def by_person(self) -> bool:
        return self.settings.subjects == "people"

    def edit(self, change: Callable[[Labels], Labels]) -> None:
        self.ledger.apply(lambda labels: self._tidied(labels, change(labels)))
        self.touch()

    def touch(self) -> None:
        self.version = next(self._versions)

    def start_indexing(self) -> None:
        """Learns each recording's length, or what is wrong with it."""

        def index() -> None:
            for name in itertools.takewhile(lambda _: not self._closed.is_set(), self.library.paths):
                try:
                    recording = self.library.open(name)
                    self.lengths[name] = float(recording.end - recording.times[0])
                except HarrecError as error:
                    self.problems[name] = str(error)
                self.touch()

        threading.Thread(target=index, daemon=True).start()

    def start_job(self, name: str) -> None:
        """Reading carries on with the recordings that are not finished."""
        folder, labels = results_folder(self.file.path), self.ledger.labels
        if name != "read" and not labels.spans:
            raise HarrecError("There are no labels yet. Mark some spans first.")
        unread = {each: path for each, path in self.library.paths.items() if each not in self.finished}
        videos = [path for each, path in self.library.paths.items() if each not in self.problems]
        work: dict[str, Work] = {
            "read": functools.partial(_read, self.settings, unread, self.action_seconds, labels.background),
            "export": functools.partial(_export, labels, self.library.folder, self.settings, folder / "labels"),
            "train": functools.partial(train_and_apply, self.settings, self.file.path, videos, folder),
        }
        self.jobs[name].start(work[name])
        self.results.pop(name, None)
        self.touch()

    def hear(self, job: str, message: object) -> None:
        if isinstance(message, Passage):
            self._take(message)
        elif isinstance(message, Found):
            self._meet(message)
        elif isinstance(message, Finished):
            self.finished.add(message.recording)
            if message.problem:
                self.problems[message.recording] = message.problem
        elif isinstance(message, Result):
            self.results[job] = message
        elif isinstance(message, Ended) and message.problem and not self._closed.is_set():
            say(message.problem)
        self.touch()

    def share_read(self, name: str) -> float:
        if name in self.finished:
            return 1.0
        tracks = self.tracks.get(name, {}).values()
        whole = sum(track.end - track.start for track in tracks) or self.lengths.get(name)
        return min(self.seconds_read[name] / whole, 1) if whole else 0.0

    def close(self) -> None:
        self._closed.set()
        for job in self.jobs.values():
            job.stop()

    def _meet(self, found: Found) -> None:
        self.tracks[found.recording] = {track.subject: track for track in found.tracks}
        try:
            self.ledger.apply(lambda labels: link(labels, found.recording, found.tracks, self.settings.subject_class))
        except SaveError as error:
            self.notes.append(f"The labels of {found.recording} were not matched to its people. {error}")

    def _take(self, passage: Passage) -> None:
        """A pass that is started again repeats what it had sent of unfinished recordings."""
        if self.adviser.add(passage):
            self.seconds_read[passage.view.recording] += float(passage.edges[-1] - passage.edges[0])

    def _tidied(self, before: Labels, after: Labels) -> Labels:
        """A new span must hold a frame, or training could not read it."""
        old, spans = {span[:3] for span in before.spans}, list[Span]()
        opened = functools.cache(self.library.open)
        for span in after.spans:
            if span[:3] in old or span.view.recording not in self.library.paths:
                spans.append(span)
            elif opened(span.view.recording).frames_between(span.start, span.end):
                spans.append(self._with_group(self._with_box(span)))
        return replace(after, spans=tuple(spans))

    def _with_box(self, span: Span) -> Span:
        track = self.tracks.get(span.view.recording, {}).get(span.view.subject)
        return span._replace(box=tuple(track.at(span.middle).round(1).tolist())) if track else span

    def _with_group(self, span: Span) -> Span:
        pattern = self.settings.group_pattern
        found = re.search(pattern, Path(span.view.recording).name) if pattern else None
        return span._replace(group=span.group or found[1] or "") if found else span


@contextlib.contextmanager
def open_session(
    folder: Path, given: Mapping[str, Any], output: Path | None, seconds: float | None
) -> Iterator[Session]:
    """Holds the labels' file until the block ends. No background work is started yet.

    Args:
        folder: It holds the recordings, at any depth.
        given: The settings that the user set. `dataset` is imported, and `run_dir` makes the first proposals.
        output: The labels' file, if it is not to lie in the folder.
        seconds: The usual length of an action, if the labels are not to decide it.
    """
    settings = starting.settings_for(folder, given)
    cache = Cache(settings)
    if settings.dataset == starting.DEMO:
        starting.place_demo(folder, settings)
    library = Library(folder, cache)
    file, imports = LabelsFile(output or folder / DEFAULT_NAME, library), "dataset" in given
    if imports and Path(settings.dataset).resolve() == file.path:
        raise HarrecError(
            f"--dataset={settings.dataset} is where the labels are saved, and imported files are never changed. To "
            "carry on with your labels, drop --dataset. To start from them, name another file with --output."
        )
    with file.locked():
        saved = labels = file.read(starting.background_of(settings))
        notes: list[str] = []
        if imports and settings.dataset != starting.DEMO:
            labels, notes = starting.with_imported(labels, settings, library, cache)
        if settings.run_dir:
            labels = starting.with_classes_of_run(labels, Path(settings.run_dir))
        if labels != saved:
            file.write(labels)
        session = Session(settings, library, file, labels, seconds or starting.action_seconds(labels))
        session.notes += notes
        if absent := sorted({view.recording for view in labels.by_view} - library.paths.keys()):
            session.notes.append(f"These have labels, which are kept, but are not in the folder: {some(absent)}.")
        # While the pass keeps every core busy, threads that wait for each other make a small fit many times slower.
        with contextlib.closing(session), threadpool_limits(1, "blas"):
            yield session


def _read(settings: Settings, recordings: Mapping[str, Path], seconds: float, background: str) -> Iterator[News]:
    runtime.start()
    from harrec.workflows.label.reading import read_all

    return read_all(settings, recordings, seconds, background)


def _export(labels: Labels, recordings: Path, settings: Settings, folder: Path) -> Iterator[Result]:
    return export_labels(labels, Library(recordings, Cache(settings)), folder)
