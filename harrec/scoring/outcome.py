"""What fitting one stream on one fold gives."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Epoch:
    loss: float
    validation_loss: float
    validation_top1: float


@dataclass(frozen=True)
class ClassifierTest:
    """One of paper 2's classifiers on a fold's test side. Rows of the confusion matrices are true classes."""

    frames: list[list[int]]
    clips: list[list[int]]
    seconds: float
    features: int | None = None  # How many it was given. Only the ablation says.


@dataclass(frozen=True)
class Details:
    """For metrics.json and the report. What does not apply to a stream is None."""

    mirrored: bool | None = None  # Whether mirrored clips were learnt from.
    # Of fine-tuning.
    history: list[Epoch] | None = None
    best_epoch: int | None = None
    # Of paper 2's head.
    classifier: str | None = None
    frame_span: str | None = None
    fused_features: int | None = None
    selected_features: int | None = None
    validation_top1: dict[str, float] | None = None  # By classifier.
    classifiers: dict[str, ClassifierTest] | None = None
    ablation: dict[str, ClassifierTest] | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in dataclasses.asdict(self).items() if value is not None}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Details":
        values = {field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored}
        if "history" in values:
            values["history"] = [Epoch(**epoch) for epoch in values["history"]]
        for section in {"classifiers", "ablation"} & set(values):
            values[section] = {name: ClassifierTest(**test) for name, test in values[section].items()}
        return cls(**values)


@dataclass(frozen=True)
class Outcome:
    validation: np.ndarray  # Indices of clips from the training side.
    validation_scores: np.ndarray  # Their probabilities `[clips, classes]`, from fits that did not see their groups.
    test_scores: np.ndarray  # The fitted stream's probabilities for the fold's test clips.
    references: np.ndarray  # For the fold that is kept: indices of training-side clips that mark out what is known,
    signatures: np.ndarray  # and each one's embedding.
    details: Details
