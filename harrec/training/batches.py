"""The batches of one epoch. They depend only on the seed, the epoch and the position in it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from sklearn.utils.class_weight import compute_sample_weight

from harrec.core.parallel import ordered_map
from harrec.extraction.clips import prepared_steps
from harrec.extraction.pipeline import pipeline
from harrec.networks.unit import LEAST_IMAGES
from harrec.streams.loaded import PREPARED
from harrec.training.augmentation import random_crop
from harrec.training.task import Job

Batch = dict[str, tf.Tensor]  # "inputs", "label", "weight", and "draws" in 0..1 for the dropout.


@dataclass(frozen=True)
class Example:
    clip: int
    step: int | None = None  # One frame of the clip, or None for a window at a random place.


class Batches:
    def __init__(self, job: Job, examples: Sequence[Example], features: int, devices: int, mirror: bool) -> None:
        """`features` is how many draws the dropout needs for an example."""
        settings = job.settings
        self._job, self._examples, self._features, self._mirror = job, examples, features, mirror
        self._labels = job.dataset.labels[[example.clip for example in examples]]
        self._size = min(settings.batch_size, len(examples))
        weights = compute_sample_weight("balanced" if settings.class_weighting else None, self._labels)
        self._weights = weights / (self._size * settings.accumulate)
        least = 1 if examples[0].step is None else LEAST_IMAGES
        self._padded = devices * max(math.ceil(self._size / devices), least)
        self.count = math.ceil(len(examples) / self._size)
        self.weight = len(examples) / (self._size * settings.accumulate)  # Of all examples in an epoch.

    def epoch(self, epoch: int, start: int = 0, stop: int | None = None) -> Iterator[Batch]:
        """Yields batches `start` to `stop`. A short one is filled up with its own examples, at weight zero."""
        order = np.random.default_rng([self._job.settings.seed, epoch]).permutation(len(self._examples))
        slots: list[tuple[int, float]] = []
        for number in range(start, min(stop or self.count, self.count)):
            chosen = order[number * self._size : (number + 1) * self._size]
            weights = np.pad(self._weights[chosen], (0, self._padded - len(chosen)))
            slots += zip(np.resize(chosen, self._padded), weights, strict=True)
        loaded = ordered_map(lambda slot: self._load(epoch, *slot), slots)
        spec = PREPARED, tf.TensorSpec([None]), tf.TensorSpec([], tf.int32), tf.TensorSpec([])
        return pipeline(loaded, spec, lambda data: data.map(self._view, 2).batch(self._padded))

    def _load(self, epoch: int, index: int, weight: float) -> tuple[np.ndarray, np.ndarray, int, float]:
        job, example = self._job, self._examples[index]
        random = np.random.default_rng([job.settings.seed, epoch, index])
        if example.step is None:
            count, length = job.features[example.clip].steps, job.stream.sampling.chunk
            first = int(random.integers(max(count - length, 0) + 1))
            steps = range(first, min(first + length, count))
        else:
            steps = range(example.step, example.step + 1)
        prepared = prepared_steps(job.dataset.clips[example.clip], job.extractor, job.cache, steps)
        return prepared, random.random(3 + self._features, np.float32), self._labels[index], weight

    def _view(self, steps: tf.Tensor, draws: tf.Tensor, label: tf.Tensor, weight: tf.Tensor) -> Batch:
        """Two draws place the crop, and the third decides on the mirror. Equation 1 runs here, in graph mode."""
        stream = self._job.stream
        cut = random_crop(steps, stream.view.crop, stream.source.framing.keeps_aspect, draws[:2])
        seen = tf.cond((draws[2] < 0.5) & self._mirror, lambda: stream.source.mirror(cut), lambda: cut)
        inputs = stream.show(stream.looped(seen))
        length = stream.sampling.chunk if self._examples[0].step is None else 1
        inputs = tf.ensure_shape(inputs, [length, *stream.view.shape])
        return {"inputs": inputs, "draws": draws[3:], "label": label, "weight": weight}
