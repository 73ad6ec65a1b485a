"""Turn an untrimmed video into labelled segments."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harrec.console import track
from harrec.recognizer import Prediction, Recognizer
from harrec.streams.windows import window_span
from harrec.stretches import place_windows
from harrec.video.reader import Video

UNKNOWN = "unknown"
NOT_SEEN = "between windows"  # The reason for time that a hop longer than the window passes over.
KNOWN_SHARE = 0.4  # A moment is known if at least this share of the windows over it are, nearer ones counting more.
SLICES = 8  # Moments to a window.


@dataclass(frozen=True)
class Span:
    start: float  # Seconds.
    end: float
    label: str
    confidence: float  # The label's probability or, for unknown footage, the share of windows that are unknown.
    unknown: bool
    unknown_reason: str | None  # The reason that weighs most among its windows.

    def in_words(self) -> str:
        return f"{self.label} ({self.unknown_reason})" if self.unknown else self.label


@dataclass(frozen=True)
class Timeline:
    video: Video
    segments: tuple[Span, ...]  # They cover the video, in order.
    windows: tuple[tuple[float, float, Prediction], ...]  # Start, end and what `predict` says of those frames.


def build(recognizer: Recognizer, video: Video, window: float = 0.0, hop: float = 0.0) -> Timeline:
    frames = place_windows(recognizer, video, window or recognizer.window, hop)
    found = track(recognizer.predict_windows(video, frames), "Scanning", len(frames))
    windows = tuple((*window_span(video, each), prediction) for prediction, each in zip(found, frames, strict=True))
    return Timeline(video, join(windows, recognizer.classes), windows)


def join(windows: Sequence[tuple[float, float, Prediction]], classes: Sequence[str]) -> tuple[Span, ...]:
    """Each moment takes the vote of the windows over it, and equal neighbours are joined. Gaps are unknown."""
    spans = np.array([window[:2] for window in windows])
    edges = np.unique(np.linspace(spans[:, 0], spans[:, 1], SLICES + 1).round(3))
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
    known = votes.sum(1) / total
    labels = np.where(known >= KNOWN_SHARE, votes.argmax(1), -1)
    confidences = np.where(labels < 0, 1 - known, votes.max(1) / np.maximum(votes.sum(1), 1e-12))
    segments = []
    for label, run in itertools.groupby(range(len(middles)), labels.__getitem__):
        moments = list(run)
        confidence = float(np.average(confidences[moments], weights=np.diff(edges[moments[0] : moments[-1] + 2])))
        start, end = float(edges[moments[0]]), float(edges[moments[-1] + 1])
        if label >= 0:
            segments.append(Span(start, end, classes[label], confidence, False, None))
        else:
            shares = {NOT_SEEN: 0.0} | {reason: doubt[moments].sum() for reason, doubt in doubts.items()}
            segments.append(Span(start, end, UNKNOWN, confidence, True, max(shares, key=shares.__getitem__)))
    return tuple(segments)
