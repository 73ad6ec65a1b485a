"""What a learner is given, and what it gives back."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.data.clips import Dataset, Fold
from harrec.extraction.clips import StreamFeatures, stream_features
from harrec.extraction.extractor import Extractor
from harrec.heads.head import Head
from harrec.scoring.outcome import Details, Outcome
from harrec.streams.loaded import LoadedStream, Weights
from harrec.streams.stream import Stream
from harrec.training.work import FoldFolder

FeaturesOf = Callable[[Sequence[int]], Iterable[np.ndarray]]  # From clips' indices to each one's features `[N, D]`.
REFERENCES_A_CLASS = 50


@dataclass(frozen=True, eq=False)
class Job:
    """One stream that is to be fitted, and what the pass made of the clips."""

    settings: Settings
    extractor: Extractor  # With the weights that the stream starts from.
    dataset: Dataset
    features: Sequence[StreamFeatures]  # One a clip. Of a stream that is to be tuned, they only count the steps.
    cache: Cache

    @property
    def stream(self) -> Stream:
        return self.extractor.loaded.stream

    def tuned(self, backbone: Arrays) -> LoadedStream:
        loaded = self.extractor.loaded
        return dataclasses.replace(loaded, weights=Weights(backbone, loaded.weights.segmenter))

    def features_under(self, loaded: LoadedStream, clips: Sequence[int]) -> list[np.ndarray]:
        """Each clip's features `[N, D]` under tuned weights, from its stored steps."""
        extractor = Extractor(loaded, keeps_steps=True, keeps_rows=False)
        return [views[0] for views in stream_features([self.dataset.clips[i] for i in clips], extractor, self.cache)]


@dataclass(frozen=True)
class Fit:
    loaded: LoadedStream
    head: Head
    outcome: Outcome


@dataclass(frozen=True)
class Task:
    """Fit a stream for one fold. The fold of a final refit has no test clips."""

    job: Job
    fold: Fold
    folder: FoldFolder
    kept: bool  # Whether this fit is the one that is saved.
    mirror: bool  # Whether mirrored clips are learnt from too.

    def finish(
        self,
        loaded: LoadedStream,
        head: Head,
        validation: tuple[np.ndarray, np.ndarray],
        features_of: FeaturesOf,
        details: Details,
    ) -> Fit:
        """Scores the test clips: nothing is fitted or chosen from here on. `validation` is clips and their scores."""
        dataset = self.job.dataset
        test = np.zeros((0, len(dataset.classes)))
        if self.fold.test:
            test = head.classify_each(features_of(self.fold.test))
        known = references(dataset, self.fold) if self.kept else []
        signatures = np.array([loaded.stream.embedding(each) for each in features_of(known)], np.float32)
        if loaded.stream.mirror_use != "none":
            details = dataclasses.replace(details, mirrored=self.mirror)
        return Fit(loaded, head, Outcome(*validation, test, np.array(known, int), signatures, details))


def references(dataset: Dataset, fold: Fold, most: int = REFERENCES_A_CLASS) -> list[int]:
    """A bounded number of clips of each class, spread over the training side."""
    clips, chosen = np.array(sorted(fold.train + fold.validation)), []
    for label in range(len(dataset.classes)):
        own = clips[dataset.labels[clips] == label]
        chosen += own[:: max(1, math.ceil(len(own) / most))].tolist()
    return chosen
