"""What lies between a frozen I3D's maps and its probabilities."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from harrec.heads import linear
from harrec.heads.calibration import mixing_weights
from harrec.heads.discriminant import SHRINKAGE, fit_discriminant
from harrec.heads.mixture import fit_candidates
from harrec.streams.attention import motion_weights


def attended(maps, energy):
    weights = motion_weights(tf.constant(maps[None]), tf.constant(energy[None])).numpy()[0]
    return np.average(maps.reshape(-1, maps.shape[-1]), 0, weights.ravel())


def test_attention_follows_what_moves_more_than_the_camera():
    maps, energy = np.zeros((2, 4, 4, 2), np.float32), np.ones((8, 32, 32), np.float32)
    maps[..., 0], maps[:, 1, 2] = 1, [0, 1]
    np.testing.assert_allclose(attended(maps, energy), [15 / 16, 1 / 16], rtol=1e-5)
    energy[:, 8:16, 16:24] = 4
    np.testing.assert_allclose(attended(maps, energy), [0, 1], atol=1e-4)


@given(st.integers(9, 40), st.integers(16, 70))
def test_attention_finds_a_moving_corner_at_any_size(frames, side):
    energy = np.zeros((frames, side, side), np.float32)
    maps = np.zeros((-(-frames // 4), *[max(2, -(-side // 8))] * 2, 1), np.float32)
    energy[:, :2, :2], maps[:, 0, 0] = 1, 3
    assert attended(maps, energy) == pytest.approx(3, rel=0.01)


@given(st.integers(1, 30), st.integers(2, 20))
def test_the_discriminant_is_the_textbook_one(each, width):
    labels = np.arange(3 * each) % 3
    features = np.random.default_rng(each).random((len(labels), width), np.float32) + labels[:, None] / 4
    features = features.astype(np.float32)
    layer = fit_discriminant(features, labels, 3, True)
    points = linear.direction(layer, linear.root(features)).numpy().astype(float)
    centres = np.stack([points[labels == label].mean(0) for label in range(3)])
    scatter = (points - centres[labels]).T @ (points - centres[labels]) + SHRINKAGE * np.eye(width)
    gaps = points[:, None] - centres
    expected = -np.einsum("ncd,de,nce->nc", gaps, np.linalg.inv(scatter), gaps) / 2
    found = linear.scores(layer, features).numpy()
    np.testing.assert_allclose(found - found[:, :1], expected - expected[:, :1], atol=1e-3)


def test_a_class_without_clips_is_never_chosen_and_priors_count_only_if_asked():
    features = np.random.default_rng(0).random((400, 3), np.float32)
    labels = np.where(np.arange(400) < 360, 0, 2)
    balanced, plain = (linear.scores(fit_discriminant(features, labels, 3, b), features) for b in (True, False))
    assert set(np.argmax(balanced, 1)) == {0, 2}
    assert set(np.argmax(plain, 1)) == {0}


def test_the_mixture_is_one_layer_and_leans_on_the_block_that_tells():
    random, labels = np.random.default_rng(0), np.arange(120) % 3
    features = random.random((120, 12), np.float32)
    features[:, 8:11] += np.eye(3, dtype=np.float32)[labels]
    candidates = fit_candidates(features[:60], [8, 4], labels[:60], 3, True)
    scores = candidates.scores(features[60:])
    weights = mixing_weights(scores, labels[60:])
    np.testing.assert_allclose(linear.scores(candidates.mixed(weights), features[60:]), scores @ weights, atol=1e-3)
    noise, telling, _ = weights * (scores - scores.mean(1, keepdims=True)).std((0, 1))
    assert telling > 2 * noise
    alone = linear.scores(fit_discriminant(features[:60, 8:], labels[:60], 3, True), features[60:, 8:])
    np.testing.assert_allclose(scores[..., 1], alone, atol=1e-3)
