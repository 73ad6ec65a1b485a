import cv2
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import harrec
from harrec.inputs import sampling
from harrec.motion import flow, masks
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.factory import FROZEN_BLOCKS, PUBLISHED_FLOW, start_stream
from harrec.streams.i3d import FlowStream
from harrec.weights import tensors
from tests.making import TINY, texture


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
    for height, width in [(65, 128), (100, 70), (128, 99)]:
        assert flow.solve_tvl1(*tf.zeros([2, 3, height, width]), Machine()).shape == (3, height, width, 2)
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


def test_published_weights_get_published_flow_whatever_the_rate():
    settings = Settings.create(**TINY | {"frame_size": 112, "segmenter": "none"})
    stream = FlowStream(settings, PUBLISHED_FLOW, Machine())

    def seen(pair, seconds):
        return stream.normalize(stream.prepare(tf.constant(pair[None]), tf.constant([[0, seconds]], tf.float64)))

    inputs = seen(shifted(3, 0), 1 / 25)
    np.testing.assert_allclose(np.median(inputs, (0, 1, 2)), [3 / 20, 0], atol=0.005)
    np.testing.assert_allclose(np.median(seen(shifted(6, 0), 2 / 25), (0, 1, 2)), [3 / 20, 0], atol=0.005)
    assert not np.any(seen(shifted(0, 0), 1 / 25))
    mirrored = stream.mirror(stream.prepare(tf.constant(shifted(3, 0)[None]), tf.constant([[0, 1 / 25]], tf.float64)))
    assert np.abs(seen(shifted(3, 0)[:, :, ::-1], 1 / 25) - stream.normalize(mirrored)).mean() < 0.005


def test_a_symmetric_stream_gives_a_mirrored_clip_the_same_features():
    traits = PUBLISHED_FLOW | FROZEN_BLOCKS | {"size": 32, "symmetric": True}
    stream = FlowStream(Settings.create(**TINY), traits, Machine())
    tensors.randomize(stream.backbone, 0)
    steps = np.random.default_rng(0).integers([1, 1, 0], [256, 256, 2], (9, 32, 32, 3), np.uint8)
    rows, mirrored = (stream.graph.rows(stream.graph.inputs(each)) for each in (steps, stream.mirror(steps)))
    np.testing.assert_array_equal(rows, mirrored[::-1])
    assert not np.allclose(rows[0], rows[1])


def test_painted_flow_shows_speed_and_direction():
    still, right, down, fast = flow.paint(tf.constant([[0, 0], [0.3, 0], [0, 0.3], [0.6, 0]])).numpy()
    np.testing.assert_array_equal(still, [flow.STILL] * 3)
    assert still.mean() > right.mean() == pytest.approx(down.mean(), abs=1e-6)
    assert right.mean() > fast.mean()
    assert np.abs(right - down).max() > 0.2


def test_enhancement_is_made_of_graph_ops():
    stream = start_stream("flow", Settings.create(**TINY), Machine())
    kinds = {op.type for op in stream.graph.normalize.get_concrete_function().graph.get_operations()}
    assert not any("PyFunc" in kind for kind in kinds)
    step = np.tile(np.uint8([129, 127, 1]), (1, 32, 32, 1))
    mapped = next(iter(tf.data.Dataset.from_tensors(step).map(stream.graph.normalize)))
    np.testing.assert_allclose(mapped[0, 0, 0], np.array([14, -14]) / 127 * stream.traits["gain"], rtol=1e-6)


@given(st.lists(st.floats(0.004, 0.5), min_size=1, max_size=60), st.sampled_from([0, 25]))
def test_sampling_picks_the_frame_on_screen(lengths, fps):
    edges = np.cumsum([0, *lengths])
    times, duration = tf.constant(edges[:-1]), tf.constant(edges[-1])
    wanted = sampling.window_times(times, duration, 9, fps)
    indices = sampling.frame_indices(times, wanted).numpy()
    assert np.all((edges[indices] <= wanted + 1e-3) & (wanted < edges[indices + 1] + 1e-3))
    first, second = sampling.pair_indices(times, wanted, 0.08).numpy().T
    assert np.all(second < len(lengths))
    assert np.all(second > first) or len(lengths) == 1


@given(st.integers(1, 5000), st.integers(1, 70))
def test_chunks_are_even_and_cover_everything(steps, most):
    sizes = np.diff(sampling.chunk_bounds(steps, most))
    assert sizes.sum() == steps
    assert sizes.max() <= min(most, sizes.min() + 1)
