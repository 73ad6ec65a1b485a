"""The recogniser that is fitted again after every edit: a ridge regression from a moment's features to its classes.

With an earlier run it learns only where that run is wrong, so with no labels it says just what the run says. Each
of the run's classes counts as far as the labels bear it out.
"""

from collections.abc import Sequence

import numpy as np

from harrec.labelling.examples import Examples
from harrec.labelling.labels import Labels
from harrec.labelling.passages import Passage
from harrec.labelling.pool import Moment, Pool
from harrec.labelling.ridge import balancing_weights, fit_ridge

MOST_REJECTED_MOMENTS = 200
TRUSTED_MOMENTS = 8  # An earlier run's word on a class counts as if it had been right so often before.


class Learner:
    """A score is a class's lead over the mean of the known classes. It is below 1, and near 0 on unfamiliar footage."""

    def __init__(self, pool: Pool, labels: Labels) -> None:
        self.pool, self.labels = pool, labels
        self.examples = examples = Examples.of(pool, labels, labels.spans)
        self._columns = {name: column for column, name in enumerate(labels.classes)}
        told = {name for passages in pool.by_view.values() for name in passages[0].prior}
        self.known = examples.truth.sum(0) > 0  # The classes that it can propose.
        self.known[[column for column in map(self._column, told) if column is not None]] = True
        self._trust = np.ones(len(labels.classes), np.float32)
        claimed = self._prior_at(examples.moments)
        self._trust = (TRUSTED_MOMENTS + (claimed * examples.truth).sum(0)) / (TRUSTED_MOMENTS + claimed.sum(0))
        points, targets = examples.points, examples.truth - self._trust * claimed
        weights = balancing_weights(examples.own)
        self._fit(points, examples.likeness, targets, weights)
        if labels.rejected:
            # A rejection says nothing of the other classes, so their scores there stay as they are.
            refused = Examples.of(pool, labels, labels.rejected, MOST_REJECTED_MOMENTS)
            prior = self._prior_at(refused.moments)
            wanted = refused.points @ self._kernel + self._bias + prior
            wanted = np.where(refused.truth, wanted.min(1, keepdims=True), wanted) - prior
            across = refused.points @ points.T
            likeness = np.block([[examples.likeness, across.T], [across, refused.likeness]])
            weights = np.append(weights, np.ones(len(wanted)))
            self._fit(np.vstack([points, refused.points]), likeness, np.vstack([targets, wanted]), weights)

    @property
    def can_propose(self) -> bool:
        return int(self.known.sum()) >= 2

    def scores_of(self, passage: Passage) -> np.ndarray:
        """`[T, classes]`."""
        return self._leads(self.pool.points(passage.view, passage.features), self._prior(passage))

    def scores_at(self, moments: Sequence[Moment], points: np.ndarray) -> np.ndarray:
        """`[N, classes]`, for points that stand for these moments."""
        return self._leads(points, self._prior_at(moments))

    def _leads(self, points: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """A class that is not known gets -1."""
        scores = points @ self._kernel + self._bias + prior
        mean = scores[:, self.known].sum(1, keepdims=True) / max(self.known.sum(), 1)
        return np.where(self.known, scores - mean, -1)

    def _fit(self, points: np.ndarray, likeness: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        shares, self._bias = fit_ridge(likeness, targets, weights)
        self._kernel = points.T @ shares

    def _column(self, name: str) -> int | None:
        """Where a class of the earlier run is now."""
        return self._columns.get(self.labels.renamed.get(name, name))

    def _prior(self, passage: Passage) -> np.ndarray:
        prior = np.zeros((len(passage.features), len(self._columns)), np.float32)
        for name, values in passage.prior.items():
            if (column := self._column(name)) is not None:
                prior[:, column] += values
        return self._trust * prior

    def _prior_at(self, moments: Sequence[Moment]) -> np.ndarray:
        priors = {passage: self._prior(passage) for passage in {moment.passage for moment in moments}}
        rows = [priors[passage][number] for passage, number in moments]
        return np.array(rows, np.float32).reshape(len(moments), len(self._columns))
