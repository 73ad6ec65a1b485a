"""Paper 2's six classifiers, with MATLAB's presets. scikit-learn fits them, and TensorFlow ops predict.

All take standardised features `[N, P]` and give scores `[N, fitted classes]`, whose highest is scikit-learn's answer.
It is imported only for fitting, since it takes a second.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.core.tensorfile import Arrays

Tensors = Mapping[str, tf.Tensor]

NEAREST = 1e-6  # The squared distance below which a neighbour's weight stops growing.


@dataclass(frozen=True)
class Classifier:
    title: str
    estimator: Callable[[int, int], Any]  # From the numbers of samples and features.
    arrays: Callable[[Any, np.ndarray, np.ndarray], Arrays]  # From the fitted estimator, its features and labels.
    scores: Callable[[Tensors, tf.Tensor], tf.Tensor]

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Arrays:
        """Returns what `scores` needs, as float32."""
        arrays = self.arrays(self.estimator(*features.shape).fit(features, labels), features, labels)
        return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


def _squared_distances(x: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
    lengths = tf.reduce_sum(x * x, 1, keepdims=True) + tf.reduce_sum(points * points, 1)
    return tf.maximum(lengths - 2 * tf.matmul(x, points, transpose_b=True), 0)


def _inverse_square(distances: np.ndarray) -> np.ndarray:
    return 1 / np.maximum(distances**2, NEAREST)


def _knn(title: str, neighbours: int) -> Classifier:
    def scores(arrays: Tensors, x: tf.Tensor) -> tf.Tensor:
        count = min(neighbours, arrays["points"].shape[0])
        nearness, nearest = tf.math.top_k(-_squared_distances(x, arrays["points"]), count)
        weights = 1 / tf.maximum(-nearness, NEAREST)
        votes = tf.reduce_sum(tf.gather(arrays["classes"], nearest) * weights[..., None], 1)
        return votes / tf.reduce_sum(votes, 1, keepdims=True)

    def estimator(samples: int, _: int) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(min(neighbours, samples), weights=_inverse_square, algorithm="brute")

    return Classifier(
        title,
        estimator,
        lambda model, features, labels: {"points": features, "classes": labels[:, None] == model.classes_},
        scores,
    )


def _discriminant(*_: int) -> Any:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis()


def _discriminant_arrays(model: Any, *_: np.ndarray) -> Arrays:
    """With two classes scikit-learn keeps only the second's score against the first."""
    before = int(len(model.classes_) == 2)
    return {"kernel": np.pad(model.coef_.T, ((0, 0), (before, 0))), "bias": np.pad(model.intercept_, (before, 0))}


def _svm_arrays(model: Any, *_: np.ndarray) -> Arrays:
    """One column of `dual` and row of `first` and `second` for each pair of classes, in libsvm's order."""
    classes = len(model.classes_)
    pairs = np.array(list(itertools.combinations(range(classes), 2)))
    owner = np.repeat(np.arange(classes), model.n_support_)
    dual = np.zeros((len(owner), len(pairs)), np.float32)
    for column, (i, j) in enumerate(pairs):
        dual[owner == i, column] = model.dual_coef_[j - 1, owner == i]
        dual[owner == j, column] = model.dual_coef_[i, owner == j]
    sign = -1 if classes == 2 else 1
    first, second = np.eye(classes)[pairs.T]
    arrays = {"points": model.support_vectors_, "first": first, "second": second}
    return arrays | {"dual": sign * dual, "bias": sign * model.intercept_}


def _svm_scores(degree: int, arrays: Tensors, x: tf.Tensor) -> tf.Tensor:
    """Votes of the pairs, with ties broken by their margins as `SVC(break_ties=True)` does."""
    features = arrays["points"].shape[1]
    if degree:
        kernel = (1 + tf.matmul(x, arrays["points"], transpose_b=True) / features) ** degree
    else:
        kernel = tf.exp(-_squared_distances(x, arrays["points"]) / features)
    margins = tf.matmul(kernel, arrays["dual"]) + arrays["bias"]
    wins = tf.cast(margins >= 0, tf.float32)
    confidence = tf.matmul(margins, arrays["first"] - arrays["second"])
    votes = tf.matmul(wins, arrays["first"]) + tf.matmul(1 - wins, arrays["second"])
    return votes + confidence / (3 * (tf.abs(confidence) + 1))


def _svm(title: str, degree: int) -> Classifier:
    """Degree 0 is the Gaussian kernel. The kernel scale is the square root of the number of features."""
    kernel = {"kernel": "poly", "degree": degree, "coef0": 1} if degree else {"kernel": "rbf"}

    def estimator(_: int, features: int) -> Any:
        from sklearn.svm import SVC

        return SVC(gamma=1 / features, break_ties=True, **kernel)

    return Classifier(title, estimator, _svm_arrays, functools.partial(_svm_scores, degree))


PRESETS = {
    "fine_knn": _knn("Fine KNN", 1),
    "weighted_knn": _knn("Weighted KNN", 10),
    "linear_discriminant": Classifier(
        "Linear Discriminant",
        _discriminant,
        _discriminant_arrays,
        lambda arrays, x: tf.nn.softmax(tf.matmul(x, arrays["kernel"]) + arrays["bias"]),
    ),
    "quadratic_svm": _svm("Quadratic SVM", 2),
    "cubic_svm": _svm("Cubic SVM", 3),
    "medium_gaussian_svm": _svm("Medium Gaussian SVM", 0),
}
