"""The update itself, on a network of one matrix."""

import math
import types

import keras
import numpy as np
import pytest
import tensorflow as tf

from harrec.core.runtime import Machine
from harrec.streams.loaded import Weights
from harrec.training import optimization
from harrec.training.gradients import adapt_to_cpu
from harrec.training.optimization import FLOAT16_SCALE, ClassLayer, Trainer, schedule


class Matrix:
    def __init__(self):
        self.kernel = keras.Variable(np.eye(2, dtype=np.float32))

    def tensors(self):
        return {"only/kernel": self.kernel}


def new_trainer(policy="float32"):
    def forward(network, inputs, training):
        dtype = policy.removeprefix("mixed_")
        return tf.cast(tf.cast(inputs, dtype) @ tf.cast(network.kernel.value, dtype), tf.float32)

    stream = types.SimpleNamespace(pretrained=True, backbone=types.SimpleNamespace(build=lambda _: Matrix()))
    weights = Weights({"only/kernel": np.eye(2, dtype=np.float32)})
    loaded = types.SimpleNamespace(name="matrix", stream=stream, machine=Machine(policy=policy), weights=weights)
    return Trainer(loaded, ClassLayer(forward, 2, 2, dropout=0.0), "all")


def batch(first=1.0, second=1.0):
    inputs = tf.constant([[first, 0.0], [0.0, second]])
    return [{"inputs": inputs, "draws": tf.ones([2, 2]), "label": tf.constant([0, 1]), "weight": tf.fill([2], 0.5)}]


def test_the_schedule_rises_then_follows_a_cosine():
    rates = [float(schedule(0.3, 20)(update)) for update in range(20)]
    np.testing.assert_allclose(rates[:3], [0.1, 0.2, 0.3], rtol=1e-6)
    np.testing.assert_allclose(rates[2:], 0.15 * (1 + np.cos(np.arange(18) * math.pi / 18)), rtol=1e-4)
    assert float(schedule(0.3, 1)(0)) == pytest.approx(0.3)


def test_the_float16_scale_falls_on_overflow_regrows_and_resumes(monkeypatch):
    monkeypatch.setattr(optimization, "SCALE_GROWTH_UPDATES", 3)
    trainer, resumed, wider = new_trainer("mixed_float16"), new_trainer("mixed_float16"), new_trainer()
    trainer.update(batch(), 0.1)
    before = trainer.state()
    trainer.update(batch(second=1e6), 0.1)
    np.testing.assert_equal(trainer.state(), before | {"loss_scale": FLOAT16_SCALE / 2, "updates_at_scale": 0})
    trainer.update(batch(), 0.1)
    resumed.restore(trainer.state())
    wider.restore(trainer.state())
    for each in (trainer, resumed, wider) * 2:
        each.update(batch(), 0.1)
    assert trainer.state()["loss_scale"] == FLOAT16_SCALE
    np.testing.assert_equal(resumed.state(), trainer.state())
    np.testing.assert_allclose(wider.state()["kernel"], trainer.state()["kernel"], atol=1e-3)
    resumed.restore(wider.state())
    np.testing.assert_equal(resumed.state()["momentum/kernel"], wider.state()["momentum/kernel"])


def test_the_whole_gradient_is_clipped():
    trainer = new_trainer()
    trainer.update(batch(100.0, 300.0), 0.1)
    assert np.linalg.norm(trainer.state()["kernel"]) == pytest.approx(0.1 * optimization.CLIP_NORM, rel=1e-5)


def test_finite_gradients_whose_norm_overflows_are_skipped_however_often():
    trainer, undisturbed = new_trainer(), new_trainer()
    for _ in range(160):  # A scale that halved each time would reach zero.
        trainer.update(batch(second=1e30), 0.1)
    for each in (trainer, undisturbed):
        each.update(batch(), 0.1)
    np.testing.assert_equal(trainer.state(), undisturbed.state())


def test_a_checkpoint_without_momenta_carries_on_from_rest():
    trainer = new_trainer()
    old = {name: variable.numpy() for name, variable in trainer.model().items()}
    old |= {f"velocity/{name}": np.full_like(array, 2.0) for name, array in old.items()}
    trainer.restore(old)
    trainer.update(batch(), 0.1)
    gradient = np.array([[-0.25, 0.25], [0.25, -0.25]])
    np.testing.assert_allclose(trainer.state()["kernel"], -0.1 * gradient, rtol=1e-6)


def test_taps_that_meet_only_padding_have_no_gradient():
    network = types.SimpleNamespace()
    adapt_to_cpu(network)
    for _ in range(20):
        kernel = tf.fill([3, 3, 3, 4, 6], 7.0)  # It also leaves memory dirty for the next round.
        with tf.GradientTape() as tape:
            tape.watch(kernel)
            total = tf.reduce_sum(network.convolve(tf.ones([8, 2, 1, 1, 4]), kernel, padding="same"))
        gradient = tape.gradient(total, kernel).numpy()
        assert gradient[1, 1, 1].tolist() == np.full((4, 6), 16).tolist()
        assert not np.any(gradient[:, ::2])
