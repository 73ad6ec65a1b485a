import pytest

from harrec.datasets.check import inspect
from harrec.settings import Settings
from tests import trees
from tests.making import run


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


def test_missing_files_are_counted_and_named(tmp_path, capsys):
    trees.ucf101(tmp_path)
    (tmp_path / "UCF101/v_Biking_g02_c01.avi").unlink()
    status, text = run(capsys, "check", dataset="ucf101", data_dir=tmp_path)
    assert status == 1
    assert "Biking/v_Biking_g02_c01.avi" in text
    assert "1 clips are missing" in text
