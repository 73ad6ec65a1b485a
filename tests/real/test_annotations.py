import shutil
from collections import Counter

import numpy as np
import pympi
import pytest

import harrec
from harrec.core.errors import HarrecError
from harrec.data.formats.listing import read_listing
from harrec.video.recording import open_recording
from tests.making import write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHORT, LONG = "video_test_25fps_180s.mp4", "video_test_25fps_360s.mp4"


@pytest.fixture
def read(assets, tmp_path):
    def rows(name, *tiers):
        found = harrec.read_annotations(assets / "annotations" / name, tmp_path, tiers)
        return [(one.path.name, one.label, round(one.start, 3), round(one.end, 3), one.subject) for one in found]

    return rows


def blank_video(path, frames):
    write(path, [np.zeros((16, 16, 3), np.uint8)] * frames)


def test_boris_project(read):
    rows = read("project.boris")
    assert Counter(row[0] for row in rows) == {LONG: 22, SHORT: 11, "video1.mp4": 1}
    assert (LONG, "s", 47.805, 73.53, None) in rows
    assert (SHORT, "r", 19.175, 27.95, None) in rows
    assert (LONG, "p", 199.96, 199.96, None) in rows


def test_boris_exports_agree_with_their_project(read, tmp_path):
    assert read("boris_tabular.csv") == read("project.boris", "observation #1") != []
    with pytest.raises(HarrecError, match=SHORT):
        read("boris_aggregated.tsv")
    blank_video(tmp_path / SHORT, 4499)
    assert read("boris_aggregated.tsv") == read("project.boris", "observation #2")


@pytest.mark.parametrize("name", ["input.tsv", "renamed.tsv"])
def test_boris_times_run_on_across_files(assets, tmp_path, name):
    listing = read_listing(shutil.copytree(assets / "cases/boris_two_files", tmp_path / "moved") / name)
    states = [clip for clip in listing.clips if clip.label != "blink"]
    frames = [open_recording(clip.path).frames_between(clip.start, clip.end) for clip in states]
    assert frames == [range(25, 75), range(100, 150)] * 2
    assert [clip.name for clip in listing.clips] == [
        *("part1.mp4#1-3", "part1.mp4#4-6", "part1.mp4#6.5-7.5"),
        *("part2.mp4#1-3", "part2.mp4#4-6"),
    ]


def test_elan_agrees_with_pympi(assets, read):
    with pytest.raises(HarrecError, match=r"W-RGph.*--tiers"):
        read("elan.eaf")
    document = pympi.Eaf(str(assets / "annotations/elan.eaf"), suppress_version_warning=True)
    for tier in ("K-Spch", "W-RGph", "W-IPA"):
        entries = document.get_annotation_data_for_tier(tier)
        expected = [("elan-example1.mpg", " ".join(e[2].split()), e[0] / 1000, e[1] / 1000, None) for e in entries]
        assert read("elan.eaf", tier) == [row for row in expected if row[1]] != []


def test_label_studio(read):
    video = "opossum_snow_short.mp4"
    assert read("label_studio_timeline.json") == [
        (video, "Car", 0, 0.4, None),
        (video, "croquet_ball", 0.16, 0.6, None),
    ]


def test_cvat(read, tmp_path):
    blank_video(tmp_path / "video_0328.mp4", 120)
    blank_video(tmp_path / "t.mp4", 20)
    assert read("cvat_actions.xml") == [("video_0328.mp4", "walking", 0, 4.8, "pedestrian 0")]
    assert read("cvat_frame_step.xml") == [("t.mp4", "hgkf", 0.4, 0.52, "klhg 1")]
    assert read("cvat_frame_step.xml", "label")[-1] == ("t.mp4", "II", 0.52, 0.64, "II 2")


def test_activitynet(assets, read):
    assert read("activitynet.json")[3:] == [("v_hDPLy21Yyuk.mp4", "Cleaning shoes", 21.392, 76.161, None)]
    assert {clip.split for clip in read_listing(assets / "annotations/activitynet.json").clips} == {"val"}
