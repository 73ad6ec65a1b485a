"""Divide clips while keeping groups whole and classes even."""

import warnings
from collections.abc import Sequence

import numpy as np

from harrec.datasets.clips import Dataset, Fold

VALIDATION_PARTS = 7  # One part is the nearest that whole groups come to paper 1's 15%.


def grouped_parts(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Deals positions into at most `count` parts. A single group has to be dealt clip by clip."""
    from sklearn.model_selection import StratifiedGroupKFold

    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    # Groups are numbered as they appear, so the deal depends on these clips alone.
    groups = np.argsort(np.argsort(first))[groups] if len(first) > 1 else np.arange(len(labels))
    groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    most = int(np.bincount(labels).max())
    count = min(count, int(groups.max()) + 1, max(most, 2))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of classes with fewer clips than parts.
        parts = StratifiedGroupKFold(count).split(labels, labels * (most > 1), groups)
        return [part for _, part in parts if len(part)]


def hold_out(dataset: Dataset, indices: Sequence[int], parts: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns (kept, held): one of `parts` parts, by preference one that takes no class away whole."""
    clips = np.array(indices)
    labels = dataset.labels[clips]
    dealt = grouped_parts(labels, dataset.groups[clips], parts, seed)
    held = max(dealt, key=lambda part: (len(set(np.delete(labels, part))), len(set(labels[part]))))
    return np.delete(clips, held), clips[held]


def validation_splits(dataset: Dataset, fold: Fold, seed: int, folds: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
    """(fit, validate) indices from a fold's training side: its own validation clips, or `folds` folds, or a holdout."""
    train = np.array(fold.train)
    if fold.validation:
        return [(train, np.array(fold.validation))]
    if not folds:
        return [hold_out(dataset, fold.train, VALIDATION_PARTS, seed)]
    parts = grouped_parts(dataset.labels[train], dataset.groups[train], folds, seed)
    return [(np.delete(train, part), train[part]) for part in parts]
