"""Paper 2's fusion of two sets of features by canonical correlation analysis."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

RANK_TOLERANCE = 1e-6  # Directions with less than this share of the largest variance are dropped, as in ccaFuse.
BLOCK = 4096


class CCAFusion(TransformerMixin, BaseEstimator):
    """Projects two views onto their canonical directions, in closed form, and joins the projections.

    The views lie side by side in `X`; the first has `split` columns (default: half). Each view's covariance C is shrunk
    to `(1 - regularization) C + regularization v I`, where v is its mean variance. With no shrinkage, a view that is an
    affine function of the other, as ResNet's FC is of GAP, makes every correlation 1 and the two projections equal.

    After `fit`: `correlations_`, descending, and `mean_` and `projection_`; the result is `(X - mean_) @ projection_`.

    Args:
        split: How many columns of `X` are the first view's.
        n_components: The most pairs of directions to keep. By default all are.
        regularization: From 0, which is plain CCA, to 1.
        fusion: "concat" puts the two projections side by side, and "sum" adds them.

    Example:
        >>> harrec.CCAFusion(split=20, n_components=5).fit_transform(np.random.rand(100, 30)).shape
        (100, 10)
    """

    def __init__(
        self,
        split: int | None = None,
        n_components: int | None = None,
        regularization: float = 0.9,
        fusion: str = "concat",
    ) -> None:
        self.split = split
        self.n_components = n_components
        self.regularization = regularization
        self.fusion = fusion

    def fit(self, X: Any, y: Any = None) -> "CCAFusion":
        self._check_parameters()
        X = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=2, ensure_min_features=2)
        split = self.split or X.shape[1] // 2
        if split >= X.shape[1]:
            raise ValueError(f"split={split} leaves none of the {X.shape[1]} features for the second view.")
        self.mean_ = X.mean(0, dtype=np.float64)
        if len(X) < X.shape[1] - split or len(X) < split:
            centred = (X - self.mean_) / np.sqrt(len(X) - 1)
            first, second = (self._whiten_wide(view) for view in np.hsplit(centred, [split]))
            cross = (centred[:, :split] @ first).T @ (centred[:, split:] @ second)
        else:
            covariance = np.zeros((X.shape[1],) * 2)
            for block in self._centred_blocks(X):
                covariance += block.T @ block / (len(X) - 1)
            first, second = self._whiten(covariance[:split, :split]), self._whiten(covariance[split:, split:])
            cross = first.T @ covariance[:split, split:] @ second
        # LAPACK's quick SVD can fail to converge when all singular values are 1, as they are for GAP and FC.
        right = linalg.eigh(cross.T @ cross, driver="evd")[1][:, ::-1][:, : min(cross.shape)][:, : self.n_components]
        left = cross @ right
        correlations = linalg.norm(left, axis=0)
        first, second = first @ (left / np.maximum(correlations, 1e-12)), second @ right
        signs = np.where(first.max(0) >= -first.min(0), 1, -1)  # Each pair's sign is otherwise open.
        pair = first * signs, second * signs
        self.projection_ = linalg.block_diag(*pair) if self.fusion == "concat" else np.vstack(pair)
        self.correlations_ = np.minimum(correlations, 1)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        return np.vstack([block @ self.projection_ for block in self._centred_blocks(X)])

    def _check_parameters(self) -> None:
        if self.split is not None:
            check_scalar(self.split, "split", Integral, min_val=1)
        if self.n_components is not None:
            check_scalar(self.n_components, "n_components", Integral, min_val=1)
        check_scalar(self.regularization, "regularization", Real, min_val=0, max_val=1)
        if self.fusion not in ("concat", "sum"):
            raise ValueError(f"fusion == {self.fusion!r}, must be 'concat' or 'sum'.")

    def _centred_blocks(self, X: np.ndarray) -> Iterator[np.ndarray]:
        return (X[start : start + BLOCK] - self.mean_ for start in range(0, len(X), BLOCK))

    def _whiten(self, covariance: np.ndarray) -> np.ndarray:
        variances, directions = linalg.eigh(covariance, driver="evd")
        kept, scales = self._scales(variances, len(covariance))
        return directions[:, kept] * scales

    def _whiten_wide(self, view: np.ndarray) -> np.ndarray:
        """The same from the samples' Gram matrix, which is the smaller when there are more features than samples."""
        variances, loadings = linalg.eigh(view @ view.T, driver="evd")
        kept, scales = self._scales(variances, view.shape[1])
        return view.T @ (loadings[:, kept] * (scales / np.sqrt(np.maximum(variances[kept], 1e-30))))

    def _scales(self, variances: np.ndarray, features: int) -> tuple[np.ndarray, np.ndarray]:
        kept = variances >= min(variances[-1], max(RANK_TOLERANCE * variances[-1], 1e-30))
        shrunk = (1 - self.regularization) * variances[kept] + self.regularization * variances.sum() / features
        return kept, 1 / np.sqrt(np.maximum(shrunk, 1e-30))
