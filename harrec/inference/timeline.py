"""Turn an untrimmed video into labelled segments."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harrec.data.annotation import Annotation
from harrec.extraction.footage import Footage
from harrec.inference.recognizer import Prediction, Recognizer
from harrec.inference.windows import recording_features
from harrec.video.reader import Video

UNKNOWN = "unknown"
NOT_SEEN = "between windows"  # The reason for time that a hop longer than the window passes over.
KNOWN_SHARE = 0.4  # A moment is known if at least this share of the windows over it are, nearer ones counting more.
MOMENTS_A_WINDOW = 8


@dataclass(frozen=True, kw_only=True)
class Segment(Annotation):
    """An annotation that a recogniser made."""

    start: float
    end: float
    confidence: float  # The label's probability or, for unknown footage, the share of windows that are unknown.
    unknown_reason: str | None = None  # The reason that weighs most among its windows.

    @property
    def unknown(self) -> bool:
        return self.unknown_reason is not None

    def in_words(self) -> str:
        return f"{self.label} ({self.unknown_reason})" if self.unknown else self.label


class Window(NamedTuple):
    start: float  # Seconds on the player's clock.
    end: float
    prediction: Prediction


@dataclass(frozen=True)
class Timeline:
    video: Video
    path: Path | None  # None for frames that were given as an array.
    segments: tuple[Segment, ...]  # They cover the video, in order.
    windows: tuple[Window, ...]


def build(recognizer: Recognizer, footage: Footage, window: float | None = None, hop: float | None = None) -> Timeline:
    """`window` and `hop` are seconds. By default they are the training clips' usual length, and half of that."""
    origin = footage.video.origin
    idle_level = float(np.min(recognizer.novelty.least_activity)) if recognizer.novelty else None
    with recording_features(recognizer.recording_pass(footage)) as features:
        windows = tuple(
            Window(round(origin + start, 6), round(origin + end, 6), recognizer.answer(features.of_window(start, end)))
            for start, end in features.place_windows(window or recognizer.window, hop, idle_level)
        )
    return Timeline(footage.video, footage.path, join(windows, recognizer.classes, footage.path), windows)


def join(windows: Sequence[Window], classes: Sequence[str], path: Path | None = None) -> tuple[Segment, ...]:
    """Each moment takes the vote of the windows over it, and equal neighbours are joined. Gaps are unknown."""
    spans = np.array([window[:2] for window in windows])
    edges = np.unique(np.linspace(spans[:, 0], spans[:, 1], MOMENTS_A_WINDOW + 1).round(3))
    middles = (edges[1:] + edges[:-1]) / 2
    votes, total = np.zeros((len(middles), len(classes))), np.full(len(middles), 1e-12)
    doubts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(middles)))
    for start, end, prediction in windows:
        under = slice(*np.searchsorted(middles, [start, end]))
        weights = 1 - np.abs(2 * (middles[under] - start) / (end - start) - 1)
        total[under] += weights
        if prediction.unknown_reason:
            doubts[prediction.unknown_reason][under] += weights
        else:
            votes[under] += np.outer(weights, list(prediction.probabilities.values()))
    known_share = votes.sum(1) / total
    is_known = known_share >= KNOWN_SHARE
    confidences = np.where(is_known, votes.max(1) / np.maximum(votes.sum(1), 1e-12), 1 - known_share)
    labels = [classes[best] if known else None for best, known in zip(votes.argmax(1), is_known, strict=True)]
    segments = []
    for label, run in itertools.groupby(range(len(middles)), labels.__getitem__):
        moments = list(run)
        own_edges = edges[moments[0] : moments[-1] + 2]
        reasons = {NOT_SEEN: 0.0} | {reason: doubt[moments].sum() for reason, doubt in doubts.items()}
        segments.append(
            Segment(
                path=path,
                label=UNKNOWN if label is None else label,
                start=float(own_edges[0]),
                end=float(own_edges[-1]),
                confidence=float(np.average(confidences[moments], weights=np.diff(own_edges))),
                unknown_reason=max(reasons, key=reasons.__getitem__) if label is None else None,
            )
        )
    return tuple(segments)
