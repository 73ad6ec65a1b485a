"""What annotations over recordings are taken to mean."""

import itertools
import json

import pytest

from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.data.timelines import REACH_BLOCKS
from harrec.workflows.check import inspect
from tests.making import scene, write

ROWS = ["0.mp4,a,1,2", "0.mp4,b,3,4", "1.mp4,a,0,1", "1.mp4,b,1.1,3"]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for seed, seconds in enumerate([5, 5, 60]):
        write(folder / f"{seed}.mp4", scene("down", seed, 5, seconds, 16), 5)
    return folder


@pytest.fixture
def look(videos, tmp_path):
    def inspect_rows(rows, **flags):
        (tmp_path / "list.csv").write_text("\n".join(["path,label,start,end", *rows]))
        return inspect(Settings.create(dataset=tmp_path / "list.csv", data_dir=videos, **flags))

    return inspect_rows


def background(found):
    return [(clip.path.name, clip.start, clip.end) for clip in found.dataset.clips if clip.label == "background"]


@pytest.mark.parametrize(
    ("rows", "flags", "expected"),
    [
        (ROWS, {}, True),
        (ROWS[1:3], {}, False),
        (ROWS[1:3], {"annotated": "throughout"}, True),
        (ROWS, {"learn_from": "clips"}, False),
        (ROWS, {"finetune": "all"}, False),
        (ROWS, {"streams": "resnet"}, False),
    ],
)
def test_several_spans_of_one_file_make_timelines(look, rows, flags, expected):
    assert look(rows, **flags).dataset.is_timelines == expected


def test_gaps_are_left_out_unless_the_user_says_otherwise(look):
    partly, whole = look(ROWS), look(ROWS, annotated="throughout")
    assert (background(partly), "left out" in partly.notes[0]) == ([], True)
    assert background(whole) == [("0.mp4", 0, 1), ("0.mp4", 2, 3), ("0.mp4", 4, 5), ("1.mp4", 3, 5)]
    assert "is background" in whole.notes[0]
    assert not whole.problems


def test_a_file_can_show_that_it_was_annotated_throughout(videos, tmp_path):
    entries = {name: {"annotations": [{"segment": [1, 2], "label": "a"}], "duration": 5} for name in "01"}
    (tmp_path / "a.json").write_text(json.dumps({"database": entries}))
    settings = Settings.create(dataset=tmp_path / "a.json", data_dir=videos)
    assert (inspect(settings).dataset.classes, inspect(settings).problems) == (("a", "background"), ())
    assert background(inspect(settings.replace(annotated="partly"))) == []


def test_overlapping_labels_get_their_own_tracks(look):
    assert not look([*ROWS, "0.mp4,b,1.95,2.2"]).dataset.has_overlaps
    both = look([*ROWS, "0.mp4,b,1,2"])
    assert (both.dataset.has_overlaps, both.problems) == (True, ())


def test_a_class_of_one_recording_is_left_out_and_is_not_background(look):
    found = look([*ROWS, "0.mp4,rare,4,5"], annotated="throughout")
    assert (found.dataset.classes, found.problems) == (("a", "b", "background"), ())
    assert ("0.mp4", 4, 5) not in background(found)


def test_one_recording_is_split_in_time_with_gaps(look):
    found = look([f"2.mp4,{'ab'[i % 2]},{i},{i + 1}" for i in range(60)])
    assert (len(found.protocol.folds), found.problems) == (5, ())
    for first, second in itertools.combinations(found.dataset.clips, 2):
        assert first.group == second.group or second.start - first.end >= REACH_BLOCKS - 1e-6
    with pytest.raises(HarrecError, match="a single recording needs 15 s"):
        look(ROWS[:2])
