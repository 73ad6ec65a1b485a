import os
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harrec.core.partition import grouped_parts
from harrec.core.settings import Settings
from harrec.workflows.check import inspect
from tests.making import MOTIONS, run, scene, write

ROWS = [(f"{label}/p{person}.mp4", label, f"p{person}") for label in MOTIONS for person in range(4)]


@pytest.fixture
def data(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "dätä [1] (x)")


def look(data, **flags):
    return inspect(Settings.create(data_dir=data, **flags))


def sides(inspection, key):
    for fold in inspection.protocol.folds:
        yield ({key(inspection.dataset.clips[i]) for i in side} for side in (fold.train + fold.validation, fold.test))


def test_folders_as_people_keep_them(data, tmp_path):
    write(data / "down" / "day 2" / "drinking (31) &'!#%,:é.MOV", scene("down", 90), format="mov")
    (data / "down" / "linked.mp4").symlink_to(write(tmp_path / "elsewhere.mp4", scene("down", 91)))
    (data / "down" / "loop").symlink_to(data / "down")
    (data / "down" / "up").symlink_to(data)
    (data / "down" / "frames").mkdir()
    for i, frame in enumerate(scene("down", 92)):
        cv2.imwrite(str(data / "down" / "frames" / f"{i}.jpg"), frame)
    for junk in (
        "down/.hidden.mp4",
        "down/._p0.mp4",
        "down/Thumbs.db",
        "__MACOSX/down/p0.mp4",
        "notes.txt",
        "empty/.keep",
    ):
        (data / junk).parent.mkdir(parents=True, exist_ok=True)
        (data / junk).write_text("junk")
    before = {path: path.lstat().st_mtime_ns for path in data.rglob("*")}
    found = look(data)
    assert not found.problems
    assert found.dataset.classes == ("across", "down", "still")
    assert np.bincount(found.dataset.labels).tolist() == [4, 7, 4]
    assert len({clip.digest for clip in found.dataset.clips}) == 15
    assert any("empty holds no clips" in note for note in found.notes)
    assert "--group_pattern" in found.protocol.caveats[0]
    assert before == {path: path.lstat().st_mtime_ns for path in data.rglob("*")}


def test_given_sides_are_respected_and_a_copy_stays_on_one(data):
    for path, label, person in ROWS:
        side = {"p0": "Test", "p1": "val"}.get(person, "train")
        os.renames(data / path, data / side / label / f"{person}.mp4")
    shutil.copy(data / "Test/down/p0.mp4", data / "train/down/copy.mp4")
    found = look(data)
    (fold,) = found.protocol.folds
    names = [{found.dataset.clips[i].path.stem for i in side} for side in (fold.train, fold.validation, fold.test)]
    assert names == [{"p2", "p3"}, {"p1"}, {"p0"}]
    assert [name for name, _ in found.dataset.skipped] == ["train/down/copy.mp4"]


@pytest.mark.parametrize("protocol", ["auto", "holdout", "leave_one_group_out"])
def test_no_group_or_copy_spans_a_split(data, protocol):
    shutil.copy(data / "down/p0.mp4", data / "down/p1 again.mp4")
    found = look(data, group_pattern=r"(p\d)", protocol=protocol)
    assert not found.problems
    for key in (lambda clip: clip.path.name[:2], lambda clip: clip.digest):
        assert all(train and test and not train & test for train, test in sides(found, key))


def test_fine_tuning_gets_one_holdout(clips):
    assert (look(clips).protocol.name, look(clips, finetune="all").protocol.name) == ("grouped_folds", "holdout")


def test_every_problem_is_named_at_once(data, capsys):
    (data / "down/p7_empty.mp4").touch()
    (data / "down/p8_text.avi").write_text("not a video")
    (data / "down/p9_gone.mp4").symlink_to(data / "nowhere")
    shutil.copy(data / "down/p0.mp4", data / "still/p0_twin.mp4")
    write(data / "Down/p5.mp4", scene("down", 77))
    write(data / "across/nobody.mp4", scene("across", 78))
    status, text = run(capsys, "check", data_dir=data, group_pattern=r"^(p\d)")
    assert status == 1
    for words in ("p7_empty.mp4: the file is empty", "p8_text.avi: not a video", "p9_gone.mp4: there is no such file"):
        assert words in text
    for words in ("two labels", "differ only in case", "only one clip", "across/nobody.mp4", "--skip_unreadable"):
        assert words in text


def test_unreadable_clips_stop_a_run_before_any_work(data, tmp_path, capsys):
    (data / "down/bad.mp4").write_text("not a video")
    assert run(capsys, data_dir=data, run_dir=tmp_path / "run")[0] == 1
    assert not (tmp_path / "run").exists()
    assert [name for name, _ in look(data, skip_unreadable=True).dataset.skipped] == ["down/bad.mp4"]


def test_one_class_is_refused_with_advice(data):
    shutil.rmtree(data / "down")
    shutil.rmtree(data / "still")
    assert "--background_class" in look(data).problems[0]


def test_a_changed_file_is_read_again(data):
    before = look(data).dataset.clips[0]
    write(before.path, scene("across", 5, seconds=1))
    after = look(data).dataset.clips[0]
    assert (before.frames, after.frames) == (16, 25)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7)), min_size=2, max_size=40), st.integers(2, 7))
def test_parts_partition_the_clips_by_group(pairs, count):
    labels, groups = np.array(pairs).T
    parts = grouped_parts(labels, groups, count, 0)
    assert sorted(np.concatenate(parts)) == list(range(len(pairs)))
    assert 2 <= len(parts) <= count
    assert len(set(groups)) in (1, sum(len(set(groups[part])) for part in parts))
