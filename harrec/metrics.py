"""How well scores match labels, and how sure we can be of it."""

from typing import Any

import numpy as np
from scipy import stats


def accuracy(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(scores.argmax(1) == labels))


def summarize(
    scores: np.ndarray, labels: np.ndarray, groups: np.ndarray, parts: np.ndarray | None = None
) -> dict[str, Any]:
    """Figures for scores `[N, classes]`. With `parts`, the headline figures are the means of each part's own.

    Rows of `confusion` are true classes. Top-3 is left out for three classes or fewer, where it is always 1.
    """
    classes, predicted = scores.shape[1], scores.argmax(1)
    parts = np.full(len(labels), "") if parts is None else parts
    names, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    weights = 1 / (len(names) * sizes[part])
    correct = predicted == labels
    figures: dict[str, Any] = {"top1": _mean(correct, weights), "top1_ci95": interval(correct, groups, weights)}
    if classes > 3:
        best = np.argsort(-scores, 1, kind="stable")[:, :3]
        figures["top3"] = _mean((best == labels[:, None]).any(1), weights)
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (labels, predicted), 1)
    figures |= describe_confusion(confusion)
    if len(names) > 1:
        chosen = {str(name): parts == name for name in names}
        figures["parts"] = {name: summarize(scores[k], labels[k], groups[k]) for name, k in chosen.items()}
    return figures


def describe_confusion(confusion: np.ndarray) -> dict[str, Any]:
    """A class without clips has no recall, and one that is never predicted no precision."""
    recall, precision = (
        [float(hit / total) if total else None for hit, total in zip(confusion.diagonal(), totals, strict=True)]
        for totals in (confusion.sum(1), confusion.sum(0))
    )
    return {
        "balanced_accuracy": float(np.mean([value for value in recall if value is not None])),
        "mean_precision": float(np.mean([p or 0 for p, r in zip(precision, recall, strict=True) if r is not None])),
        "precision": precision,
        "recall": recall,
        "confusion": confusion.tolist(),
    }


def interval(correct: np.ndarray, groups: np.ndarray, weights: np.ndarray) -> list[float]:
    """A 95% interval for an accuracy whose errors cluster in groups (Korn and Graubard, 1998).

    It is the exact binomial interval at an effective number of clips, which comes from the variance between groups.
    With no errors or one group there is no such variance, and each group counts as one clip.
    """
    mean, group = _mean(correct, weights), np.unique(groups, return_inverse=True)[1]
    count = effective = group.max() + 1
    if count > 1 and 0 < mean < 1:
        variance = np.square(np.bincount(group, weights * (correct - mean))).sum() * count / (count - 1)
        shrink = (stats.t.ppf(0.975, len(correct) - 1) / stats.t.ppf(0.975, count - 1)) ** 2
        effective = max(count, min(mean * (1 - mean) / max(variance, 1e-12), len(correct)) * shrink)
    hits, misses = effective * mean, effective * (1 - mean)
    low = stats.beta.ppf(0.025, hits, misses + 1) if mean > 0 else 0
    high = stats.beta.ppf(0.975, hits + 1, misses) if mean < 1 else 1
    return [float(low), float(high)]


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
