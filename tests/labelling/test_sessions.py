"""The labels on disk, and what a sitting starts from and gives."""

import csv
import errno
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import harrec
from harrec.core.errors import HarrecError
from harrec.core.outputs import Outputs
from harrec.data.annotation import Annotation
from harrec.data.cells import tidy
from harrec.data.formats.writing import write_eaf
from harrec.labelling import edits
from harrec.labelling.labels import Span, View
from harrec.labelling.ledger import SaveError
from harrec.workflows.label.results import export_labels
from harrec.workflows.label.session import open_session
from tests.making import panning, run, write

NAMES = ("a.mp4", "day 2/=b, 'c' #1.avi")
A, B = map(View, NAMES)


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    write(folder / NAMES[0], panning(4))
    write(folder / NAMES[1], panning(4)[::-1, ::-1], codec="mpeg4")
    return folder


@pytest.fixture
def folder(videos, tmp_path):
    return shutil.copytree(videos, tmp_path / "study")


def sitting(folder, output=None, **flags):
    return open_session(folder, {name: str(value) for name, value in flags.items()}, output, None)


def mark(session, *spans):
    for span in spans:
        if span.label not in session.ledger.labels.classes:
            session.edit(lambda labels, span=span: edits.add_class(labels, span.label))
        session.edit(lambda labels, span=span: edits.mark(labels, span))


names = st.text("ab=+-@'\",;#<é日\\ ", min_size=1, max_size=6).map(tidy).filter(bool)


@given(st.lists(names, min_size=1, max_size=3, unique=True), st.booleans())
def test_all_that_was_done_is_there_in_the_next_sitting(videos, tmp_path_factory, classes, may_overlap):
    output = tmp_path_factory.mktemp("labels") / "mine.csv"
    with sitting(videos, output) as session:
        mark(session, *(Span((A, B)[i % 2], i, i + 0.52, name) for i, name in enumerate(classes)))
        session.edit(lambda labels: edits.accept(labels, [Span(B, 3, 4, classes[0])]))
        session.edit(lambda labels: edits.reject(edits.add_class(labels, "unused"), Span(A, 3, 4, classes[0])))
        session.edit(lambda labels: edits.allow_overlaps(labels, may_overlap))
    with sitting(videos, output) as later:
        assert (later.ledger.labels, later.notes) == (session.ledger.labels, [])
    with output.open(encoding="utf-8") as file:
        assert not any(cell.startswith(("=", "+", "-", "@")) for row in csv.reader(file) for cell in row)


def test_training_takes_the_file_as_it_is_and_leaves_unseen_footage_out(folder):
    with sitting(folder) as session:
        for view in (A, B):
            mark(session, Span(view, 0, 1, "=wave"), Span(view, 2, 3, "background"), Span(view, 3.01, 3.02, "=wave"))
    dataset = harrec.check(dataset=folder / "harrec-labels.csv", rgb_weights="none", segmenter="motion").dataset
    assert (dataset.is_timelines, dataset.background) == (True, "background")
    assert [(clip.label, clip.seconds) for clip in dataset.clips] == [("=wave", 1), ("background", 1)] * 2


def test_a_full_disk_leaves_the_file_whole_and_the_edit_can_be_tried_again(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with sitting(folder) as session:
        mark(session, Span(A, 0, 1, "wave"))
        before = session.file.path.read_bytes()
        with monkeypatch.context() as patch, pytest.raises(SaveError, match=r"harrec-labels\.csv: No space left"):
            patch.setattr(os, "fsync", full)
            mark(session, Span(A, 1, 2, "wave"))
        assert session.file.path.read_bytes() == before
        mark(session, Span(A, 2, 3, "wave"))
    assert [each.start for each in harrec.read_annotations(session.file.path)] == [0, 2]


def test_edits_from_a_spreadsheet_are_never_overwritten(folder):
    with sitting(folder) as session:
        mark(session, Span(A, 0, 1, "wave"))
        edited = session.file.path.read_text().replace("wave", "clap") + "gone.mp4,kick,1,2,,,\n"
        session.file.path.write_text(edited)
        with pytest.raises(SaveError, match="changed by another program"):
            mark(session, Span(A, 1, 2, "wave"))
    with sitting(folder) as session:
        mark(session, Span(A, 1, 2, "wave"))
        assert [span.label for span in session.ledger.labels.spans] == ["clap", "wave", "kick"]
        assert "gone.mp4" in session.notes[-1]
    assert "gone.mp4,kick" in session.file.path.read_text()
    assert (folder / "harrec-labels.edited-1.csv").read_text() == edited


def test_imported_files_stay_as_they_are_and_their_gaps_count_only_if_they_were_looked_at(folder, tmp_path):
    elan = folder / "a.eaf"
    write_eaf(elan, folder / "a.mp4", [Annotation(path=None, label="wave", start=1, end=2, subject="Ann")])
    before = {path: path.read_bytes() for path in (elan, folder / "a.mp4")}
    with sitting(folder, tmp_path / "partly.csv", dataset=elan, annotated="partly") as session:
        assert session.ledger.labels.spans == (Span(View("a.mp4", "Ann"), 1, 2, "wave", "imported"),)
    with sitting(folder, dataset=elan, annotated="throughout") as session:
        assert [span[1:4] for span in session.ledger.labels.by_view[A]] == [(0, 1, "background"), (2, 4, "background")]
        session.edit(lambda labels: edits.rename_class(labels, "wave", "greet"))
    with sitting(folder, dataset=elan, annotated="throughout") as later:
        assert later.ledger.labels == session.ledger.labels
    assert all(path.read_bytes() == content for path, content in before.items())


def test_class_folders_are_labels_only_if_asked_for(clips, tmp_path):
    with sitting(clips, tmp_path / "a.csv") as session:
        assert (len(session.library.paths), session.ledger.labels.spans) == (12, ())
    with sitting(clips, tmp_path / "b.csv", dataset="folders") as session:
        assert session.ledger.labels.spans[0] == Span(View("across/p0.mp4"), 0, 0.64, "across", "imported")


def test_the_summary_and_the_files_for_elan_and_boris_hold_the_labels(folder):
    with sitting(folder) as session:
        mark(session, Span(A, 0, 1, "=w"), Span(A, 1, 1.6, "=w"), Span(A, 3, 3.4, "background"), Span(B, 1, 2, "k"))
        (result,) = export_labels(session.ledger.labels, session.library, folder / "out")
        with result.files["summary.csv"][0].open() as file:
            first = next(csv.DictReader(file))
        assert [first[name] for name in ("label", "bouts", "total_seconds", "share_of_time")] == [
            "'=w",
            "1",
            "1.6",
            "0.8",
        ]
        for tool in ("ELAN.zip", "BORIS.zip"):
            found = [each for path in result.files[tool] for each in harrec.read_annotations(path)]
            assert [(each.path, each.label, each.start, each.end) for each in found] == [
                (folder / NAMES[0], "=w", 0, 1.6),
                (folder / NAMES[1], "k", 1, 2),
            ]
        session.edit(lambda labels: edits.delete(labels, Span(B, 1, 2, "k")))
        list(export_labels(session.ledger.labels, session.library, folder / "out"))
    assert [path.exists() for path in result.files["ELAN.zip"]] == [True, False]


def test_a_second_program_is_kept_off_the_file(folder):
    with sitting(folder), pytest.raises(HarrecError, match="Another harrec label"), sitting(folder):
        pass


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("{0}/a.mp4", "is not a folder"),
        ("{0}/empty", "holds no videos"),
        ("{0} --output={0}/theirs.csv", "was not made by harrec label"),
        ("{0} --output={0}/theirs.csv --dataset={0}/theirs.csv", "imported files are never changed"),
        ("{0} --output={0}/a.mp4/b.csv", "--output"),
        ("{0} --dataset={0}/theirs.csv", "no annotation of a recording in"),
        ("{0} --run_dir={0}", "holds no run.json"),
        ("{0} --data_dir=elsewhere", "Drop --data_dir"),
    ],
)
def test_mistakes_get_one_clear_message(folder, capsys, arguments, message):
    (folder / "empty").mkdir()
    (folder / "theirs.csv").write_text("path,label\nother.mp4,wave\n")
    status, text = run(capsys, "label", *arguments.format(folder).split())
    assert status == 1
    assert message in text.splitlines()[-1]
    assert (folder / "theirs.csv").read_text() == "path,label\nother.mp4,wave\n"


def test_rows_get_their_group_from_the_pattern(folder):
    with sitting(folder, group_pattern=r"(\d|a)\.") as session:
        mark(session, Span(A, 0, 1, "wave"), Span(B, 0, 1, "wave"))
        assert [span.group for span in session.ledger.labels.spans] == ["a", "1"]


def test_plots_among_the_results_are_not_taken_for_a_recording(folder):
    for place in ("frames", "harrec-results/timelines"):
        (folder / place).mkdir(parents=True)
        for number in range(3):
            Image.fromarray(panning(0.04)[0]).save(folder / place / f"{number}.timeline.png")
    Outputs("a timeline").adopt(folder / "harrec-results/timelines/0.timeline.png")
    with sitting(folder) as session:
        assert list(session.library.paths) == [*NAMES, "frames"]
