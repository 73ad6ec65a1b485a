"""Hold clips out, in whole groups."""

from collections.abc import Sequence

import numpy as np

from harrec.core.partition import grouped_parts
from harrec.data.clips import Dataset, Fold

VALIDATION_PARTS = 7  # One part is the nearest that whole groups come to paper 1's 15%.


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
