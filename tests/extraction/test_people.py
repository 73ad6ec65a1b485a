import numpy as np
import pytest

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.runtime import Machine
from harrec.core.settings import Settings
from harrec.data.tracks import Track
from harrec.extraction.detector import Detector
from harrec.extraction.footage import Footage, Person
from harrec.extraction.people import PeopleFinder
from harrec.perception.steady_window import steady_windows
from tests import figures
from tests.figures import BLUE, GREEN, RED, draw, ground
from tests.making import write


@pytest.fixture
def finder(monkeypatch, tmp_path):
    figures.replace_detr(monkeypatch)
    settings = Settings.create(cache_dir=tmp_path)
    return PeopleFinder.start(settings, Machine(), Cache(settings))


def test_two_who_cross_keep_their_names(finder):
    frames = draw(ground(50), RED, [(5 + 2 * i, 30) for i in range(50)])
    draw(frames, GREEN, [(105 - 2 * i, 30) for i in range(50)])
    first, second = finder.tracks(Footage.of(frames, finder.cache))
    assert (first.subject, first.start, first.end, second.subject) == ("person 1", 0, 2, "person 2")
    np.testing.assert_allclose(first.at([0.2, 1.8]), [[15, 30, 31, 62], [95, 30, 111, 62]], atol=2)
    np.testing.assert_allclose(second.at([0.2, 1.8])[:, 0], [95, 15], atol=2)


def test_a_short_absence_is_bridged_and_a_long_one_is_not(finder):
    frames = ground(200)
    for first in (0, 50, 170):
        draw(frames, RED, [(40, 30)] * 21, first=first)
    draw(frames, BLUE, [(100, 10)], first=100)  # One sighting is not a person.
    spans = [(track.start, track.end) for track in finder.tracks(Footage.of(frames, finder.cache))]
    np.testing.assert_allclose(spans, [(0, 2.84), (6.8, 7.64)])


def test_frames_that_lie_far_apart_still_make_a_track(finder):
    (track,) = finder.tracks(Footage.of(draw(ground(4), RED, [(40, 30)] * 4), finder.cache, fps=0.1))
    assert (track.start, track.end) == (0, 40)


def test_a_settled_scene_needs_fewer_looks_but_a_newcomer_is_found_at_once(finder, tmp_path):
    frames = draw(draw(ground(151), RED, [(20, 30)] * 151), BLUE, [(90, 30)] * 41, first=110)
    first, second = finder.tracks(Footage.of(write(tmp_path / "a.mp4", frames), finder.cache))
    assert (len(first.times), finder.cache.computed["detections"]) == (16, 13)
    assert (first.end, second.start) == pytest.approx((6.04, 4.4))


def test_a_box_that_is_too_small_to_begin_a_track_continues_one(finder):
    frames = ground(61, 360, 640)
    frames[:, 100:130, 500:520] = frames[:, 200:230, 100:120] = frames[:5, 180:230, 100:120] = (240, 90, 90)
    (track,) = finder.tracks(Footage.of(frames, finder.cache))
    assert (track.start, track.end, round(track.at(2)[1])) == (0, 2.44, 200)


def test_someone_whom_the_flow_loses_is_known_by_their_colours(finder):
    frames = draw(ground(41), RED, [(20, 30)] * 15 + [(50, 30)] * 26)
    assert [(track.start, track.end) for track in finder.tracks(Footage.of(frames, finder.cache))] == [(0, 1.64)]


def test_a_newcomer_in_other_colours_is_another_person(finder):
    frames = draw(draw(ground(60), RED, [(40, 30)] * 25), BLUE, [(40, 30)] * 30, first=30)
    assert [track.start for track in finder.tracks(Footage.of(frames, finder.cache))] == [0, 1.2]


def test_one_frame_is_enough_and_an_empty_scene_has_nobody(finder):
    (person,) = finder.find(Footage.of(draw(ground(1), RED, [(40, 30)]), finder.cache))
    assert next(person.video.frames([0])).shape == (256, 256, 3)
    assert finder.find(Footage.of(ground(20), finder.cache)) == []


def test_a_small_mover_whom_the_whole_picture_hides_is_found_in_a_crop(finder, monkeypatch):
    in_any_picture = Detector.detect

    def only_in_crops(self, image):
        return in_any_picture(self, image)[: 9 if image.shape[0] == image.shape[1] else 0]

    monkeypatch.setattr(Detector, "detect", only_in_crops)
    frames = ground(31, 360, 640)
    for number in range(31):
        frames[number, 200:250, 300 + number : 320 + number] = (240, 90, 90)
    (track,) = finder.tracks(Footage.of(frames, finder.cache))
    np.testing.assert_allclose(track.at([0.4, 1.2]), [[310, 200, 330, 250], [330, 200, 350, 250]], atol=2)


def test_tracks_are_stored_and_views_are_told_apart(finder, tmp_path, decoded, monkeypatch):
    frames = draw(draw(ground(30), RED, [(10, 30)] * 30), GREEN, [(90, 30)] * 20, first=10)
    footage = Footage.of(write(tmp_path / "two.mp4", frames), finder.cache)
    red, green = finder.find(footage)
    assert (red.path.name, green.video.origin, len(green.video.times)) == ("two.mp4", pytest.approx(0.4), 20)
    assert [next(each.video.frames([0]))[128, 128].argmax() for each in (red, green)] == [RED, GREEN]
    decoded.clear()
    monkeypatch.setattr(Detector, "detect", None)
    assert [each.content for each in finder.find(footage)] == [red.content, green.content]
    assert (len({footage.content, red.content, green.content}), decoded) == (3, [])


def test_the_window_ignores_jitter_and_follows_a_walk():
    times = np.arange(0, 8, 0.4)
    boxes = np.array([100, 50, 130, 150]) + np.random.default_rng(0).uniform(-4, 4, (len(times), 4))
    still = steady_windows(Track("a", times, boxes, 8), times, 1)
    assert np.ptp(still, axis=0).max() < 1e-6
    walk = Track("a", times, boxes + 50 * times[:, None] * [1, 0, 1, 0], 8)
    windows = steady_windows(walk, times, 2)
    assert (windows[:, :2] < walk.at(times)[:, :2]).all() and (windows[:, 2:] > walk.at(times)[:, 2:]).all()
    np.testing.assert_allclose(2 * (windows[:, 2] - windows[:, 0]), windows[:, 3] - windows[:, 1])


def test_a_view_is_grey_beyond_the_frame(finder):
    scene = Footage.of(np.full((2, 40, 40, 3), 255, np.uint8), finder.cache)
    for box, expected in (([-20, 0, 20, 40], [128, 255]), ([90, 90, 99, 99], [128, 128])):
        person = Person.seen_in(scene, Track("a", np.zeros(1), np.array([box], float), 0.08))
        assert next(person.video.frames([1]))[128, [30, 220], 0].tolist() == expected


@pytest.mark.parametrize(("content", "message"), [(None, "there is no such file"), (b"junk", "holds no DETR")])
def test_bad_weights_name_the_flag(tmp_path, content, message):
    if content:
        (tmp_path / "detr.safetensors").write_bytes(content)
    settings = Settings.create(detector_weights=tmp_path / "detr.safetensors")
    with pytest.raises(HarrecError, match=f"{message}.*--detector_weights"):
        PeopleFinder.start(settings, Machine(), Cache(settings))
