"""Fine-tune an I3D stream."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from harrec.datasets.splitting import validation_splits
from harrec.networks import i3d
from harrec.networks.unit import Network
from harrec.streams.base import Head
from harrec.tensorfile import Arrays
from harrec.training.batches import Example
from harrec.training.loop import fine_tune
from harrec.training.task import Outcome, Task

DROPOUT = 0.5  # DeepMind's, at the full width.
LAST = "Mixed_5c"


def fit_end_to_end(task: Task) -> Outcome:
    stream, dataset = task.extractor.stream, task.dataset
    ((kept, held),) = validation_splits(dataset, task.fold, stream.settings.seed)

    def rows(clips: Sequence[int]) -> Iterator[np.ndarray]:
        return (views[0] for views in task.extractor.compute([dataset.clips[i] for i in clips]))

    def forward(network: Network, clips: tf.Tensor, training: bool) -> tf.Tensor:
        return i3d.average(network(clips, training=training)[LAST])

    def validate(layer: Arrays) -> tuple[np.ndarray, np.ndarray]:
        stream.set_head(Head(layer))
        return np.array([stream.classify(features) for features in rows(held.tolist())]), dataset.labels[held]

    examples, dropout = [Example(clip) for clip in kept], DROPOUT * stream.settings.width
    layer, record = fine_tune(task, examples, forward, stream.backbone.widths[LAST], dropout, validate)
    return task.outcome(held, validate(layer)[0], rows, **record)
