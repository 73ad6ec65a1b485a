"""Fine-tune an I3D stream."""

import functools

import numpy as np
import tensorflow as tf

from harrec.core.tensorfile import Arrays
from harrec.data.splitting import validation_splits
from harrec.heads.linear import LinearHead
from harrec.networks import i3d, widths
from harrec.networks.unit import Network
from harrec.streams.loaded import LoadedStream
from harrec.training.batches import Example
from harrec.training.loop import fine_tune
from harrec.training.optimization import ClassLayer
from harrec.training.task import Fit, Task

DROPOUT = 0.5  # DeepMind's, at the full width.
LAST = "Mixed_5c"


def fit_end_to_end(task: Task) -> Fit:
    job, width = task.job, task.job.settings.width
    ((kept, held),) = validation_splits(job.dataset, task.fold, job.settings.seed)

    def forward(network: Network, clips: tf.Tensor, training: bool) -> tf.Tensor:
        return i3d.average(network(clips, training=training)[LAST])

    def validate(loaded: LoadedStream, layer: Arrays) -> tuple[np.ndarray, np.ndarray]:
        scores = [LinearHead(layer).classify(features) for features in job.features_under(loaded, held.tolist())]
        return np.array(scores), job.dataset.labels[held]

    layer = ClassLayer(forward, widths.i3d_outputs(LAST, width), len(job.dataset.classes), DROPOUT * width)
    best = fine_tune(task, [Example(clip) for clip in kept], layer, validate)
    held_out = held, validate(best.loaded, best.layer)[0]
    features_of = functools.partial(job.features_under, best.loaded)
    return task.finish(best.loaded, LinearHead(best.layer), held_out, features_of, best.details)
