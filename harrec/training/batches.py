"""The batches of one epoch. They depend only on the seed, the epoch and the position in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from sklearn.utils.class_weight import compute_sample_weight

from harrec.datasets.clips import Dataset
from harrec.inputs.augmentation import random_crop
from harrec.inputs.pipeline import pipeline
from harrec.networks.unit import LEAST_IMAGES
from harrec.parallel import ordered_map
from harrec.streams.extraction import Extractor


@dataclass(frozen=True)
class Example:
    clip: int
    step: int | None = None  # One frame of the clip, or None for a window at a random place.


class Batches:
    def __init__(
        self,
        extractor: Extractor,
        dataset: Dataset,
        examples: Sequence[Example],
        features: int,
        devices: int,
        mirror: bool,
    ) -> None:
        settings = extractor.stream.settings
        self._extractor, self._dataset, self._examples, self._features = extractor, dataset, examples, features
        self._mirror = mirror
        self._labels = dataset.labels[[example.clip for example in examples]]
        self._weights = compute_sample_weight("balanced" if settings.class_weighting else None, self._labels)
        self._size = min(settings.batch_size, len(examples))
        least = 1 if examples[0].step is None else LEAST_IMAGES
        self._padded = devices * max(-(-self._size // devices), least)
        self.count = -(-len(examples) // self._size)
        self.weight = len(examples) / (self._size * settings.accumulate)  # Of all examples in an epoch.

    def epoch(self, epoch: int, start: int = 0, stop: int | None = None) -> Iterator[dict[str, tf.Tensor]]:
        """Yields batches `start` to `stop`. A short one is filled up with its own examples, at weight zero."""
        stream = self._extractor.stream
        settings = stream.settings
        order = np.random.default_rng([settings.seed, epoch]).permutation(len(self._examples))
        slots: list[tuple[int, float]] = []
        for number in range(start, min(stop or self.count, self.count)):
            chosen = order[number * self._size : (number + 1) * self._size]
            weights = np.pad(self._weights[chosen], (0, self._padded - len(chosen))) / (
                self._size * settings.accumulate
            )
            slots += zip(np.resize(chosen, self._padded), weights, strict=True)

        def load(slot: tuple[int, float]) -> tuple[np.ndarray, np.ndarray, int, float]:
            index, weight = slot
            random = np.random.default_rng([settings.seed, epoch, index])
            example = self._examples[index]
            clip = self._dataset.clips[example.clip]
            if example.step is None:
                first = int(random.integers(max(self._extractor.steps(clip) - stream.chunk, 0) + 1))
                span = first, first + stream.chunk
            else:
                span = example.step, example.step + 1
            steps = np.concatenate(list(self._extractor.prepared(clip, *span)))
            return steps, random.random(3 + self._features, np.float32), self._labels[index], weight

        def view(steps: tf.Tensor, draws: tf.Tensor, label: tf.Tensor, weight: tf.Tensor) -> dict[str, tf.Tensor]:
            cut = random_crop(steps, settings, draws[:2])
            seen = tf.cond((draws[2] < 0.5) & self._mirror, lambda: stream.mirror(cut), lambda: cut)
            return {"inputs": stream.graph.normalize(seen), "draws": draws[3:], "label": label, "weight": weight}

        spec = stream.graph.prepared_spec, tf.TensorSpec([None]), tf.TensorSpec([], tf.int32), tf.TensorSpec([])
        return pipeline(ordered_map(load, slots), spec, lambda data: data.map(view, 2).batch(self._padded))
