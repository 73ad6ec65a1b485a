"""The labels as a summary table, and as files for ELAN and BORIS."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harrec.core.errors import HarrecError
from harrec.core.files import write_csv
from harrec.core.outputs import Outputs
from harrec.core.progress import track
from harrec.data.annotation import Annotation
from harrec.data.formats.writing import write_boris, write_eaf
from harrec.labelling.labels import Coverage, Labels, Span, View
from harrec.labelling.library import Library
from harrec.reporting.ethogram import SUMMARY, SUMMARY_COLUMNS, Ethogram, summary_rows

TABLES = Outputs("an export of labels")
ELAN, BORIS = "ELAN", "BORIS"
COLUMNS = (SUMMARY_COLUMNS[0], "subject", *SUMMARY_COLUMNS[1:], "labelled_seconds", "recording_seconds")


@dataclass(frozen=True)
class Result:
    lines: Sequence[str]  # What came of it, in words.
    folder: Path
    files: Mapping[str, Sequence[Path]]  # By the name under which they are downloaded. A .zip holds several.


def results_folder(labels_file: Path) -> Path:
    return labels_file.with_name(f"{labels_file.stem.removesuffix('-labels')}-results")


def export_labels(labels: Labels, library: Library, folder: Path) -> Iterator[Result]:
    """Writes the summary table and, for each recording that has labels, files for ELAN and BORIS.

    The background goes into neither. `share_of_time` is a share of the labelled time, as the rest is unknown.
    """
    by_recording: dict[str, list[View]] = {}
    for view in labels.by_view:
        if view.recording in library.paths:
            by_recording.setdefault(view.recording, []).append(view)
    if not by_recording:
        raise HarrecError("There are no labels yet. Mark some spans first.")
    rows, written = [], dict[str, list[Path]]({ELAN: [], BORIS: []})
    for name, views in track(by_recording.items(), "Writing files"):
        recording, path = library.open(name), library.paths[name]
        bouts = [bout for view in views for bout in _bouts(labels, view)]
        annotations = [
            Annotation(path=path, label=bout.label, start=bout.start, end=bout.end, subject=bout.view.subject or None)
            for bout in bouts
        ]
        elan, boris = folder / ELAN / f"{name}.eaf", folder / BORIS / f"{name}.xlsx"
        with TABLES.file(elan) as draft:
            write_eaf(draft, path, annotations, elan.parent)
        with TABLES.file(boris) as draft:
            write_boris(draft, path, recording.end, recording.fps, annotations)
        written[ELAN].append(elan)
        written[BORIS].append(boris)
        rows += [row for view in views for row in _summary(labels, view, recording.end - float(recording.times[0]))]
    with TABLES.file(folder / SUMMARY) as draft:
        write_csv(draft, COLUMNS, rows)
    for stale in {path for tool in written for path in (folder / tool).rglob("*.*")} - {
        *written[ELAN],
        *written[BORIS],
    }:
        TABLES.remove(stale)
    files = {SUMMARY: [folder / SUMMARY]} | {f"{tool}.zip": paths for tool, paths in written.items()}
    yield Result([f"Recordings with labels: {len(by_recording)} of {len(library.paths)}."], folder, files)


def _bouts(labels: Labels, view: View) -> list[Span]:
    """Spans of one class that touch are one bout, since answers come a few seconds at a time."""
    own = labels.by_view[view]
    return [bout for name in labels.classes[1:] for bout in Coverage(span for span in own if span.label == name).spans]


def _summary(labels: Labels, view: View, recording_seconds: float) -> Iterator[tuple[Any, ...]]:
    about = [*labels.by_view[view], *labels.by_view.get(View(view.recording), ())]
    looked_at = Coverage(span._replace(view=view) for span in about).spans
    seconds = sum(span.seconds for span in looked_at)
    bouts = [(bout.label, bout.start, bout.end) for bout in _bouts(labels, view)]
    for row in summary_rows([Ethogram(view.recording, 0, looked_at[-1].end, bouts)], labels.classes[1:]):
        cells: dict[str, Any] = dict(zip(SUMMARY_COLUMNS, row, strict=False))
        cells["subject"] = view.subject
        cells["share_of_time"] = round(cells["total_seconds"] / seconds, 4)
        cells |= {"labelled_seconds": round(seconds, 3), "recording_seconds": round(recording_seconds, 3)}
        yield tuple(cells[name] for name in COLUMNS)
