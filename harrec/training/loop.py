"""The one training loop: epochs, early stopping, logs, and a checkpoint from which it carries on exactly."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from harrec import tensorfile
from harrec.console import say, track
from harrec.errors import HarrecError
from harrec.metrics import accuracy
from harrec.run_record import RUN_FILES
from harrec.tensorfile import Arrays
from harrec.training.batches import Batches, Example
from harrec.training.distribution import from_chief, is_chief, strategy
from harrec.training.optimization import Forward, Trainer, schedule, with_momenta
from harrec.training.task import Task
from harrec.weights import tensors

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_SECONDS = 300.0
SETTLING_BATCHES = 6

# From a class layer to held-out probabilities and their labels, under the stream's present weights.
Validate = Callable[[Arrays], tuple[np.ndarray, np.ndarray]]


@dataclasses.dataclass
class Progress:
    epoch: int = 0
    batch: int = 0
    loss: float = 0.0  # Summed over this epoch so far.
    best_epoch: int = 0
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)


def fine_tune(
    task: Task, examples: Sequence[Example], forward: Forward, features: int, dropout: float, validate: Validate
) -> tuple[Arrays, dict[str, Any]]:
    """Leaves the best epoch's weights in the stream. Returns that epoch's class layer, and the record of training."""
    stream, path = task.extractor.stream, task.folder / CHECKPOINT
    settings = stream.settings
    batches = Batches(task.extractor, task.dataset, examples, features, strategy().num_replicas_in_sync, task.mirror)
    updates = math.ceil(batches.count / settings.accumulate)
    rates = schedule(settings.learning_rate, updates * settings.epochs)
    trainer = Trainer(stream, forward, (features, len(task.dataset.classes)), dropout)
    progress, best, saved = Progress(), Arrays(), time.monotonic()
    if path.exists():
        arrays, record = tensorfile.read(path)
        progress, best = Progress(**record), tensorfile.below("best", arrays)
        done = progress.epoch * updates + progress.batch // settings.accumulate
        trainer.restore(with_momenta(arrays, float(rates(done - 1))))
        say(f"Resuming {stream.name} at epoch {progress.epoch + 1}, batch {progress.batch + 1}.")
    if from_chief(progress.epoch, progress.batch).tolist() != [progress.epoch, progress.batch]:
        raise HarrecError("The hosts found different checkpoints. Put --run_dir on storage that they all share.")

    def checkpoint() -> float:
        if is_chief():
            with RUN_FILES.file(path) as draft:
                tensorfile.write(draft, trainer.state() | tensorfile.under("best", best), dataclasses.asdict(progress))
        return time.monotonic()

    while progress.epoch < min(settings.epochs, progress.best_epoch + (settings.patience or settings.epochs)):
        source = batches.epoch(progress.epoch, progress.batch)
        starts = range(progress.batch, batches.count, settings.accumulate)
        for start in track(
            starts, f"{stream.name}, split {task.fold.name}, epoch {progress.epoch + 1}", transient=True
        ):
            number = progress.epoch * updates + start // settings.accumulate
            progress.loss += trainer.update(itertools.islice(source, settings.accumulate), float(rates(number)))
            progress.batch = start + settings.accumulate
            if not math.isfinite(progress.loss):
                raise HarrecError(f"The {stream.name} stream's loss is not finite. Lower --learning_rate.")
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                saved = checkpoint()
        if trainer.from_scratch:
            trainer.settle(batches.epoch(progress.epoch, 0, SETTLING_BATCHES))
        model = {name: variable.numpy() for name, variable in trainer.model().items()}
        if _end_epoch(task, progress, progress.loss / batches.weight, validate(_use(task, model))):
            best = model
        saved = checkpoint()
    return _use(task, best), {"history": progress.history, "best_epoch": progress.best_epoch}


def _use(task: Task, model: Arrays) -> Arrays:
    """Puts the network's weights into the stream, and returns the class layer."""
    network = dict(model)
    layer = {name: network.pop(name) for name in ("kernel", "bias")}
    tensors.assign(task.extractor.stream.backbone, network, CHECKPOINT)
    return layer


def _end_epoch(task: Task, progress: Progress, loss: float, held_out: tuple[np.ndarray, np.ndarray]) -> bool:
    """Records the epoch, and returns whether its validation loss is the lowest so far."""
    scores, labels = held_out
    surprise = -np.log(np.maximum(scores[np.arange(len(labels)), labels], 1e-12)).mean()
    names = "loss", "validation_loss", "validation_top1"
    figures = dict(zip(names, from_chief(loss, surprise, accuracy(scores, labels)).tolist(), strict=True))
    is_best = all(figures["validation_loss"] < earlier["validation_loss"] for earlier in progress.history)
    progress.history.append(figures)
    progress.epoch, progress.batch, progress.loss = progress.epoch + 1, 0, 0.0
    if is_best:
        progress.best_epoch = progress.epoch
    if is_chief():
        with RUN_FILES.folder(task.folder / "logs") as drafts:
            writer = tf.summary.create_file_writer(str(drafts))
            with writer.as_default(progress.epoch):
                for name, value in figures.items():
                    tf.summary.scalar(name, value)
            writer.close()
    say(
        f"{task.extractor.stream.name}, split {task.fold.name}, epoch {progress.epoch}: loss {loss:.3f}, "
        f"validation loss {figures['validation_loss']:.3f}, validation top-1 {figures['validation_top1']:.1%}"
    )
    return is_best
