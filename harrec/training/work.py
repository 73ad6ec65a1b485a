"""What training keeps on disk, so that a stopped run carries on: each fold's outcome, checkpoint and logs."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tensorflow as tf

from harrec.core import tensorfile
from harrec.core.files import digest
from harrec.core.outputs import Outputs
from harrec.core.tensorfile import Arrays
from harrec.data.clips import Fold
from harrec.scoring.outcome import Details, Outcome

OUTCOME, CHECKPOINT, LOGS = "outcome.safetensors", "checkpoint.safetensors", "logs"


@dataclass(frozen=True)
class FoldFolder:
    path: Path
    outputs: Outputs

    @property
    def is_finished(self) -> bool:
        return (self.path / OUTCOME).exists()

    def finish(self, outcome: Outcome) -> None:
        arrays = {name: array for name, array in vars(outcome).items() if name != "details"}
        with self.outputs.file(self.path / OUTCOME) as draft:
            tensorfile.write(draft, arrays, outcome.details.to_json())
        self.outputs.remove(self.path / CHECKPOINT)

    def read_outcome(self) -> Outcome:
        arrays, details = tensorfile.read(self.path / OUTCOME)
        return Outcome(**arrays, details=Details.from_json(details))

    def write_checkpoint(self, arrays: Arrays, progress: Any) -> None:
        with self.outputs.file(self.path / CHECKPOINT) as draft:
            tensorfile.write(draft, arrays, dataclasses.asdict(progress))

    def read_checkpoint(self) -> tuple[Arrays, dict[str, Any]] | None:
        return tensorfile.read(self.path / CHECKPOINT) if (self.path / CHECKPOINT).exists() else None

    def log(self, epoch: int, figures: Mapping[str, float]) -> None:
        """Writes for TensorBoard."""
        with self.outputs.folder(self.path / LOGS) as drafts:
            writer = tf.summary.create_file_writer(str(drafts))
            with writer.as_default(epoch):
                for name, value in figures.items():
                    tf.summary.scalar(name, value)
            writer.close()


@dataclass(frozen=True)
class Work:
    """The folder that holds one stream's folds."""

    path: Path
    outputs: Outputs

    def of(self, fold: Fold) -> FoldFolder:
        """A fold's name is a user's group, which may be any text."""
        readable = "".join(c if c.isascii() and c.isalnum() else "_" for c in fold.name)[:40]
        mark = digest(fold.train, fold.validation, fold.test, fold.by_frame)[:8]
        return FoldFolder(self.path / f"{readable}-{mark}", self.outputs)
