"""What a learner is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harrec.datasets.clips import Dataset, Fold

if TYPE_CHECKING:
    from harrec.streams.extraction import Extractor


@dataclass(frozen=True)
class Task:
    """Fit `extractor.stream` for one fold. The fold of a final refit has no test clips."""

    extractor: "Extractor"
    dataset: Dataset
    fold: Fold
    folder: Path  # For this fold's and this stream's checkpoints and logs.


@dataclass(frozen=True)
class Outcome:
    """A learner leaves the stream fitted, and returns this."""

    validation: np.ndarray  # Indices of clips from the training side.
    validation_scores: np.ndarray  # Their probabilities `[clips, classes]`, from fits that did not see their groups.
    test_scores: np.ndarray  # `stream.classify` of each of the fold's test clips.
    details: dict[str, Any] = field(default_factory=dict)  # For metrics.json and the report.
