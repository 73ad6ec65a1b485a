"""Paper 2's selection of features by Shannon entropy, with Fine KNN as the fitness."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harrec.core.partition import grouped_parts

BLOCK = 256  # Rows whose distances to all others are held at once.


class EntropySelector(SelectorMixin, BaseEstimator):
    """Keeps the features whose entropy is at least a threshold.

    A feature's entropy is that of its histogram, with `bins` equal bins over its range. Iteration i of `n_iter` tries
    the threshold that drops the share i / n_iter of the features. Its fitness is the accuracy of 1-nearest-neighbour on
    standardised features over `cv` folds, which keep `groups` whole. The largest set whose fitness is within
    `margin` of the best wins; with the default of 0 that is the best, as in the paper.

    After `fit`: `entropies_`, `thresholds_` and their `scores_`, and the chosen `threshold_`.

    Args:
        n_iter: How many thresholds are tried.
        bins: Of each feature's histogram.
        cv: The number of folds.
        margin: How much accuracy a smaller set must gain, as a share.
        random_state: It fixes the folds.

    Example:
        >>> selected = harrec.EntropySelector().fit(features, labels, groups=people).transform(features)
    """

    def __init__(
        self, n_iter: int = 20, bins: int = 32, cv: int = 5, margin: float = 0.0, random_state: int = 0
    ) -> None:
        self.n_iter = n_iter
        self.bins = bins
        self.cv = cv
        self.margin = margin
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> "EntropySelector":
        self._check_parameters()
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32], ensure_min_samples=2)
        check_classification_targets(y)
        labels = np.unique(y, return_inverse=True)[1]
        self.entropies_ = stats.entropy(_histograms(X, self.bins), base=2, axis=1)
        self.thresholds_ = np.sort(self.entropies_)[np.arange(self.n_iter) * X.shape[1] // self.n_iter]
        self.parts_ = grouped_parts(labels, np.arange(len(X)) if groups is None else groups, self.cv, self.random_state)
        order = np.argsort(-self.entropies_, kind="stable")
        sizes = (self.entropies_ >= self.thresholds_[:, None]).sum(1)
        deviation = X.std(0)
        ranked = ((X - X.mean(0)) / np.where(deviation > 0, deviation, 1)).astype(np.float32).take(order, 1)
        self.scores_ = _nested_accuracies(ranked, labels, self.parts_, sizes[::-1])[::-1]
        self.threshold_ = self.thresholds_[np.argmax(self.scores_ >= self.scores_.max() - self.margin)]
        return self

    def _check_parameters(self) -> None:
        check_scalar(self.n_iter, "n_iter", Integral, min_val=1)
        check_scalar(self.bins, "bins", Integral, min_val=2)
        check_scalar(self.cv, "cv", Integral, min_val=2)
        check_scalar(self.margin, "margin", Real, min_val=0, max_val=1)
        check_scalar(self.random_state, "random_state", Integral, min_val=0)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.entropies_ >= self.threshold_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _histograms(X: np.ndarray, bins: int) -> np.ndarray:
    """`[features, bins]`: each column's counts in equal bins over its range."""
    low, span = X.min(0), np.ptp(X, 0)
    counts = np.zeros(X.shape[1] * bins, int)
    for rows in np.array_split(X, -(-len(X) // BLOCK)):
        places = np.minimum(((rows - low) / np.where(span > 0, span, 1) * bins).astype(int), bins - 1)
        counts += np.bincount((places + bins * np.arange(X.shape[1])).ravel(), minlength=len(counts))
    return counts.reshape(-1, bins)


def _nested_accuracies(X: np.ndarray, labels: np.ndarray, parts: list[np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """1-NN's accuracy on the first `size` columns, for each of the ascending `sizes`.

    The sets are nested, so each one's distances are the last one's plus those of its new columns.
    """
    correct, fold = np.zeros(len(sizes)), np.empty(len(X), int)
    for number, part in enumerate(parts):
        fold[part] = number
    # With a last column of -|z|^2 / 2, one product gives x.z - |z|^2 / 2, which is highest for the nearest z.
    slabs = [np.column_stack([slab, -0.5 * np.square(slab).sum(1)]) for slab in np.hsplit(X, sizes)[:-1]]
    for number, part in enumerate(parts):
        others = fold != number
        references, known = [slab[others] for slab in slabs], labels[others]
        for rows in np.array_split(part, -(-len(part) // BLOCK)):
            nearness = np.zeros((len(rows), len(known)), np.float32)
            for i, (slab, reference) in enumerate(zip(slabs, references, strict=True)):
                query = slab[rows]
                query[:, -1] = 1
                nearness += query @ reference.T
                correct[i] += np.sum(known[nearness.argmax(1)] == labels[rows])
    return correct / len(X)
