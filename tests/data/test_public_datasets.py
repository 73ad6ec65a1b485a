import pytest

from harrec.core.settings import Settings
from harrec.workflows.check import inspect
from tests import trees
from tests.making import run, scene, write


@pytest.mark.parametrize(
    ("tree", "class_set", "classes", "sizes"),
    [
        ("ucf101", "standard", ("Biking", "HandstandPushups"), [(2, 2, 2)] * 3),
        ("hmdb51", "standard", ("brush_hair", "wave"), [(2, 2, 2)] * 3),
        ("kth", "standard", ("boxing", "running"), [(8, 4, 4)]),
        ("ucf_sports", "standard", ("Kicking", "Swing-SideAngle"), [(5, 0, 1)] * 6),
        ("ucf_sports", "paper2", ("Kicking-Front", "Kicking-Side", "Swing-SideAngle"), [(5, 0, 1)] * 6),
        ("ucf11", "standard", ("diving", "walking"), [(4, 0, 2)] * 3),
        ("ut_interaction", "standard", ("hand_shake", "hug"), [(4, 0, 2)] * 6),
        ("ixmas", "standard", ("check_watch", "walk"), [(4, 0, 2)] * 3),
        ("ixmas", "paper2", ("check_watch", "point", "walk"), [(6, 0, 3)] * 3),
        ("ixmas_takes", "standard", ("check_watch", "walk"), [(10, 0, 10)] * 2),
        ("weizmann", "standard", ("walk", "wave2"), [(3, 0, 2), (2, 0, 3)]),
    ],
)
def test_official_layouts_and_protocols(tmp_path, tree, class_set, classes, sizes):
    getattr(trees, tree)(tmp_path)
    found = inspect(Settings.create(dataset=tree.removesuffix("_takes"), data_dir=tmp_path, class_set=class_set))
    assert not found.problems
    assert found.dataset.classes == classes
    assert [(len(f.train), len(f.validation), len(f.test)) for f in found.protocol.folds] == sizes
    if tree in ("kth", "ixmas_takes"):
        assert [clip.frames for clip in found.dataset.clips[:2]] == {"kth": [8, 10], "ixmas_takes": [4, 3]}[tree]


@pytest.mark.parametrize(("loss", "kept"), [("bytes", []), ("frames", [8, 10])])
def test_the_file_that_kth_publishes_incomplete_stops_no_run(tmp_path, loss, kept):
    trees.kth(tmp_path)
    with (tmp_path / "00sequences.txt").open("a") as file:
        file.write("person01_boxing_d4\t\tframes\t1-8, 11-100, 101-120\n")
    path = trees.clip(tmp_path / "boxing/person01_boxing_d4_uncomp.avi", 0, 0.8 if loss == "frames" else 4.8)
    if loss == "bytes":
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    found = inspect(Settings.create(dataset="kth", data_dir=tmp_path))
    assert not found.problems
    assert [clip.frames for clip in found.dataset.clips if clip.path == path] == kept
    assert len(found.dataset.skipped) == 3 - len(kept)
    assert any("cut short" in note and "person01_boxing_d4#101-120" in note for note in found.notes)

    (tmp_path / "boxing/person01_boxing_d1_uncomp.avi").write_bytes(b"not a video")
    assert (
        "2 clips are missing or unreadable" in inspect(Settings.create(dataset="kth", data_dir=tmp_path)).problems[-1]
    )


def test_copies_across_an_official_split_are_kept_and_counted(tmp_path):
    trees.weizmann(tmp_path)
    write(tmp_path / "daria_walk.avi", scene("across", 900, seconds=2), codec="mpeg4")
    write(tmp_path / "lena_walk1.avi", scene("across", 900, seconds=2)[9:], codec="mpeg4")
    found = inspect(Settings.create(dataset="weizmann", data_dir=tmp_path))
    assert [(len(fold.train), len(fold.test)) for fold in found.protocol.folds] == [(3, 2), (2, 3)]
    assert any("daria_walk.avi, lena_walk1.avi" in note for note in found.notes)
    assert "2 test clips have a copy" in found.protocol.caveats[0]


def test_missing_files_are_counted_and_named(tmp_path, capsys):
    trees.ucf101(tmp_path)
    (tmp_path / "UCF101/v_Biking_g02_c01.avi").unlink()
    status, text = run(capsys, "check", dataset="ucf101", data_dir=tmp_path)
    assert status == 1
    assert "Biking/v_Biking_g02_c01.avi" in text
    assert "1 clips are missing" in text
