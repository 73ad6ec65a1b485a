"""Pixels are touched once, and what was stored is not made again."""

import collections

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harrec
from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.extraction import blocks, recordings
from harrec.extraction.features import RecordingFeatures
from harrec.extraction.footage import Footage
from harrec.extraction.reading import Reading, read_once
from harrec.video.reader import ArrayVideo
from tests.making import OPENING, TINY, panning, run, scene, write

QUICK = TINY | {"export": False, "flow": "dis", "group_pattern": r"(p\d+)", "protocol": "holdout"}


@pytest.fixture(scope="module")
def run_dir(clips, tmp_path_factory):
    return harrec.train(data_dir=clips, run_dir=tmp_path_factory.mktemp("run"), **QUICK).run_dir


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """Six seconds, in three parts."""
    monkeypatch.setattr(recordings, "PART_SECONDS", 2)
    return write(tmp_path / "long.mp4", panning(6))


@pytest.mark.parametrize("flags", [{"streams": "rgb,flow,resnet"}, {"streams": "rgb", "finetune": "Mixed_5c"}])
def test_train_decodes_each_frame_once(clips, tmp_path, decoded, flags):
    harrec.train(data_dir=clips, run_dir=tmp_path / "run", cache_dir=tmp_path, epochs=2, **QUICK, **flags)
    counts = collections.Counter(decoded)
    assert len(counts) == 12
    assert all(16 <= count <= 16 + OPENING for count in counts.values())


def test_a_stopped_pass_resumes_to_the_same_features(run_dir, recording, tmp_path, decoded):
    def start(cache_dir):
        recognizer = harrec.load(run_dir, cache_dir=tmp_path / cache_dir)
        return recognizer.recording_pass(Footage.of(recording, recognizer.cache))

    unbroken = list(start("unbroken").blocks())
    stopped = start("stopped")
    assert len(list(stopped.blocks(stopped.parts[:2]))) == 4
    decoded.clear()
    resumed = list(start("stopped").blocks())
    assert decoded
    for first, second in zip(unbroken, resumed, strict=True):
        np.testing.assert_array_equal(first.rows["flow"].values, second.rows["flow"].values)
    times = np.concatenate([block.rows["rgb"].times for block in resumed])
    assert np.all(np.diff(times, prepend=0, append=6) > 0)


def test_prepare_leaves_a_timeline_nothing_to_decode(run_dir, recording, tmp_path, capsys, decoded):
    assert run(capsys, "prepare", recording, run_dir=run_dir, cache_dir=tmp_path)[0] == 0
    assert 150 <= len(decoded) <= 150 + OPENING
    decoded.clear()
    assert run(capsys, "timeline", recording, run_dir=run_dir, cache_dir=tmp_path)[0] == 0
    assert not decoded
    assert "--run_dir" in run(capsys, "prepare", recording)[1]


def test_still_footage_goes_through_the_networks_once(run_dir, tmp_path):
    recognizer = harrec.load(run_dir, cache_dir=tmp_path)
    found = harrec.find_actions(recognizer, write(tmp_path / "still.mp4", scene("still", seconds=8)))
    assert recognizer.cache.computed["features"] == 2
    assert (found.segments[0].start, found.segments[-1].end) == (0, 8)


@given(st.lists(st.lists(st.integers(0, 19), min_size=1, max_size=6), max_size=6))
def test_readings_share_one_fetch_of_each_frame(wanted):
    video, fetched = ArrayVideo(np.arange(20, dtype=np.uint8).repeat(3).reshape(20, 1, 1, 3), 25), []

    def fetch(numbers):
        fetched.extend(numbers)
        return video.pictures(numbers)

    readings = [Reading(np.array(each), lambda p: p.rgb()[0, 0, 0], np.asarray, "kind", None) for each in wanted]
    found = dict(read_once(fetch, readings))
    assert [found[reading].tolist() for reading in readings] == wanted
    assert fetched == sorted({number for each in wanted for number in each})


@given(st.integers(1, 300), st.sampled_from([1, 2, 4]), st.integers(0, 299))
def test_blocks_cover_every_frame_and_end_at_a_cut(count, seconds, cut):
    grids = np.zeros((count, 2, 2))
    grids[cut:] = 100
    found = [frames for frames, _ in blocks.divide(np.arange(count + 1) / 25, grids, seconds)]
    assert [frame for block in found for frame in block] == list(range(count))
    assert max(map(len, found)) <= blocks.LONGEST_BLOCK * seconds * 25 + 1
    shortest = blocks.SHORTEST_BLOCK * seconds * 25
    assert all(cut - block.start < shortest + 1 for block in found if block.start < cut < block.stop)


def test_frames_that_are_given_as_an_array_are_not_stored(run_dir, tmp_path):
    harrec.load(run_dir, cache_dir=tmp_path).predict(scene("down"))
    assert set(Cache(Settings.create(cache_dir=tmp_path)).sizes()) <= {"programs"}


@pytest.mark.parametrize(
    ("window", "expected"), [((4.5, 5), (4, 8)), ((1, 7), (0, 8)), ((3, 9.5), (4, 10)), ((9.9, 10), (8, 10))]
)
def test_a_window_is_widened_to_the_blocks_that_it_mostly_covers(window, expected):
    features = RecordingFeatures([], None, {}, 0, 10, np.array([0, 4, 8]), np.ones(3))
    assert features.whole_blocks(*window) == expected
