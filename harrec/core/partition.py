"""Deal samples into parts while keeping groups whole and classes even."""

import warnings

import numpy as np


def grouped_parts(labels: np.ndarray, groups: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Deals positions into at most `count` parts. A single group has to be dealt clip by clip."""
    from sklearn.model_selection import StratifiedGroupKFold

    _, first, groups = np.unique(groups, return_index=True, return_inverse=True)
    # Groups are numbered as they appear, so the deal depends on these clips alone.
    groups = np.argsort(np.argsort(first))[groups] if len(first) > 1 else np.arange(len(labels))
    groups = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    most = int(np.bincount(labels).max())
    count = min(count, int(groups.max()) + 1, max(most, 2))
    if groups.max() + 1 == len(groups):  # Each is its own group: dealing in turn is as even, and far quicker.
        order = np.lexsort((groups, labels))
        return [np.sort(order[start::count]) for start in range(count)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of classes with fewer clips than parts.
        parts = StratifiedGroupKFold(count).split(labels, labels * (most > 1), groups)
        return [part for _, part in parts if len(part)]
