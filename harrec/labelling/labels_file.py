"""The labels on disk: one manifest that `harrec train` takes, and a hidden note of what a manifest cannot hold."""

import contextlib
import functools
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from harrec.core.errors import HarrecError
from harrec.core.files import write_csv, write_text, writing_to
from harrec.core.outputs import HIDDEN, Outputs
from harrec.data.cells import read_lines
from harrec.data.clips import Clip
from harrec.data.formats.values import escaped
from harrec.data.manifest import read_manifest
from harrec.labelling.labels import IMPORTED, ORIGINS, Labels, Span, View
from harrec.labelling.library import Library

DEFAULT_NAME = "harrec-labels.csv"
COLUMNS = ("path", "label", "start", "end", "origin", "group", "track", "box")  # The last only if it is used.
LABELS = Outputs("a table of labels")


class LabelsFile:
    def __init__(self, path: Path, library: Library) -> None:
        self.path, self._library = path.parent.resolve() / path.name, library
        self._note = self.path.parent / HIDDEN / f"{path.name}.json"
        self._noted: str | None = None
        self.notes: list[str] = []

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second `harrec label` away from the file."""
        try:
            with writing_to(self.path):
                self._note.parent.mkdir(parents=True, exist_ok=True)
                lock = FileLock(self._note.with_suffix(".lock"), thread_local=False)
                with contextlib.suppress(Timeout):
                    lock.acquire(timeout=0)
        except HarrecError as error:
            raise HarrecError(f"{error} --output names the file for the labels.") from error
        if not lock.is_locked:
            raise HarrecError(f"Another harrec label is using {self.path}. Open its page, or stop it first.")
        try:
            yield
        finally:
            lock.release()

    def read(self, background: str) -> Labels:
        """A file that was edited elsewhere is taken in, and a copy of it is kept."""
        has_content = self.path.exists() and self.path.stat().st_size > 0
        spans = self._read_spans() if has_content else []
        try:
            note = json.loads(self._note.read_text(encoding="utf-8"))
            rejected = tuple(Span(View(name, who), *rest) for name, who, *rest in note["rejected"])
            labels = Labels(tuple(note["classes"]), (), rejected, dict(note["renamed"]), bool(note["may_overlap"]))
        except (OSError, ValueError, KeyError, TypeError):  # The labels themselves do not depend on it.
            labels = Labels((background,))
        if has_content and not LABELS.may_write(self.path):
            self._keep_edited_copy()
        LABELS.require(self.path)
        return labels.with_further(spans)

    def write(self, labels: Labels) -> None:
        """Once it returns, the labels are on the disk. If it raises, the file is as it was."""
        if not LABELS.may_write(self.path):
            raise HarrecError(
                f"{self.path} was changed by another program, so it is not replaced. Start harrec label again, and it "
                "takes those changes in."
            )
        rejected = [[*span.view, span.start, span.end, span.label] for span in labels.rejected]
        note = json.dumps(
            {
                "classes": labels.classes,
                "rejected": rejected,
                "renamed": labels.renamed,
                "may_overlap": labels.may_overlap,
            }
        )
        width = len(COLUMNS) if any(span.box for span in labels.spans) else len(COLUMNS) - 1
        with LABELS.file(self.path) as draft:
            write_csv(draft, COLUMNS[:width], (row[:width] for row in self._rows(labels)))
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            if note != self._noted:
                write_text(self._note, note)
                self._noted = note

    def _rows(self, labels: Labels) -> Iterator[tuple[object, ...]]:
        for view, spans in labels.by_view.items():
            path = Path(os.path.relpath(self._library.folder / view.recording, self.path.parent)).as_posix()
            if not path[0].isalnum() and not path.startswith("../"):
                path = f"./{path}"  # It must not be taken for a formula, a comment or a quotation.
            for span in spans:
                label, group, track = map(escaped, (span.label, span.group, view.subject))
                box = " ".join(f"{side:g}" for side in span.box)
                yield path, label, span.start, span.end, span.origin, group, track, box

    def _read_spans(self) -> list[Span]:
        lines = [line for line in read_lines(self.path) if line.strip()]
        if not any(all(name in line.casefold() for name in ("label", "track", "origin")) for line in lines):
            raise HarrecError(
                f"{self.path} was not made by harrec label, and is left as it is. To start from it, pass it as "
                "--dataset, and name another file with --output."
            )
        listing = read_manifest(self.path, None)
        if listing.problems:
            raise HarrecError("\n".join(listing.problems))
        return spans_of(listing.clips, self._library)

    def _keep_edited_copy(self) -> None:
        names = (self.path.with_stem(f"{self.path.stem}.edited-{number}") for number in itertools.count(1))
        copy = next(name for name in names if not os.path.lexists(name))
        with writing_to(copy):
            shutil.copyfile(self.path, copy)
        LABELS.adopt(self.path)
        self.notes.append(f"{self.path.name} was edited elsewhere. It is taken in, and kept as it was in {copy.name}.")


def spans_of(clips: Iterable[Clip], library: Library) -> list[Span]:
    """A clip's video is opened only if the clip has no end."""
    spans, name_of = [], functools.cache(library.name_of)
    for clip in clips:
        view = View(name_of(clip.path), clip.subject or "")
        end = library.open(view.recording).end if clip.end is None else clip.end
        origin = next((name for name in ORIGINS if name in clip.origin.casefold()), IMPORTED)
        span = Span(view, float(clip.start or 0), float(end), clip.label, origin, clip.group)
        spans.append(span._replace(box=tuple(clip.drawn.at(span.middle).round(1).tolist())) if clip.drawn else span)
    return spans
