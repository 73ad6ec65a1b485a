"""The head of a run that learnt from recordings. It labels every moment, and has three steps.

1. A discriminant on each block of each stream scores the moment alone.
2. A linear layer weighs those scores with the ones before and after it.
3. Viterbi's algorithm turns the probabilities into segments.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from harrec.core import tensorfile
from harrec.core.tensorfile import Arrays
from harrec.heads import decoding, linear

Roots = Mapping[str, np.ndarray]  # By stream, `[T, V, D]`: the square roots of the features of a piece's moments.
CONTEXT = (-6, -4, -2, 0, 2, 4, 6)  # The moments, counted from its own, that have a say in each one's label.
STEPS_A_MOMENT = 2  # A label may change this often.
SHARPNESS = 2.0  # Scores of deviation 1 are multiplied by this before each is set against the other classes'.
CUE_WEIGHT, MOST_CUE = 1.5, 4.0  # How much the picture's own changes count in placing a boundary, and their bound.


@dataclass(frozen=True)
class Source:
    """The columns of one stream's features that come from one block of its network."""

    stream: str
    first: int
    stop: int
    both_views: bool

    def views(self, roots: Roots) -> np.ndarray:
        """float32 `[T, V, D]`. The first view is the one to be scored."""
        own = roots[self.stream][..., self.first : self.stop].astype(np.float32)
        return own.mean(1, keepdims=True) if self.both_views else own


@dataclass(frozen=True)
class MomentScorer:
    """The first step, for one source."""

    source: Source
    layer: Arrays  # A discriminant's.
    # If it is given, what a piece's moments share is taken to be the scene, and is removed. That would also remove an
    # action which fills the piece, so it is done in full only where the scores vary by this much, as in training.
    usual_variance: float | None

    def scores(self, roots: Roots) -> np.ndarray:
        """`[T, classes]`, with a mean of 0 over the classes."""
        own = self.source.views(roots)[:, 0]
        if self.usual_variance is None:
            return self._scores(own)
        scene = own.mean(0) - self.layer["scene"]
        variance = self._scores(own - scene).var(0).mean()
        return self._scores(own - min(variance / self.usual_variance, 1) * scene)

    def _scores(self, roots: np.ndarray) -> np.ndarray:
        scores = linear.scores_of_roots(self.layer, roots)
        return scores - scores.mean(1, keepdims=True)


@dataclass(frozen=True)
class SequenceHead:
    scorers: Sequence[MomentScorer]
    arrays: Arrays  # "spread", "kernel", "bias"; "cue_kernel", "cue_bias"; "lengths", "evidence_weight".
    separate_tracks: bool  # Whether each class is there or not on its own. Otherwise a moment has exactly one.

    def scores(self, roots: Roots) -> np.ndarray:
        """The first step for one piece, `[T, sources, classes]`."""
        return np.stack([scorer.scores(roots) for scorer in self.scorers], 1)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The second step, for any number of pieces in a row. Gives `[T * STEPS_A_MOMENT, classes]`."""
        inputs = with_context(scores / self.arrays["spread"])
        logits = inputs.reshape(len(inputs), -1) @ self.arrays["kernel"] + self.arrays["bias"]
        chances = special.expit(logits) if self.separate_tracks else special.softmax(logits, 1)
        steps = (np.arange(len(chances) * STEPS_A_MOMENT) + 0.5) / STEPS_A_MOMENT - 0.5
        return np.column_stack([np.interp(steps, np.arange(len(chances)), each) for each in chances.T])

    def decode(self, probabilities: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """The third step. Gives bool `[steps, classes]`."""
        ease = CUE_WEIGHT * np.clip(cues @ self.arrays["cue_kernel"] + self.arrays["cue_bias"], -MOST_CUE, MOST_CUE)
        tracks = np.stack([1 - probabilities, probabilities], -1) if self.separate_tracks else probabilities[:, None]
        evidence = self.arrays["evidence_weight"] * decoding.log_chances(tracks)
        states = decoding.likeliest_states(evidence, decoding.switching_costs(self.arrays["lengths"]), ease)
        return states > 0 if self.separate_tracks else states == np.arange(probabilities.shape[1])

    def to_saved(self) -> tuple[Arrays, dict[str, Any]]:
        arrays = tensorfile.under("own", self.arrays)
        for number, scorer in enumerate(self.scorers):
            arrays |= tensorfile.under(str(number), scorer.layer)
        scorers = [[dataclasses.asdict(each.source), each.usual_variance] for each in self.scorers]
        return arrays, {"scorers": scorers, "separate_tracks": self.separate_tracks}

    @classmethod
    def from_saved(cls, arrays: Arrays, record: Mapping[str, Any]) -> "SequenceHead":
        scorers = [
            MomentScorer(Source(**source), tensorfile.below(str(number), arrays), variance)
            for number, (source, variance) in enumerate(record["scorers"])
        ]
        return cls(scorers, tensorfile.below("own", arrays), record["separate_tracks"])


def with_context(scores: np.ndarray) -> np.ndarray:
    """Scores `[T, sources, classes]` to each class's lead over the rest, `[T, len(CONTEXT) * sources, classes]`."""
    chances = np.clip(special.softmax(SHARPNESS * scores.astype(float), -1), 1e-12, 1 - 1e-12)
    leads = (special.logit(chances) / SHARPNESS).astype(np.float32)
    places = np.clip(np.arange(len(scores))[:, None] + CONTEXT, 0, len(scores) - 1)
    return leads[places].reshape(len(scores), -1, scores.shape[-1])
