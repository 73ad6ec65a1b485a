"""How well scores match labels, and how sure we can be of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, stats

TAIL = 0.025  # Each end of a 95% interval may miss this often.
# A test without errors cannot show how bad a group may be. One that it missed is taken to keep this share of the
# accuracy, unless a group that it holds does worse.
UNSEEN_GROUP_KEEPS = 0.4
EXTRA_FREEDOM = 4  # Added to Student's degrees of freedom, so that one or two groups still give an interval.
ENOUGH_GROUPS = 5


def accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(scores.argmax(1) == labels))


@dataclass(frozen=True)
class Confusion:
    """A class without clips has no recall, and one that is never predicted no precision."""

    counts: np.ndarray  # Rows are true classes.

    @property
    def recall(self) -> list[float | None]:
        return self._shares(self.counts.sum(1))

    @property
    def precision(self) -> list[float | None]:
        return self._shares(self.counts.sum(0))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([value for value in self.recall if value is not None]))

    @property
    def mean_precision(self) -> float:
        pairs = zip(self.precision, self.recall, strict=True)
        return float(np.mean([precision or 0 for precision, recall in pairs if recall is not None]))

    def _shares(self, totals: np.ndarray) -> list[float | None]:
        return [
            float(hit / total) if total else None for hit, total in zip(self.counts.diagonal(), totals, strict=True)
        ]


@dataclass(frozen=True)
class Figures:
    top1: float
    top1_ci95: list[float]
    top3: float | None  # None for three classes or fewer, where it is always 1.
    confusion: Confusion
    parts: dict[str, "Figures"]  # Empty unless the clips are in several parts.

    def to_json(self) -> dict[str, Any]:
        """As metrics.json holds them."""
        values: dict[str, Any] = {"top1": self.top1, "top1_ci95": self.top1_ci95}
        if self.top3 is not None:
            values["top3"] = self.top3
        for name in ("balanced_accuracy", "mean_precision", "precision", "recall"):
            values[name] = getattr(self.confusion, name)
        values["confusion"] = self.confusion.counts.tolist()
        if self.parts:
            values["parts"] = {name: part.to_json() for name, part in self.parts.items()}
        return values


def summarize(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, parts: np.ndarray | None = None) -> Figures:
    """Figures for scores `[N, classes]`. With `parts`, the headline figures are the means of each part's own."""
    classes, predicted = scores.shape[1], scores.argmax(1)
    parts = np.full(len(labels), "") if parts is None else parts
    names, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    weights = 1 / (len(names) * sizes[part])
    correct, best_three = predicted == labels, np.argsort(-scores, 1, kind="stable")[:, :3]
    top3 = _mean((best_three == labels[:, None]).any(1), weights) if classes > 3 else None
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (labels, predicted), 1)
    chosen = {str(name): parts == name for name in names} if len(names) > 1 else {}
    each = {name: summarize(scores[own], labels[own], groups[own]) for name, own in chosen.items()}
    return Figures(_mean(correct, weights), interval(correct, groups, weights), top3, Confusion(counts), each)


def interval(correct: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> list[float]:
    """A 95% interval, `[low, high]` in 0..1, for an accuracy whose errors cluster in groups.

    Each argument has one entry a clip: whether it was answered rightly, its group, and its weight in the accuracy.

    Each end is the further of two: the exact binomial one, for unrelated clips, and that of empirical likelihood over
    whole groups (Owen, 1988). Putting an error right never lowers either end, and the last error is like any other.
    """
    group, weights = np.unique(groups, return_inverse=True)[1], weights / weights.sum()
    return [_lower_end(correct, group, weights), 1 - _lower_end(~correct, group, weights)]


def few_groups_caveat(groups: np.ndarray) -> str | None:
    """A sentence for when the test clips' `groups` are too few, or too uneven, to trust `interval`. Else None."""
    sizes = np.unique(groups, return_counts=True)[1]
    if len(sizes) == 1:
        fact = "All test clips come from one group or recording"
    elif len(sizes) < ENOUGH_GROUPS:
        fact = f"The test clips come from only {len(sizes)} groups or recordings"
    elif round(sizes.sum() ** 2 / np.square(sizes).sum()) < ENOUGH_GROUPS:
        fact = f"Most test clips come from a few of the {len(sizes)} groups or recordings"
    else:
        return None
    return (
        f"{fact}, so the 95% interval says little about other people or places. "
        f"Test on at least {ENOUGH_GROUPS} groups of similar size."
    )


def _lower_end(correct: np.ndarray, group: np.ndarray, weights: np.ndarray) -> float:
    if not correct.any():
        return 0.0
    mean, clips = _mean(correct, weights), 1 / np.sum(weights**2)
    by_clips = stats.beta.ppf(TAIL, clips * mean, clips * (1 - mean) + 1)
    shares = np.bincount(group, weights)
    by_groups = _lowest_plausible_mean(
        np.bincount(group, weights * correct) / shares, shares, UNSEEN_GROUP_KEEPS * mean
    )
    return float(min(by_clips, by_groups))


def _lowest_plausible_mean(accuracies: np.ndarray, shares: np.ndarray, unseen: float) -> float:
    """The lowest mean that a plausible change of the groups' `shares` gives, if one more group scores `unseen`.

    It solves the dual problem, whose one variable is a pivot that lies below every group's accuracy.
    """
    count = 1 / np.sum(shares**2)  # Uneven groups count as fewer.
    discount = np.exp(-(stats.t.ppf(TAIL, count - 1 + EXTRA_FREEDOM) ** 2) / (2 * count))
    worst = min(accuracies.min(), unseen)

    def negated_mean(log_gap: float) -> float:
        pivot = worst - np.exp(log_gap)
        return -(pivot + discount * np.exp(shares @ np.log(accuracies - pivot)))

    return -optimize.minimize_scalar(negated_mean, bounds=(-25, 10), method="bounded").fun


def paired_p_value(first: np.ndarray, second: np.ndarray, groups: np.ndarray) -> float:
    """Two-sided: could the gap between two methods' hits on the same clips be chance? Whole groups swap sides."""
    gains = np.bincount(np.unique(groups, return_inverse=True)[1], first.astype(int) - second)
    gains = gains[gains != 0]
    if len(gains) < 2:
        return 1.0
    options = {"permutation_type": "samples", "batch": 500, "random_state": 0}
    return float(stats.permutation_test((gains,), np.sum, vectorized=True, **options).pvalue)


def _mean(hits: np.ndarray, weights: np.ndarray) -> float:
    return round(float(np.average(hits, weights=weights)), 12)
