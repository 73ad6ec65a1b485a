"""The one predictor. Prediction, evaluation, the timeline, live video and the exports all end in `decide`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.runtime import Machine
from harrec.core.settings import Settings
from harrec.extraction.clips import ClipFeatures, Wanted, extract_footage
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage, Source
from harrec.extraction.recordings import RecordingPass
from harrec.heads.fusion import fuse
from harrec.heads.head import Head, features_for
from harrec.heads.linear import LinearHead
from harrec.heads.novelty import KNOWN, REASONS, Novelty
from harrec.heads.sequence import SequenceHead
from harrec.perception.framing import Framing
from harrec.runs import saving
from harrec.streams.loaded import LoadedStream


@dataclass(frozen=True)
class Prediction:
    """What a recogniser says of a clip."""

    label: str  # The likeliest class, even if `unknown` is true.
    probability: float  # That class's.
    probabilities: dict[str, float]  # Every class's.
    unknown: bool  # The clip seems to show none of the classes.
    streams: dict[str, dict[str, float]]  # Each stream's own probabilities.
    unknown_reason: str | None = None  # Why it is unknown, in words.

    def in_words(self) -> str:
        answer = f"{self.label} ({self.probability:.0%})"
        return f"unknown ({self.unknown_reason}); nearest is {answer}" if self.unknown else answer


@dataclass(frozen=True)
class Voter:
    """A stream with its head, and its say in the fusion."""

    stream: LoadedStream
    head: Head
    weight: float


class Decision(NamedTuple):
    probabilities: tf.Tensor  # Fused, `[classes]`.
    reason: tf.Tensor  # Why the clip is unknown, as an index of `novelty.REASONS`.
    votes: dict[str, tf.Tensor]  # Each stream's probabilities.
    signature: tf.Tensor  # The streams' embeddings in a row.


@dataclass(frozen=True)
class Recognizer:
    """One or more streams, fused by how well they did on validation clips. `harrec.load` makes one."""

    settings: Settings
    classes: tuple[str, ...]
    voters: tuple[Voter, ...]
    novelty: Novelty | None  # None where there were no validation clips to set it by.
    window: float  # The length in seconds of the clips that it knows.
    cache: Cache
    sequence: SequenceHead | None = None  # It labels every moment, if the run learnt from recordings.

    @property
    def background(self) -> int | None:
        """The index of the class that stands for no action."""
        return int(self.novelty.background) if self.novelty and self.novelty.background >= 0 else None

    def predict(self, source: Source | Footage, fps: float = 25.0) -> Prediction:
        """Labels a video as one clip.

        Args:
            source: A video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]`.
            fps: The rate of frames that are given as an array.

        Returns:
            The `label`, its `probability`, all `probabilities`, each of the `streams`' own, and `unknown` with its
            `unknown_reason`.

        Example:
            >>> found = harrec.load("runs/mine").predict("new.mp4")
            >>> found.label, found.unknown
            ('wave', False)
        """
        return self.answer(extract_footage(Footage.of(source, self.cache, fps), self.wanted(), self.cache))

    def wanted(self) -> Wanted:
        """What `decide` needs of a clip."""
        extractors = [Extractor(voter.stream, views=2 if voter.head.both_views else 1) for voter in self.voters]
        return Wanted(extractors, Framing.of(self.settings))

    def recording_pass(self, footage: Footage) -> RecordingPass:
        """The pass that gives the features of every moment of a long recording."""
        return RecordingPass(footage, self.wanted().extractors, Framing.of(self.settings), self.window, self.cache)

    def answer(self, features: ClipFeatures) -> Prediction:
        decision = self._quick_decide(features.views, np.float32(features.activity))

        def named(probabilities: tf.Tensor) -> dict[str, float]:
            return dict(zip(self.classes, probabilities.numpy().tolist(), strict=True))

        label, probabilities = self.classes[int(np.argmax(decision.probabilities))], named(decision.probabilities)
        votes = {name: named(vote) for name, vote in decision.votes.items()}
        reason = REASONS[int(decision.reason)] or None
        return Prediction(label, probabilities[label], probabilities, reason is not None, votes, reason)

    def decide(self, views: Mapping[str, tf.Tensor], activity: tf.Tensor | float) -> Decision:
        """From each stream's features `[V, N, D]` and the clip's activity. It is made of TensorFlow ops."""
        votes, embeddings = {}, []
        for voter in self.voters:
            features = features_for(voter.head, views[voter.stream.name])
            votes[voter.stream.name] = voter.head.classify(features)
            embeddings.append(voter.stream.stream.embedding(features))
        weights = [voter.weight for voter in self.voters]
        fused = fuse(list(votes.values()), weights, self.settings.fusion, self.settings.fusion_scores)
        signature = tf.concat(embeddings, 0)
        reason = self.novelty.reason(signature, activity, fused) if self.novelty else tf.constant(KNOWN)
        return Decision(fused, reason, votes, signature)

    @functools.cached_property
    def _quick_decide(self) -> Callable[..., Decision]:
        """A timeline asks thousands of times. A voting head holds its training frames, too many for a constant."""
        if not all(isinstance(voter.head, LinearHead) for voter in self.voters):
            return self.decide
        views = {voter.stream.name: tf.TensorSpec([None, None, None]) for voter in self.voters}
        return tf.function(self.decide, [views, tf.TensorSpec([])], autograph=False)


def load_recognizer(run_dir: Path, machine: Machine, cache: Cache) -> Recognizer:
    model = saving.read_model(run_dir)
    voters = load_voters(run_dir, model.settings, model.weights, machine, cache)
    return Recognizer(model.settings, model.classes, voters, model.novelty, model.window, cache, model.sequence)


def load_voters(
    run_dir: Path, settings: Settings, weights: Sequence[float], machine: Machine, cache: Cache
) -> tuple[Voter, ...]:
    voters = []
    for name, weight in zip(settings.streams, weights, strict=True):
        saved = saving.read_stream(run_dir, name, settings)
        voters.append(Voter(LoadedStream(saved.stream, saved.weights, machine, cache), saved.head, weight))
    return tuple(voters)
