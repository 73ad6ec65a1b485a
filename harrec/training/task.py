"""What a learner is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harrec.datasets.clips import Dataset, Fold
from harrec.streams.base import Stream
from harrec.streams.extraction import Extractor

Rows = Callable[[Sequence[int]], Iterable[np.ndarray]]  # From clips' indices to each one's features `[rows, D]`.

REFERENCES_A_CLASS = 50


@dataclass(frozen=True)
class Outcome:
    validation: np.ndarray  # Indices of clips from the training side.
    validation_scores: np.ndarray  # Their probabilities `[clips, classes]`, from fits that did not see their groups.
    test_scores: np.ndarray  # The fitted stream's probabilities for the fold's test clips.
    references: np.ndarray  # For the fold that is kept: indices of training-side clips that mark out what is known,
    signatures: np.ndarray  # and each one's embedding.
    details: dict[str, Any]  # For metrics.json and the report.


@dataclass(frozen=True)
class Task:
    """Fit `extractor.stream` for one fold, and leave it fitted. The fold of a final refit has no test clips."""

    extractor: Extractor[Stream]
    dataset: Dataset
    fold: Fold
    folder: Path  # For this fold's and this stream's checkpoint and logs.
    kept: bool  # Whether this fit is the one that is saved.
    mirror: bool  # Whether mirrored clips are learnt from too.

    def outcome(self, validation: np.ndarray, scores: np.ndarray, rows: Rows, **details: Any) -> Outcome:
        """Scores the test clips. Nothing is fitted or chosen from here on."""
        stream, classes = self.extractor.stream, len(self.dataset.classes)
        test = np.array([stream.classify(features) for features in rows(self.fold.test)]).reshape(-1, classes)
        known = references(self.dataset, self.fold) if self.kept else []
        signatures = np.array([stream.embedding(features) for features in rows(known)], np.float32)
        mirroring = {"mirrored": self.mirror} if self.extractor.stream.can_mirror else {}
        return Outcome(validation, scores, test, np.array(known, int), signatures, details | mirroring)


def references(dataset: Dataset, fold: Fold) -> list[int]:
    """A bounded number of clips of each class, spread over the training side."""
    clips = np.array(sorted(fold.train + fold.validation))
    by_class = (clips[dataset.labels[clips] == label] for label in range(len(dataset.classes)))
    return [int(i) for each in by_class for i in each[:: max(1, -(-len(each) // REFERENCES_A_CLASS))]]
