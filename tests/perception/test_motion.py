import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import harrec
from harrec.core.runtime import Machine
from harrec.perception import flow, masks
from tests.making import texture


def shifted(dx, dy, height=112, width=120):
    picture = texture(height + 60, width + 60) // 2 + cv2.resize(texture(50, 50, 1), (width + 60, height + 60)) // 2
    return np.stack([picture[30 - y : 30 - y + height, 30 - x : 30 - x + width] for x, y in ((0, 0), (dx, dy))])


@pytest.mark.parametrize("alpha", [0, 0.1, 0.15, 0.3])
def test_equation_1_for_every_byte(alpha):
    values = np.arange(256, dtype=np.uint8).repeat(2).reshape(256, 2)
    expected = [f if f == 128 else min(255, round(f * (1 + alpha) if f > 128 else f * (1 - alpha))) for f in range(256)]
    assert harrec.enhance_flow(values, np.ones(256, bool), alpha).numpy().T.tolist() == [expected] * 2
    np.testing.assert_array_equal(harrec.enhance_flow(values, np.zeros(256, bool), alpha), values)


@pytest.mark.parametrize("shift", [(0, 0), (3, 0), (-2, 5), (11, -8), (-9, -9)])
def test_tvl1_finds_known_shifts(shift):
    found = harrec.tvl1(shifted(*shift)[..., 0])
    assert found.shape == (1, 112, 120, 2)
    assert np.linalg.norm(found[0, 15:-15, 15:-15] - shift, axis=-1).mean() < 0.15


def test_the_quick_solver_is_near_the_full_one():
    pair = shifted(-2, 5)[..., 0]
    assert 0 < np.abs(harrec.tvl1(pair, quick=True) - harrec.tvl1(pair))[0, 15:-15, 15:-15].mean() < 0.1


def test_tvl1_takes_one_frame_and_refuses_colour():
    assert harrec.tvl1(np.zeros((1, 70, 80))).shape == (0, 70, 80, 2)
    with pytest.raises(harrec.HarrecError):
        harrec.tvl1(np.zeros((2, 70, 80, 3)))


def test_frames_of_many_sizes_reach_the_solver_in_one_shape(monkeypatch):
    shapes = set()

    def record(first, second, size):
        shapes.add(tuple(first.shape))
        return tf.stack([first, second], -1)

    monkeypatch.setattr(flow, "_compiled", lambda *_: record)
    for height, width in [(113, 128), (120, 114), (128, 119)]:
        assert flow.solve_tvl1(*tf.zeros([2, 3, height, width]), Machine(), False).shape == (3, height, width, 2)
    assert shapes == {(1, 128, 128)}


@pytest.mark.parametrize("name", ["opencv", "dis"])
def test_other_solvers_agree(name):
    found = flow.make_solver(name, Machine())(*tf.constant(shifted(3, -1)[:, None, ..., 0], tf.float32))
    np.testing.assert_allclose(np.median(found, (0, 1, 2)), [3, -1], atol=0.1)


def test_opencv_without_contrib_names_the_package(monkeypatch):
    monkeypatch.delattr(cv2, "optflow")
    with pytest.raises(harrec.HarrecError, match="opencv-contrib-python-headless"):
        flow.make_solver("opencv", Machine())


def test_eight_bit_flow():
    assert flow.quantize(tf.constant([-99, -20, -0.01, 0, 0.01, 20, 99])).numpy().tolist() == [
        1,
        1,
        128,
        128,
        128,
        255,
        255,
    ]


def test_motion_masks_ignore_the_camera():
    field = np.full((1, 40, 40, 2), 3, np.float32)
    field[0, 10:20, 10:20] += 2
    np.testing.assert_array_equal(masks.motion_masks(field), field[..., 0] > 3)


def test_a_mask_is_carried_along_the_flow():
    mask = np.zeros((1, 20, 30), bool)
    mask[0, 5:9, 10:14] = True
    np.testing.assert_array_equal(
        masks.carry(mask, np.tile([-3.0, 2.0], (1, 20, 30, 1))), np.roll(mask, (-2, 3), (1, 2))
    )


@given(st.integers(1, 100), st.integers(1, 10))
def test_every_step_has_a_key_step_nearby(count, every):
    keys, nearest = (each.numpy() for each in masks.key_steps(tf.constant(count), every))
    assert len(set(keys)) == -(-count // every)
    assert np.abs(keys[nearest] - np.arange(count)).max() <= every / 2


def test_painted_flow_shows_speed_and_direction():
    still, right, down, fast = flow.paint(tf.constant([[0, 0], [0.3, 0], [0, 0.3], [0.6, 0]])).numpy()
    np.testing.assert_array_equal(still, [flow.STILL] * 3)
    assert still.mean() > right.mean() == pytest.approx(down.mean(), abs=1e-6)
    assert right.mean() > fast.mean()
    assert np.abs(right - down).max() > 0.2
