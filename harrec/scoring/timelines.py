"""How well timelines match annotations, by the usual definitions (Lea et al., 2017; Farha and Gall, 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harrec.heads.decoding import runs_of

OVERLAPS = (0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Frames:
    """Some frames of one recording, in order. Background is no class here: it is a frame with none."""

    truth: np.ndarray  # bool `[T, classes]`.
    found: np.ndarray  # bool `[T, classes]`.
    probabilities: np.ndarray  # `[T, classes]`.
    known: np.ndarray  # bool `[T]`: false where nobody said what is going on. Those frames are not scored.


@dataclass(frozen=True)
class TimelineFigures:
    frames: int
    frame_accuracy: float  # The share of frames that have exactly the right classes.
    frame_f1: list[float | None]  # By class. None for one that is neither there nor found.
    average_precision: list[float | None]  # By class. None for one that is not there.
    segment_f1: dict[float, float]  # By overlap.
    edit_score: float

    def to_json(self, classes: Sequence[str]) -> dict[str, Any]:
        return {
            "frames": self.frames,
            "frame_accuracy": self.frame_accuracy,
            "frame_f1": dict(zip(classes, self.frame_f1, strict=True)),
            "average_precision": dict(zip(classes, self.average_precision, strict=True)),
            "mean_average_precision": float(np.mean([ap for ap in self.average_precision if ap is not None] or [0])),
            "segment_f1": {f"{overlap:g}": value for overlap, value in self.segment_f1.items()},
            "edit_score": self.edit_score,
        }


def score_timelines(recordings: Sequence[Frames]) -> TimelineFigures:
    """Frames and segments are pooled over the recordings, and edit scores are averaged."""
    recordings = [each for each in recordings if each.known.any()]
    truth, found, probabilities = (
        np.concatenate([getattr(each, name)[each.known] for each in recordings])
        for name in ("truth", "found", "probabilities")
    )
    pairs = [(_segments(each.truth, each.known), _segments(each.found, each.known)) for each in recordings]
    count = sum(len(true) + len(said) for true, said in pairs)
    hits = {overlap: sum(_matches(true, said, overlap) for true, said in pairs) for overlap in OVERLAPS}
    both, either = (truth & found).sum(0), truth.sum(0) + found.sum(0)
    return TimelineFigures(
        frames=len(truth),
        frame_accuracy=float((truth == found).all(1).mean()),
        frame_f1=[float(2 * hit / total) if total else None for hit, total in zip(both, either, strict=True)],
        average_precision=[_average_precision(*each) for each in zip(truth.T, probabilities.T, strict=True)],
        segment_f1={overlap: 2 * hit / count if count else 1.0 for overlap, hit in hits.items()},
        edit_score=float(np.mean([edit_score(true[:, 2], said[:, 2]) for true, said in pairs])),
    )


def edit_score(first: np.ndarray, second: np.ndarray) -> float:
    """One less the Levenshtein distance of two sequences, as a share of the longer."""
    places = np.arange(len(second) + 1)
    distances = places
    for row, item in enumerate(first, 1):
        without_insertions = np.append(row, np.minimum(distances[1:] + 1, distances[:-1] + (second != item)))
        distances = places + np.minimum.accumulate(without_insertions - places)
    return 1 - float(distances[-1]) / max(len(first), len(second), 1)


def _segments(present: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`[segments, 3]`: the first frame, the stop and the class of each, by their starts."""
    rows = [(*run, label) for label, track in enumerate(present.T) for run in runs_of(track & known).tolist()]
    return np.array(sorted(rows), int).reshape(-1, 3)


def _matches(true: np.ndarray, said: np.ndarray, overlap: float) -> int:
    """How many true segments are the best match of a found one, with at least this intersection over union."""
    matched = set()
    for label in np.unique(true[:, 2]):
        starts, stops, _ = true[true[:, 2] == label].T
        for start, stop, _ in said[said[:, 2] == label]:
            near = slice(np.searchsorted(stops, start, "right"), np.searchsorted(starts, stop))
            shared = np.minimum(stops[near], stop) - np.maximum(starts[near], start)
            shares = shared / (np.maximum(stops[near], stop) - np.minimum(starts[near], start))
            if len(shares) and shares.max() >= overlap:
                matched.add((label, near.start + shares.argmax()))
    return len(matched)


def _average_precision(truth: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean, over the true frames, of the precision when a frame's own probability is the threshold."""
    if not truth.any():
        return None
    _, level = np.unique(-probabilities, return_inverse=True)
    hits, counts = np.bincount(level, truth), np.bincount(level)
    return float(np.sum(hits * np.cumsum(hits) / np.cumsum(counts)) / truth.sum())
