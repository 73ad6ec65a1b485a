import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harrec.datasets import manifest
from harrec.datasets.check import inspect
from harrec.errors import HarrecError
from harrec.settings import Settings
from tests.making import MOTIONS, scene, write

ROWS = [(f"{label}/p{person}.mp4", label, f"p{person}") for label in MOTIONS for person in range(4)]


@pytest.fixture
def data(clips, tmp_path):
    return shutil.copytree(clips, tmp_path / "dätä [1] (x)")


def listed(data, text, **flags):
    (data / "list.csv").write_bytes(text.encode())
    return inspect(Settings.create(dataset=data / "list.csv", **flags))


def sides(inspection, key):
    for fold in inspection.protocol.folds:
        yield ({key(inspection.dataset.clips[i]) for i in side} for side in (fold.train + fold.validation, fold.test))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffpath,label,group\r\n" + "".join(f"{p},{c},{g}\r\n" for p, c, g in ROWS),
        "My clips;;\n\n Group ; PATH ;Label\n;;\n" + "".join(f"{g}; {p} ;{c}\n\n" for p, c, g in ROWS),
        "File name\tClass\tgroup\tnotes\n" + "".join(f"{p}\t{c}\t{g}\t\n".replace("/", "\\") for p, c, g in ROWS),
        "sep=,\npath, label, group\r" + "".join(f'"C:\\Users\\a b\\{p}", "{c}", {g}\r' for p, c, g in ROWS),
    ],
)
def test_manifests_as_people_save_them(data, text):
    found = listed(data, text)
    assert not found.problems
    assert [(clip.name, clip.label, clip.group) for clip in found.dataset.clips] == ROWS


def test_mmaction2_lists(data):
    (data / "down/p0.mp4").rename(data / "down/p0 (2).mp4")
    names = [path.replace("down/p0", "down/p0 (2)") for path, _, _ in ROWS]
    found = listed(data, "".join(f"{name} {i // 4}\n" for i, name in enumerate(names)))
    assert not found.problems
    assert found.dataset.classes == ("0", "1", "2")
    assert [clip.name for clip in found.dataset.clips] == names


def test_segments_of_a_recording_stay_together_unless_told_otherwise(tmp_path):
    for take in range(3):
        write(tmp_path / f"{take}.mp4", scene("down", take, seconds=3))
    rows = [f"{take}.mp4;{row}" for take in range(3) for row in ("a;0;0,8", "b;0:01;0:00:02.2")]
    found = listed(tmp_path, "\n".join(["path;label;start (s);end", *rows]))
    assert [clip.frames for clip in found.dataset.clips] == [20, 30] * 3
    assert all(not train & test for train, test in sides(found, lambda clip: clip.path))
    rows = [f"{row};{side}" for row, side in zip(rows, ["train"] * 3 + ["test"] * 3, strict=True)]
    told = listed(tmp_path, "\n".join(["path;label;start;end;split", *rows]))
    assert told.protocol.folds[0].test == (3, 4, 5)
    assert "both sides" in told.protocol.caveats[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("down/p0.mp4,,,", "line 2: the row needs"),
        ("down/p0.mp4,a,soon,", "neither seconds"),
        ('down/p0.mp4,a,"1,500",', "decimal mark"),
        ("down/p0.mp4,a,2,1", "not after the start"),
        ("down/p0.mp4,a,0,5,1,5", "more cells"),
        ("http://127.0.0.1:9/a.mp4,a,,", "only files are read"),
    ],
)
def test_bad_rows_are_named(data, row, message):
    assert message in listed(data, f"path,label,start,end\n{row}\n").problems[0]


def test_a_misspelt_group_column_is_not_ignored(data):
    assert "Did you mean group" in listed(data, "path,label,gruop\ndown/p0.mp4,a,1\n").problems[0]


def test_manifests_that_cannot_be_read(tmp_path):
    path = tmp_path / "list.csv"
    path.write_bytes("path,label\né.mp4,a".encode("utf-16"))
    with pytest.raises(HarrecError, match="CSV UTF-8"):
        manifest.read_manifest(path, None)
    os.truncate(path, 10**10)
    with pytest.raises(HarrecError, match="limit of 100 MB"):
        manifest.read_manifest(path, None)


@given(st.integers(0, 10**8))
def test_times_round_trip(milliseconds):
    minutes, seconds = divmod(milliseconds / 1000, 60)
    for text in (f"{milliseconds / 1000}", f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"):
        assert manifest.parse_time(text) == pytest.approx(milliseconds / 1000)
