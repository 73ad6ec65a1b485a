import ast
from pathlib import Path

import cv2
import numpy as np
import pytest
import tensorflow as tf
from scipy import stats
from sklearn.cross_decomposition import CCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import harrec
from harrec import CCAFusion, EntropySelector
from harrec.heads.classifiers import PRESETS
from harrec.perception import contrast
from tests.making import texture

IMAGES = np.stack([texture(40, 50, 0) // 2 + 20, texture(40, 50, 1), np.full((40, 50, 3), 7, np.uint8)])


def two_views(samples, first=6, second=4):
    random = np.random.default_rng(0)
    shared = random.normal(size=(samples, 3)) * [3, 1, 0.4]
    return shared @ random.normal(size=(3, first + second)) + random.normal(size=(samples, first + second))


def test_global_contrast():
    images = IMAGES.astype(np.float32)
    centred = images - images.mean((1, 2, 3), keepdims=True)
    expected = 127.5 + 57 * centred / np.sqrt(10 + (centred**2).mean((1, 2, 3), keepdims=True))
    np.testing.assert_allclose(contrast.normalize_globally(images), expected.clip(0, 255), atol=0.01)


def test_local_and_combined_contrast():
    images = tf.constant(IMAGES, tf.float32)
    hats = np.stack([cv2.morphologyEx(image, cv2.MORPH_BLACKHAT, np.ones((15, 15))) for image in IMAGES])
    np.testing.assert_array_equal(contrast.bottom_hat(images), hats)
    local = (
        255 * np.log1p(cv2.subtract(IMAGES.reshape(-1, 3), hats.reshape(-1, 3)).reshape(hats.shape) * 1.0) / np.log(256)
    )
    expected = (local + contrast.normalize_globally(images)) / 2
    np.testing.assert_allclose(contrast.CONTRASTS["combined"](images), expected, atol=0.01)


def test_equalisation():
    expected = [cv2.merge([cv2.equalizeHist(channel) for channel in cv2.split(image)]) for image in IMAGES]
    np.testing.assert_allclose(contrast.equalize(tf.constant(IMAGES, tf.float32)), expected, atol=1)


@parametrize_with_checks([CCAFusion(), CCAFusion(fusion="sum", regularization=0), EntropySelector()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_no_private_name_of_scikit_learn_is_imported():
    names = [
        f"{node.module}.{alias.name}"
        for file in Path(harrec.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    ]
    assert "sklearn.base.BaseEstimator" in names
    assert [name for name in names if name.startswith("sklearn") and "._" in name] == []


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (CCAFusion, "split", 0),
        (CCAFusion, "n_components", 0),
        (CCAFusion, "regularization", 1.5),
        (CCAFusion, "fusion", "product"),
        (EntropySelector, "n_iter", 0),
        (EntropySelector, "bins", 1),
        (EntropySelector, "cv", 1),
        (EntropySelector, "margin", -0.1),
    ],
)
def test_a_bad_parameter_is_named(estimator, name, value):
    with pytest.raises(ValueError, match=f"^{name} =="):
        estimator(**{name: value}).fit(two_views(20), np.arange(20) % 2)


def test_cca_matches_scikit_learn():
    X = two_views(300)
    ours = CCAFusion(6, 3, regularization=0).fit(X)
    theirs = np.hstack(CCA(3, max_iter=5000, tol=1e-12).fit_transform(X[:, :6], X[:, 6:]))
    fused = ours.transform(X)
    np.testing.assert_allclose(np.abs(np.corrcoef(fused.T, theirs.T).diagonal(6)), 1, atol=1e-4)
    np.testing.assert_allclose(np.corrcoef(fused.T).diagonal(3), ours.correlations_, atol=1e-8)
    assert np.all(np.diff(ours.correlations_) < 0)
    np.testing.assert_allclose(CCAFusion(6, 3, 0, "sum").fit_transform(X), fused[:, :3] + fused[:, 3:], atol=1e-9)


def test_an_affine_view_is_degenerate_without_regularisation():
    random = np.random.default_rng(1)
    gap = random.normal(size=(200, 12))
    X = np.hstack([gap, gap @ random.normal(size=(12, 5)) + 3])
    plain, shrunk = CCAFusion(12, regularization=0).fit(X), CCAFusion(12).fit(X)
    np.testing.assert_allclose(plain.correlations_, 1)
    np.testing.assert_allclose(*np.hsplit(plain.transform(X), 2), atol=1e-8)
    assert np.abs(np.subtract(*np.hsplit(shrunk.transform(X), 2))).max() > 0.01


def test_cca_with_more_features_than_samples_equals_the_other_route():
    X = two_views(20, 50, 30)
    wide = CCAFusion(50, 5, 0.5).fit_transform(X)
    # Repeating the samples keeps the covariance's shape, and makes the data tall.
    tall = CCAFusion(50, 5, 0.5).fit(np.tile(X, (5, 1))).transform(X)
    np.testing.assert_allclose(wide / wide.std(0), tall / tall.std(0), atol=1e-6)


def test_selection_equals_refitting_knn_and_keeps_groups_whole():
    random = np.random.default_rng(0)
    y, groups = np.arange(240) % 3, np.arange(240) // 12
    X = np.hstack([y[:, None] + random.uniform(0, 1.5, (240, 10)), random.standard_t(2, (240, 30))])
    selector, scaled = EntropySelector().fit(X, y, groups), StandardScaler().fit_transform(X)
    np.testing.assert_array_equal(selector.entropies_, [stats.entropy(np.histogram(c, 32)[0], base=2) for c in X.T])
    for threshold, score in zip(selector.thresholds_, selector.scores_, strict=True):
        kept, hits = scaled[:, selector.entropies_ >= threshold], 0
        for part in selector.parts_:
            assert not set(groups[part]) & set(np.delete(groups, part))
            model = KNeighborsClassifier(1).fit(np.delete(kept, part, 0), np.delete(y, part))
            hits += np.sum(model.predict(kept[part]) == y[part])
        assert score == hits / 240
    assert selector.scores_[selector.thresholds_ == selector.threshold_] == selector.scores_.max() > selector.scores_[0]
    assert selector.get_support()[:10].mean() > 0.7 > 0.3 > selector.get_support()[10:].mean()
    assert EntropySelector(margin=1).fit(X, y, groups).get_support().all()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("name", PRESETS)
def test_the_graph_agrees_with_scikit_learn(name, classes):
    random, preset = np.random.default_rng(0), PRESETS[name]
    y = np.arange(400) % classes
    X = (random.normal(size=(classes, 8))[y] * 0.6 + random.normal(size=(400, 8))).astype(np.float32)
    expected = preset.estimator(200, 8).fit(X[:200], y[:200]).predict(X[200:])
    assert np.argmax(preset.scores(preset.fit(X[:200], y[:200]), X[200:]), 1).tolist() == expected.tolist()
