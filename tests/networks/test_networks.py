import functools
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

from harrec.core.errors import HarrecError
from harrec.core.runtime import Machine, this_machine
from harrec.core.settings import Settings
from harrec.networks import i3d, tensors, winograd
from harrec.streams.catalog import start_streams
from harrec.training.gradients import adapt_to_cpu, convolve
from tests.making import finish, start, texture


def assert_paths_agree(arrays, clips, width=1.0):
    """Each fast path gives the plain network's features, and the slope that its finite differences give."""

    def loss(network):
        features = i3d.average(network(clips)["Mixed_5c"])
        return tf.reduce_sum(features**2), features

    def differentiate(network):
        total, features = loss(network)
        return features, tf.gradients(total, [variable.value for variable in network.trainable_variables])

    networks = {path: i3d.I3D(clips.shape[-1], width, path) for path in ("plain", "cpu", "gpu")}
    for network in networks.values():
        tensors.assign(network, arrays, "test")
    adapt_to_cpu(networks["cpu"])
    with (
        mock.patch.object(winograd, "LEAST_WORK", 0),
        mock.patch.object(winograd, "convolve", wraps=winograd.convolve) as used,
    ):
        cpu, gpu = (tf.function(differentiate, autograph=False)(networks[path]) for path in ("cpu", "gpu"))
    assert used.call_count == 5
    plain = loss(networks["plain"])[1]
    for first, second in [(cpu[0], plain), (gpu[0], plain), *zip(cpu[1], gpu[1], strict=True)]:
        assert np.linalg.norm(first - second) <= 5e-3 * np.linalg.norm(second)
    name, slope, ends = "Conv3d_1a_7x7/kernel", np.linalg.norm(cpu[1][0]), []
    for step in (-1e-3, 1e-3):
        tensors.assign(networks["plain"], arrays | {name: arrays[name] + step * cpu[1][0].numpy() / slope}, "test")
        ends.append(float(loss(networks["plain"])[0]))
    assert (ends[1] - ends[0]) / 2e-3 == pytest.approx(slope, rel=0.05)


def test_fast_paths_compute_the_plain_function_and_gradients():
    network, random = i3d.I3D(2, 0.1), np.random.default_rng(0)
    arrays = {
        name: array if "kernel" in name else array + random.uniform(0, 0.2, array.shape).astype(np.float32)
        for name, array in tensors.random_weights(network, 0).items()
    }
    assert_paths_agree(arrays, tf.constant(random.normal(size=(2, 15, 22, 35, 2)), tf.float32), 0.1)


def test_without_onednn_pooling_is_replaced():
    code = """
from harrec.training import gradients
network = gradients.I3D(3, 0.1)
gradients.adapt_to_cpu(network)
print("by slices:", network.pools_by_slices)
"""
    assert "by slices: True" in finish(start(code=code, TF_ENABLE_ONEDNN_OPTS="0"))


@pytest.mark.parametrize(("size", "stride", "padding"), [(3, 1, "same"), (3, 2, "valid"), (7, 2, "valid")])
def test_kernel_gradient_for_images(size, stride, padding):
    images, kernel = tf.random.normal([2, 16, 17, 3]), tf.Variable(tf.random.normal([size, size, 3, 4]))
    gradients = []
    for function in (convolve, keras.ops.conv):
        with tf.GradientTape() as tape:
            loss = function(images, tf.identity(kernel), stride, padding) ** 2
        gradients.append(tape.gradient(loss, kernel))
    np.testing.assert_allclose(*gradients, rtol=1e-3, atol=0.02)


@pytest.mark.parametrize("frames", [4, 8, 20])
def test_winograd_gives_the_plain_convolution(frames):
    clips, kernel = tf.random.normal([2, frames, 5, 6, 3]), tf.random.normal([3, 3, 3, 3, 4])
    plain = functools.partial(keras.ops.conv, padding="same")
    np.testing.assert_allclose(winograd.convolve(clips, kernel, plain), plain(clips, kernel), atol=1e-4)


def test_pooling_is_deepminds_and_takes_one_time_step():
    maps = np.float32([1, 2, 4, 8]).reshape(1, 4, 1, 1, 1)
    assert i3d.average(maps).numpy().item() == pytest.approx((1.5 + 3 + 6) / 3)
    assert i3d.average(maps[:, 2:3]).numpy().item() == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Mixed_9z/kernel": np.zeros(1)}, "is extra"),
        ({"Conv3d_1a_7x7/beta": np.zeros(3)}, "has shape"),
        ({}, "missing"),
    ],
)
def test_unmatched_tensors_are_errors(change, message):
    network = i3d.I3D(3, 0.1)
    arrays = tensors.read(network) | change
    if not change:
        arrays.popitem()
    with pytest.raises(HarrecError, match=message):
        tensors.assign(network, arrays, "test")


def test_keras_weights_give_keras_applications_result(tmp_path):
    theirs, random = keras.applications.ResNet50(weights=None), np.random.default_rng(0)
    for variable in theirs.weights:
        if variable.name in ("bias", "beta", "moving_mean"):
            variable.assign(random.normal(0, 0.1, variable.shape))
    theirs.save_weights(tmp_path / "resnet.weights.h5")
    settings = Settings.create(streams="resnet", resnet_weights=tmp_path / "resnet.weights.h5", contrast="none")
    (stream,), images = start_streams(settings, Machine()), np.stack([texture(224, 224, i) for i in range(2)])
    pooled = keras.Model(theirs.input, theirs.get_layer("avg_pool").output)
    expected = pooled(keras.applications.resnet.preprocess_input(images.astype(np.float32)))
    found = stream.embed(stream.inputs(images, mirrored=False))[0]
    assert found.shape == (2, 3048)
    assert np.linalg.norm(found[:, :2048] - expected) < 1e-3 * np.linalg.norm(expected)


def test_float16_needs_a_gpu():
    if not tf.config.get_visible_devices("GPU"):
        with pytest.raises(HarrecError, match="needs a GPU"):
            this_machine("float16")
    assert this_machine("bfloat16").policy == "mixed_bfloat16"


def test_networks_and_solver_name_no_tensorflow():
    """Keras is replaced by a stand-in, since its TensorFlow backend would import it."""
    code = """
import sys, unittest.mock
sys.modules["tensorflow"] = None
sys.modules["keras"] = keras = unittest.mock.MagicMock()
keras.Model = keras.layers.Layer = type("Layer", (), {})
import harrec.perception.tvl1, harrec.networks.deeplab, harrec.networks.i3d, harrec.networks.resnet
print("imported")
"""
    assert "imported" in finish(start(code=code))
