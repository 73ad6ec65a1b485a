"""The zoom, the exposure and the histograms of motion."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from harrec.extraction.framer import Framer
from harrec.perception import exposure, histograms, zoom
from harrec.perception.framing import Framing
from harrec.video.reader import ArrayVideo
from tests.making import far_away, panning, scene, texture

FRAMING = Framing(224, keeps_aspect=False, zooms=True)


def window(frames):
    shots = [Framer(FRAMING)(picture) for picture in ArrayVideo(frames, 25).pictures(range(len(frames)))]
    return zoom.find_window(np.stack([shot.framed for shot in shots]), shots[0].detail.shape[:2]).numpy()


@given(st.integers(1, 500), st.integers(1, 500))
def test_a_picture_is_framed_as_an_export_frames_it(height, width):
    frames = np.random.default_rng(0).integers(0, 256, (1, height, width, 3), np.uint8)
    (picture,) = ArrayVideo(frames, 25).pictures([0])
    differences = np.abs(Framer(FRAMING)(picture).framed.astype(int) - FRAMING.apply(frames)[0].numpy())
    assert differences.max() <= 1
    assert differences.mean() < 0.01  # A sum may fall on the other side of a half.


@pytest.mark.parametrize(("top", "left", "shade"), [(0, 0, 128), (100, 333, 255), (216, 496, 100)])
def test_plain_borders_are_left_out(top, left, shade):
    frames = np.full((4, 360, 640, 3), shade, np.uint8)
    frames[:, top : top + 144, left : left + 144] = scene("down", seconds=0.16, size=144)
    np.testing.assert_allclose(window(frames), [top, left, top + 144, left + 144], atol=4)


@pytest.mark.parametrize("size", [(540, 960), (1440, 2560)])
def test_small_action_gets_one_window_that_holds_all_of_it(size):
    frames, scale = far_away(scene("across", seconds=0.16), (200, 700), size), min(zoom.DETAIL / size[1], 1)
    top, left, bottom, right = window(frames) / scale
    assert (bottom - top, right - left) == pytest.approx([zoom.SMALLEST_ACTION / scale] * 2)
    assert top < 200 < 248 < bottom
    assert left < 700 < 748 < right


def test_the_whole_frame_stays_if_the_action_is_large_or_nothing_or_everything_moves():
    noise = np.random.default_rng(0).integers(0, 12, (4, 480, 480, 3), np.uint8)
    idle = texture(480, 480) // 2 + noise
    flickering = texture(480, 480) // 2 + np.uint8([0, 40, 0, 40])[:, None, None, None]
    for frames in (scene("down", seconds=0.16, size=480), panning(0.16, 480), idle, flickering, idle[:1], 0 * idle):
        assert window(frames).tolist() == [0, 0, 480, 480]


@given(st.integers(1, 3000), st.integers(1, 3000), st.integers(0, 31), st.integers(0, 31))
def test_a_window_is_never_empty_and_never_leaves_the_frame(height, width, row, column):
    overviews = np.zeros((3, 32, 32, 3), np.uint8)
    overviews[1, row : row + 9, column : column + 9] = 255
    top, left, bottom, right = zoom.find_window(overviews, [height, width]).numpy()
    assert 0 <= top < bottom <= height
    assert 0 <= left < right <= width


def test_a_dark_clip_is_lifted_by_one_rising_curve_and_a_bright_one_is_left():
    bright = panning(0.4)
    dark = bright // 16
    lifted = exposure.brighten(dark).numpy()
    assert lifted.mean() > 0.38 * 255
    curve = np.unique(np.column_stack([dark.ravel(), lifted.ravel()]), axis=0)
    assert len(curve) == len(np.unique(dark))
    assert np.all(np.diff(curve[:, 1].astype(int)) >= 0)
    np.testing.assert_array_equal(exposure.brighten(bright), bright)
    assert not np.any(exposure.brighten(0 * bright))


def shares(flow):
    counts, totals = histograms.motion_histograms(tf.constant(flow[None], tf.float32))
    assert counts.shape[-1] == histograms.WIDTH
    return np.sum(counts[0], 0) / np.sum(totals)


@given(st.integers(0, 7), st.integers(0, 5), st.floats(-5, 5))
def test_the_histogram_finds_direction_and_speed_whatever_the_camera_does(direction, octave, camera):
    flow, angle = np.full((3, 56, 56, 2), camera), direction * np.pi / 4
    flow[:, 10:30, 10:30] += histograms.SHORTEST_FLOW * 2**octave * np.array([np.cos(angle), np.sin(angle)])
    assert shares(flow)[:48].reshape(8, 6)[direction, octave] == pytest.approx(1, abs=0.02)


def test_the_histograms_keep_the_order_of_time():
    flow = np.zeros((8, 56, 56, 2))
    flow[:4, 10:30, 10:30, 1], flow[4:, 10:30, 10:30, 1] = -2, 2
    up_then_down, down_then_up = shares(flow), shares(flow[::-1])
    np.testing.assert_allclose(up_then_down[:48], down_then_up[:48], atol=1e-5)
    assert np.abs(up_then_down - down_then_up).max() > 0.3
