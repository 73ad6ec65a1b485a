"""The one predictor. Prediction, the timeline, live video and the SavedModel all end in `Recognizer.decide`."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from harrec.fusion import fuse
from harrec.novelty import Novelty
from harrec.settings import Settings
from harrec.streams.activity import Activity
from harrec.streams.base import Sensor, Stream
from harrec.streams.windows import Features, Window, embed_windows
from harrec.video.reader import ArrayVideo, FileVideo, Video

Source = str | os.PathLike[str] | np.ndarray | Sequence[np.ndarray] | Video


@dataclass(frozen=True)
class Prediction:
    label: str  # The likeliest class, even if `unknown` is true.
    probability: float
    probabilities: dict[str, float]
    unknown: bool  # The clip seems to show none of the classes.
    streams: dict[str, dict[str, float]]  # Each stream's own probabilities.
    unknown_reason: str | None = None  # Why it is unknown: one of `novelty.REASONS`.

    def in_words(self) -> str:
        answer = f"{self.label} ({self.probability:.0%})"
        return f"unknown ({self.unknown_reason}); nearest is {answer}" if self.unknown else answer


@dataclass(frozen=True)
class Recognizer:
    """One or more streams, fused by their validation accuracy."""

    settings: Settings
    classes: tuple[str, ...]
    streams: tuple[Stream, ...]
    weights: tuple[float, ...]
    novelty: Novelty | None  # None where there were no validation clips to set it by.
    window: float  # The length in seconds of the clips that it knows.

    @functools.cached_property
    def activity(self) -> Activity:
        return Activity(self.settings, self.streams[0].machine)

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """All whose features `decide` needs."""
        return (*self.streams, self.activity)

    def predict(self, source: Source, fps: float = 25.0) -> Prediction:
        """Labels a video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]` at `fps`."""
        video = as_video(source, fps)
        return next(self.predict_windows(video, [(0, len(video.times))]))

    def predict_windows(self, video: Video, windows: Sequence[Window]) -> Iterator[Prediction]:
        """Labels each window as `predict` would label its frames."""
        return map(self.describe, embed_windows(self.sensors, video, windows))

    def describe(self, features: Features) -> Prediction:
        fused, why, each = self.decide(features)
        reason = why.numpy().decode() or None

        def named(probabilities: tf.Tensor) -> dict[str, float]:
            return dict(zip(self.classes, probabilities.numpy().tolist(), strict=True))

        label, probabilities = self.classes[int(np.argmax(fused))], named(fused)
        votes = {stream.name: named(scores) for stream, scores in zip(self.streams, each, strict=True)}
        return Prediction(label, probabilities[label], probabilities, reason is not None, votes, reason)

    def decide(self, features: Features) -> tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]:
        """Each stream's rows to the fused probabilities, why the clip is unknown (or ""), and each stream's own."""
        each = [stream.classify(features[stream.name]) for stream in self.streams]
        fused = fuse(each, self.weights, self.settings.fusion_scores)
        if self.novelty is None:
            return fused, tf.constant(""), each
        signature = tf.concat([stream.embedding(features[stream.name]) for stream in self.streams], 0)
        return fused, self.novelty.reason(signature, tf.reduce_max(features["activity"]), fused), each


def as_video(source: Source, fps: float = 25.0) -> Video:
    if isinstance(source, Video):
        return source
    return FileVideo(Path(source)) if isinstance(source, str | os.PathLike) else ArrayVideo(source, fps)
