"""A fold's frames as the ResNet stream's samples: how they are divided, fitted on and scored."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import special
from sklearn.metrics import confusion_matrix

from harrec.datasets.splitting import validation_splits
from harrec.features.classifiers import PRESETS
from harrec.features.projection import fit_projection
from harrec.networks.unit import Network
from harrec.parallel import ordered_map
from harrec.streams.resnet import frame_scores, skipped_frames
from harrec.tensorfile import Arrays
from harrec.training.batches import Example
from harrec.training.loop import fine_tune
from harrec.training.task import Task

TEST_SHARE, VALIDATION_SHARE = 0.3, 0.15
INNER_FOLDS = 5
MANY_FRAMES = 3000  # From here on one holdout is validation enough.
BLOCK = 1024

Split = tuple[np.ndarray, np.ndarray]  # Positions of frames to fit on, and to score.


class Frames:
    """A fold's frames, in the order of their clips."""

    def __init__(self, task: Task) -> None:
        self.task, self.stream, self.settings = task, task.extractor.stream, task.extractor.stream.settings
        self.used = sorted({*task.fold.train, *task.fold.validation, *task.fold.test})
        self.clips = [task.dataset.clips[i] for i in self.used]
        if self.settings.tunes("resnet"):
            counts = [task.extractor.steps(clip) for clip in self.clips]
        else:
            counts = [views.shape[1] for views in task.extractor.features(self.clips)]
        self.clip = np.repeat(self.used, counts)
        self.step = np.concatenate([np.arange(count) for count in counts])
        self.count = np.repeat(counts, counts)
        self.labels, self.groups = task.dataset.labels[self.clip], task.dataset.groups[self.clip]
        self.gap_width, self.fc_width = self.stream.backbone.fc.kernel.shape

    def divide(self) -> tuple[np.ndarray, np.ndarray, list[Split]]:
        """Returns the training frames, the test frames, and the validation splits within the training side."""
        fold, seed = self.task.fold, self.settings.seed
        if not fold.by_frame:
            train, test = self._frames_of(fold.train), self._frames_of(fold.test)
            few = len(train) < MANY_FRAMES and not self.settings.tunes("resnet")
            splits = validation_splits(self.task.dataset, fold, seed, INNER_FOLDS * few)
            return train, test, [(self._frames_of(kept), self._frames_of(held)) for kept, held in splits]
        order = np.random.default_rng(seed).permutation(len(self.clip))
        # Each clip's first draw goes to the test side, so that every clip has a score.
        firsts = np.unique(self.clip[order], return_index=True)[1]
        order = np.concatenate([order[firsts], np.delete(order, firsts)])
        test, train = np.split(order, [max(round(TEST_SHARE * len(order)), len(firsts))])
        held, kept = np.split(train, [int(np.ceil(VALIDATION_SHARE * len(train)))])
        return np.sort(train), np.sort(test), [(np.sort(kept), np.sort(held))]

    def transfer(self, kept: np.ndarray, held: np.ndarray) -> dict[str, Any]:
        """The paper's transfer learning, read as a new class layer after FC1000."""

        def forward(network: Network, frames: tf.Tensor, training: bool) -> tf.Tensor:
            return network(frames[:, 0], training=training)["fc"]

        def validate(layer: Arrays) -> tuple[np.ndarray, np.ndarray]:
            clips = np.unique(self.clip[held])
            rows = np.hstack(list(self.task.extractor.compute([self.task.dataset.clips[i] for i in clips])))[0]
            features = rows[np.isin(self._frames_of(clips), held), self.gap_width :]
            return special.softmax(features @ layer["kernel"] + layer["bias"], 1), self.labels[held]

        examples = [Example(self.clip[frame], int(self.step[frame])) for frame in kept]
        return fine_tune(self.task, examples, forward, self.fc_width, 0.0, validate)[1]

    def extract(self, tuned: bool) -> None:
        extractor = self.task.extractor
        views = extractor.compute(self.clips, title="Extracting features") if tuned else extractor.features(self.clips)
        self.features = np.vstack([each[0] for each in views])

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

    def fit(self, frames: np.ndarray, names: list[str], variant: str = "") -> tuple[dict[str, Arrays], dict[str, int]]:
        """Returns each named classifier's arrays, and the numbers of fused and selected features."""
        variant = variant or ("cca" if self.settings.selection == "none" else "cca_selected")
        features, labels = self.features[frames], self.labels[frames]
        groups, clips = self.groups[frames], len(set(self.clip[frames]))
        shared, widths = fit_projection(variant, features, labels, groups, clips, self.gap_width, self.settings)
        shared["seen"] = np.eye(len(self.task.dataset.classes), dtype=np.float32)[np.unique(labels)]
        selected = (features - shared["mean"]) @ shared["projection"]
        shared["centres"] = shared["seen"].T @ np.stack(
            [selected[labels == label].mean(0) for label in np.unique(labels)]
        )
        fitted = ordered_map(lambda name: shared | PRESETS[name].fit(selected, labels), names)
        return dict(zip(names, fitted, strict=True)), widths

    def score(self, name: str, fitted: Arrays, frames: np.ndarray) -> np.ndarray:
        tensors = {key: tf.constant(array) for key, array in fitted.items()}
        blocks = np.array_split(frames, -(-len(frames) // BLOCK))
        return np.vstack([frame_scores(name, tensors, tf.constant(self.features[block])) for block in blocks])

    def by_clip(self, scores: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """The mean of the frames' scores for each of their clips, in the clips' order."""
        _, position, counts = np.unique(self.clip[frames], return_inverse=True, return_counts=True)
        sums = np.zeros((len(counts), scores.shape[1]))
        np.add.at(sums, position, scores)
        return sums / counts[:, None]

    def test(self, name: str, fitted: Arrays, frames: np.ndarray) -> dict[str, Any]:
        start = time.perf_counter()
        scores = self.score(name, fitted, frames)
        seconds, classes = time.perf_counter() - start, np.arange(scores.shape[1])
        pairs = {
            "frames": (self.labels[frames], scores),
            "clips": (self.task.dataset.labels[np.unique(self.clip[frames])], self.by_clip(scores, frames)),
        }
        confusions = {
            k: confusion_matrix(true, each.argmax(1), labels=classes).tolist() for k, (true, each) in pairs.items()
        }
        return confusions | {"seconds": seconds}

    def ablate(self, variant: str, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        models, widths = self.fit(train, ["fine_knn"], variant)
        return self.test("fine_knn", models["fine_knn"], test) | {"features": widths["selected_features"]}

    def _frames_of(self, clips: Sequence[int] | np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.clip, clips))
