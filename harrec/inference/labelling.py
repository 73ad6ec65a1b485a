"""What a recogniser says of every step of a recording. Times are seconds from the video's first frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harrec.extraction.moments import Piece
from harrec.heads.novelty import BACKGROUND, DOUBTFUL
from harrec.heads.sequence import STEPS_A_MOMENT, SequenceHead
from harrec.inference.recognizer import Prediction


class Window(NamedTuple):
    start: float
    end: float
    prediction: Prediction


@dataclass(frozen=True)
class Labelling:
    edges: np.ndarray  # Each step's start, and the last one's end.
    probabilities: np.ndarray  # `[steps, classes]`.
    present: np.ndarray  # bool `[steps, classes]`. A step with none is unknown,
    reasons: np.ndarray  # for this reason, `[steps]`,
    doubts: np.ndarray  # and this surely, `[steps]` in 0..1.
    windows: Sequence[Window] = ()

    @classmethod
    def joined(cls, parts: Sequence["Labelling"]) -> "Labelling":
        """The parts follow one another."""
        return cls(
            np.concatenate([*(part.edges[:-1] for part in parts), parts[-1].edges[-1:]]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.present for part in parts]),
            np.concatenate([part.reasons for part in parts]),
            np.concatenate([part.doubts for part in parts]),
            [window for part in parts for window in part.windows],
        )

    def steps_at(self, times: np.ndarray) -> np.ndarray:
        return np.clip(np.searchsorted(self.edges, times + 1e-6) - 1, 0, len(self.present) - 1)


def label_pieces(head: SequenceHead, pieces: Iterable[Piece], end: float, background: int | None) -> Labelling:
    """The pieces follow one another up to `end`. They are not kept, so they may come one at a time."""
    scores, cues, starts = [], [], []
    for piece in pieces:
        scores.append(head.scores(piece.roots))
        cues.append(piece.cues)
        starts.append(piece.start + piece.hop / STEPS_A_MOMENT * np.arange(len(piece.cues)))
    probabilities = head.probabilities(np.concatenate(scores))
    present, edges = head.decode(probabilities, np.concatenate(cues)), np.concatenate(starts)
    reasons, doubts = np.full(len(present), DOUBTFUL, object), 1 - probabilities.max(1)
    if background is not None:
        reasons[present[:, background]] = BACKGROUND
        doubts = np.where(present[:, background], probabilities[:, background], doubts)
        present[:, background] = False
    steps = max(1, int(np.sum(edges < end)))
    return Labelling(
        np.append(edges[:steps], end), probabilities[:steps], present[:steps], reasons[:steps], doubts[:steps]
    )
