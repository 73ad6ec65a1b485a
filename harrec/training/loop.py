"""The one training loop: epochs, early stopping, logs, and a checkpoint from which it carries on exactly."""

import dataclasses
import itertools
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from harrec.core import tensorfile
from harrec.core.errors import HarrecError
from harrec.core.progress import say, track
from harrec.core.tensorfile import Arrays
from harrec.scoring.metrics import accuracy
from harrec.scoring.outcome import Details, Epoch
from harrec.streams.loaded import LoadedStream
from harrec.training.batches import Batches, Example
from harrec.training.distribution import from_chief, is_chief, strategy
from harrec.training.optimization import ClassLayer, Trainer, schedule
from harrec.training.task import Job, Task

CHECKPOINT_SECONDS = 300.0
SETTLING_BATCHES = 6
# From the stream as it is so far, and its class layer, to held-out probabilities and their labels.
Validate = Callable[[LoadedStream, Arrays], tuple[np.ndarray, np.ndarray]]


@dataclasses.dataclass
class Progress:
    epoch: int = 0
    batch: int = 0
    loss: float = 0.0  # Summed over this epoch so far.
    best_epoch: int = 0
    history: list[Epoch] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Tuned:
    """A stream and its class layer after the best epoch."""

    loaded: LoadedStream
    layer: Arrays
    details: Details


def fine_tune(task: Task, examples: Sequence[Example], layer: ClassLayer, validate: Validate) -> Tuned:
    job, settings, name = task.job, task.job.settings, task.job.stream.name
    batches = Batches(job, examples, layer.features, strategy().num_replicas_in_sync, task.mirror)
    updates = math.ceil(batches.count / settings.accumulate)
    rates = schedule(settings.learning_rate, updates * settings.epochs)
    trainer = Trainer(job.extractor.loaded, layer, settings.finetune)
    (progress, best), saved = _resume(task, trainer), time.monotonic()

    def checkpoint() -> float:
        if is_chief():
            task.folder.write_checkpoint(trainer.state() | tensorfile.under("best", best), progress)
        return time.monotonic()

    while progress.epoch < min(settings.epochs, progress.best_epoch + (settings.patience or settings.epochs)):
        source = batches.epoch(progress.epoch, progress.batch)
        starts = range(progress.batch, batches.count, settings.accumulate)
        for start in track(starts, f"{name}, split {task.fold.name}, epoch {progress.epoch + 1}", transient=True):
            number = progress.epoch * updates + start // settings.accumulate
            progress.loss += trainer.update(itertools.islice(source, settings.accumulate), float(rates(number)))
            progress.batch = start + settings.accumulate
            if not math.isfinite(progress.loss):
                raise HarrecError(f"The {name} stream's loss is not finite. Lower --learning_rate.")
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                saved = checkpoint()
        if trainer.from_scratch:
            trainer.settle(batches.epoch(progress.epoch, 0, SETTLING_BATCHES))
        model = {name: variable.numpy() for name, variable in trainer.model().items()}
        if _end_epoch(task, progress, progress.loss / batches.weight, validate(*_apart(job, model))):
            best = model
        saved = checkpoint()
    return Tuned(*_apart(job, best), Details(history=progress.history, best_epoch=progress.best_epoch))


def _resume(task: Task, trainer: Trainer) -> tuple[Progress, Arrays]:
    """Restores the trainer from the fold's checkpoint, if there is one. Returns how far it is, and the best model."""
    progress, best = Progress(), Arrays()
    if found := task.folder.read_checkpoint():
        arrays, record = found
        history = [Epoch(**epoch) for epoch in record.pop("history")]
        progress = Progress(**record, history=history)
        best = tensorfile.below("best", arrays)
        trainer.restore(arrays)
        say(f"Resuming {task.job.stream.name} at epoch {progress.epoch + 1}, batch {progress.batch + 1}.")
    if from_chief(progress.epoch, progress.batch).tolist() != [progress.epoch, progress.batch]:
        raise HarrecError("The hosts found different checkpoints. Put --run_dir on storage that they all share.")
    return progress, best


def _apart(job: Job, model: Arrays) -> tuple[LoadedStream, Arrays]:
    """The stream with a model's network, and the model's class layer."""
    network = dict(model)
    layer = {name: network.pop(name) for name in ("kernel", "bias")}
    return job.tuned(network), layer


def _end_epoch(task: Task, progress: Progress, loss: float, held_out: tuple[np.ndarray, np.ndarray]) -> bool:
    """Records the epoch, and returns whether its validation loss is the lowest so far."""
    scores, labels = held_out
    surprise = -np.log(np.maximum(scores[np.arange(len(labels)), labels], 1e-12)).mean()
    epoch = Epoch(*from_chief(loss, surprise, accuracy(scores, labels)).tolist())
    is_best = all(epoch.validation_loss < earlier.validation_loss for earlier in progress.history)
    progress.history.append(epoch)
    progress.epoch, progress.batch, progress.loss = progress.epoch + 1, 0, 0.0
    if is_best:
        progress.best_epoch = progress.epoch
    if is_chief():
        task.folder.log(progress.epoch, vars(epoch))
    say(
        f"{task.job.stream.name}, split {task.fold.name}, epoch {progress.epoch}: loss {loss:.3f}, "
        f"validation loss {epoch.validation_loss:.3f}, validation top-1 {epoch.validation_top1:.1%}"
    )
    return is_best
