"""A fold's frames as the ResNet stream's samples: how they are divided, fitted on and scored."""

import dataclasses
import math
import time
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import special
from sklearn.metrics import confusion_matrix

from harrec.core.parallel import ordered_map
from harrec.core.tensorfile import Arrays
from harrec.data.splitting import validation_splits
from harrec.heads.classifiers import PRESETS
from harrec.heads.projection import Widths, fit_projection
from harrec.heads.voting import frame_scores, skipped_frames
from harrec.networks.unit import Network
from harrec.networks.widths import RESNET_FC, RESNET_GAP, scaled
from harrec.scoring.outcome import ClassifierTest
from harrec.streams.loaded import LoadedStream
from harrec.training.batches import Example
from harrec.training.loop import Tuned, fine_tune
from harrec.training.optimization import ClassLayer
from harrec.training.task import Task

TEST_SHARE, VALIDATION_SHARE = 0.3, 0.15
INNER_FOLDS = 5
MANY_FRAMES = 3000  # From here on one holdout is validation enough.
BLOCK = 1024

Split = tuple[np.ndarray, np.ndarray]  # Positions of frames to fit on, and to score.


class Frames:
    """A fold's frames, in the order of their clips."""

    def __init__(self, task: Task) -> None:
        self.task, self.job, self.settings = task, task.job, task.job.settings
        self.used = sorted({*task.fold.train, *task.fold.validation, *task.fold.test})
        counts = [self.job.features[clip].steps for clip in self.used]
        self.clip = np.repeat(self.used, counts)
        self.step = np.concatenate([np.arange(count) for count in counts])
        self.count = np.repeat(counts, counts)
        self.labels, self.groups = self.job.dataset.labels[self.clip], self.job.dataset.groups[self.clip]
        self.gap_width = scaled(RESNET_GAP, self.settings.width)

    def divide(self) -> tuple[np.ndarray, np.ndarray, list[Split]]:
        """Returns the training frames, the test frames, and the validation splits within the training side."""
        fold, seed = self.task.fold, self.settings.seed
        if not fold.by_frame:
            train, test = self._frames_of(fold.train), self._frames_of(fold.test)
            few = len(train) < MANY_FRAMES and not self.job.stream.tuned
            splits = validation_splits(self.job.dataset, fold, seed, INNER_FOLDS if few else 0)
            return train, test, [(self._frames_of(kept), self._frames_of(held)) for kept, held in splits]
        order = np.random.default_rng(seed).permutation(len(self.clip))
        # Each clip's first draw goes to the test side, so that every clip has a score.
        firsts = np.unique(self.clip[order], return_index=True)[1]
        order = np.concatenate([order[firsts], np.delete(order, firsts)])
        test, train = np.split(order, [max(round(TEST_SHARE * len(order)), len(firsts))])
        held, kept = np.split(train, [int(np.ceil(VALIDATION_SHARE * len(train)))])
        return np.sort(train), np.sort(test), [(np.sort(kept), np.sort(held))]

    def transfer(self, kept: np.ndarray, held: np.ndarray) -> Tuned:
        """The paper's transfer learning, read as a new class layer after FC1000."""

        def forward(network: Network, frames: tf.Tensor, training: bool) -> tf.Tensor:
            return network(frames[:, 0], training=training)["fc"]

        def validate(loaded: LoadedStream, layer: Arrays) -> tuple[np.ndarray, np.ndarray]:
            clips = np.unique(self.clip[held])
            rows = np.vstack(self.job.features_under(loaded, clips.tolist()))
            features = rows[np.isin(self._frames_of(clips), held), self.gap_width :]
            return special.softmax(features @ layer["kernel"] + layer["bias"], 1), self.labels[held]

        examples = [Example(self.clip[frame], int(self.step[frame])) for frame in kept]
        layer = ClassLayer(forward, scaled(RESNET_FC, self.settings.width), len(self.job.dataset.classes), dropout=0.0)
        return fine_tune(self.task, examples, layer, validate)

    def extract(self, loaded: LoadedStream) -> None:
        """Sets `features`, one row a frame."""
        if loaded.stream.tuned:
            self.features = np.vstack(self.job.features_under(loaded, self.used))
        else:
            self.features = np.vstack([self.job.features[clip].views[0] for clip in self.used])

    def within(self, span: str, frames: np.ndarray) -> np.ndarray:
        skipped = skipped_frames(span, self.count[frames])
        return frames[(skipped <= self.step[frames]) & (self.step[frames] < self.count[frames] - skipped)]

    def validate(self, splits: list[Split], span: str, names: list[str]) -> dict[str, np.ndarray]:
        """Each classifier's scores for the held-out clips, in the clips' order."""
        held = [self.within(span, frames) for _, frames in splits]
        scores: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for (kept, _), frames in zip(splits, held, strict=True):
            for name, fitted in self.fit(self.within(span, kept), names)[0].items():
                scores[name].append(self.score(name, fitted, frames))
        return {name: self.by_clip(np.vstack(parts), np.concatenate(held)) for name, parts in scores.items()}

    def fit(self, frames: np.ndarray, names: list[str], variant: str | None = None) -> tuple[dict[str, Arrays], Widths]:
        """Returns each named classifier's arrays, and the numbers of fused and selected features."""
        variant = variant or ("cca" if self.settings.selection == "none" else "cca_selected")
        features, labels = self.features[frames], self.labels[frames]
        groups, clips = self.groups[frames], len(set(self.clip[frames]))
        shared, widths = fit_projection(variant, features, labels, groups, clips, self.gap_width, self.settings)
        shared["seen"] = np.eye(len(self.job.dataset.classes), dtype=np.float32)[np.unique(labels)]
        selected = (features - shared["mean"]) @ shared["projection"]
        shared["centres"] = shared["seen"].T @ np.stack(
            [selected[labels == label].mean(0) for label in np.unique(labels)]
        )
        fitted = ordered_map(lambda name: shared | PRESETS[name].fit(selected, labels), names)
        return dict(zip(names, fitted, strict=True)), widths

    def score(self, name: str, fitted: Arrays, frames: np.ndarray) -> np.ndarray:
        tensors = {key: tf.constant(array) for key, array in fitted.items()}
        blocks = np.array_split(frames, math.ceil(len(frames) / BLOCK))
        return np.vstack([frame_scores(name, tensors, tf.constant(self.features[block])) for block in blocks])

    def by_clip(self, scores: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The mean of the frames' scores for each of their clips, in the clips' order."""
        _, position, counts = np.unique(self.clip[frames], return_inverse=True, return_counts=True)
        sums = np.zeros((len(counts), scores.shape[1]))
        np.add.at(sums, position, scores)
        return sums / counts[:, None]

    def test(self, name: str, fitted: Arrays, frames: np.ndarray) -> ClassifierTest:
        start = time.perf_counter()
        scores = self.score(name, fitted, frames)
        seconds, classes = time.perf_counter() - start, np.arange(scores.shape[1])
        clip_labels = self.job.dataset.labels[np.unique(self.clip[frames])]
        by_frame = confusion_matrix(self.labels[frames], scores.argmax(1), labels=classes)
        by_clip = confusion_matrix(clip_labels, self.by_clip(scores, frames).argmax(1), labels=classes)
        return ClassifierTest(by_frame.tolist(), by_clip.tolist(), seconds)

    def ablate(self, variant: str, train: np.ndarray, test: np.ndarray) -> ClassifierTest:
        models, widths = self.fit(train, ["fine_knn"], variant)
        return dataclasses.replace(self.test("fine_knn", models["fine_knn"], test), features=widths.selected)

    def _frames_of(self, clips: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.clip, clips))
