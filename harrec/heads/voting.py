"""Paper 2's head: each frame is projected and classified on its own, and the frames vote."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.heads.classifiers import PRESETS, Tensors


@dataclass(frozen=True)
class VotingHead:
    arrays: Mapping[str, Any]
    classifier: str  # A key of `classifiers.PRESETS`.
    frame_span: str  # Which frames vote: the "whole" clip's, or those of its "middle" half.
    both_views = False

    def classify(self, features: tf.Tensor) -> tf.Tensor:
        """Frames' features `[N, D]` to probabilities `[classes]`: the mean of the voting frames' scores, calibrated."""
        skipped = skipped_frames(self.frame_span, tf.shape(features)[0])
        scores = frame_scores(self.classifier, self.arrays, features[skipped : tf.shape(features)[0] - skipped])
        return tf.nn.softmax(tf.reduce_mean(scores, 0) * self.arrays["sharpness"])

    def classify_each(self, clips: Iterable[np.ndarray]) -> np.ndarray:
        """`classify` for one or more clips, `[clips, classes]`."""
        return np.array([self.classify(features) for features in clips])

    def evidence(self, features: tf.Tensor) -> tf.Tensor:
        """Agreement with each class's mean, since a vote of neighbours has no gradient."""
        return tf.linalg.matvec(self.arrays["centres"], tf.reduce_mean(_project(self.arrays, features), 0))


def skipped_frames(span: str, count: Any) -> Any:
    """How many of a clip's `count` frames are left out at each end. There, people often only stand and wait."""
    return count // 4 if span == "middle" else 0


def frame_scores(classifier: str, arrays: Tensors, features: tf.Tensor) -> tf.Tensor:
    """Frames' features to scores `[N, classes]`."""
    scores = PRESETS[classifier].scores(arrays, _project(arrays, features))
    return tf.matmul(scores + 1, arrays["seen"]) - 1  # Classes that the fit never saw come last.


def _project(arrays: Tensors, features: tf.Tensor) -> tf.Tensor:
    """CCA, selection and standardisation are together one matrix."""
    return tf.matmul(features - arrays["mean"], arrays["projection"])
