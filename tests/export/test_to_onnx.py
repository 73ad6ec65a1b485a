"""ONNX Runtime gives what TensorFlow does, for the operators whose translation is not plain."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from harrec.export.to_onnx.graphs import translate
from harrec.perception import contrast, exposure
from harrec.perception.framing import scale

SIDES = st.integers(1, 70)


def translated(function, *specs):
    traced = tf.function(lambda *inputs: {"result": function(*inputs)}, autograph=False).get_concrete_function(*specs)
    session = onnxruntime.InferenceSession(translate(traced).SerializeToString())
    names = [each.name for each in session.get_inputs()]
    return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))[0]


def agree(function, *inputs, atol=1e-5):
    specs = (tf.TensorSpec([None] * each.ndim, each.dtype) for each in inputs)
    expected = function(*map(tf.constant, inputs))
    np.testing.assert_allclose(translated(function, *specs)(*inputs), expected, atol=atol, strict=True)


def pictures(*shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


@pytest.mark.parametrize("resize", [scale, tf.image.resize])
@given(before=st.tuples(SIDES, SIDES), after=st.tuples(SIDES, SIDES))
def test_scaling(resize, before, after):
    agree(lambda images: resize(images, after), pictures(2, *before), atol=0.01)


@pytest.mark.parametrize("side", ["left", "right"])
@given(row=st.lists(st.integers(0, 9), min_size=1, max_size=20))
def test_searching(side, row):
    agree(lambda *both: tf.searchsorted(*both, side), np.sort(row).astype(float), np.arange(-1, 11, 0.5))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[1:, ::-1, -1],
        lambda x: x[..., None, 1::2],
        lambda x: x[None, -2, ..., : tf.shape(x)[0]],
        lambda x: tf.cast(10 * x, tf.int32) // 3,
        lambda x: tf.atan2(tf.round(x[0]), tf.round(x[1]) + 1e-9),
        lambda x: tf.math.divide_no_nan(x, tf.round(x)),
        lambda x: tf.sort(x, 1),
        lambda x: tf.unique(tf.cast(x[0, 0] * 2, tf.int32)).idx,
        lambda x: tf.map_fn(lambda row: tf.cond(row[0, 0] > 0, lambda: row + x[0], lambda: -row), x),
    ],
)
def test_array_operators(function):
    agree(function, np.random.default_rng(0).normal(size=(3, 4, 5)).astype(np.float32))


@pytest.mark.parametrize("step", [contrast.equalize, *contrast.CONTRASTS.values()])
def test_the_contrast_steps_of_paper_2(step):
    agree(lambda images: step(tf.cast(images, tf.float32)), pictures(2, 20, 24), atol=0.01)


@pytest.mark.parametrize("dimming", [1, 8])
def test_brightening(dimming):
    agree(exposure.brighten, pictures(5, 16, 16) // dimming)


def test_a_failed_check_gives_its_message():
    def checked(x):
        with tf.control_dependencies([tf.debugging.Assert(x > 0, ["x must be above 0."])]):
            return tf.identity(x)

    run = translated(checked, tf.TensorSpec([]))
    assert run(np.array(2, np.float32)) == 2
    with pytest.raises(Exception, match="x must be above 0"):
        run(np.array(0, np.float32))
