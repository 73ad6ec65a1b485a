"""Pool the folds' test scores, fuse them, and describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harrec import metrics
from harrec.datasets.clips import Dataset, Fold, Protocol
from harrec.files import write_csv
from harrec.fusion import fuse, fusion_weights
from harrec.settings import Settings
from harrec.training.task import Outcome

Outcomes = Mapping[str, Mapping[Fold, Outcome]]  # By stream.

FUSIONS = ("average", "weighted")


@dataclass(frozen=True)
class Scores:
    """One row for each time that a clip was tested."""

    dataset: Dataset
    protocol: Protocol
    streams: dict[str, np.ndarray]
    fused: dict[str, np.ndarray]  # By kind of fusion.
    weights: dict[str, float]  # Each stream's validation accuracy, averaged over the folds.

    @property
    def clips(self) -> np.ndarray:
        return np.concatenate([fold.test for fold in self.protocol.folds])

    @property
    def folds(self) -> list[Fold]:
        return [fold for fold in self.protocol.folds for _ in fold.test]

    def hits(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(1) == self.dataset.labels[self.clips]

    def summarize(self, scores: np.ndarray) -> dict[str, Any]:
        clips, parts = self.clips, np.array([fold.part for fold in self.folds])
        return metrics.summarize(scores, self.dataset.labels[clips], self.dataset.groups[clips], parts)


def validation_accuracies(dataset: Dataset, outcomes: Outcomes, fold: Fold) -> list[float]:
    """Equation 2's weights."""
    fits = (each[fold] for each in outcomes.values())
    return [metrics.accuracy(fit.validation_scores, dataset.labels[fit.validation]) for fit in fits]


def pool(dataset: Dataset, protocol: Protocol, outcomes: Outcomes, settings: Settings) -> Scores:
    """Each fold is fused with weights from its own training side."""
    accuracies = [validation_accuracies(dataset, outcomes, fold) for fold in protocol.folds]
    tests = [[each[fold].test_scores for each in outcomes.values()] for fold in protocol.folds]
    fused = {
        fusion: np.vstack(
            [
                fuse(test, fusion_weights(w, fusion), settings.fusion_scores)
                for test, w in zip(tests, accuracies, strict=True)
            ]
        )
        for fusion in FUSIONS
    }
    streams = {name: np.vstack([test[i] for test in tests]) for i, name in enumerate(outcomes)}
    return Scores(dataset, protocol, streams, fused, dict(zip(outcomes, np.mean(accuracies, 0).tolist(), strict=True)))


def describe(scores: Scores, fusion: str) -> dict[str, Any]:
    """The body of metrics.json. Its top level is the chosen fusion's."""
    dataset, protocol = scores.dataset, scores.protocol
    fused = {name: scores.summarize(each) for name, each in scores.fused.items()}
    too_few = metrics.few_groups_caveat(dataset.groups[scores.clips])
    return {
        "dataset": dataset.name,
        "protocol": protocol.name,
        "protocol_description": protocol.description,
        "caveats": [*protocol.caveats, too_few] if too_few else list(protocol.caveats),
        "clips": len(set(scores.clips.tolist())),
        "groups": len(set(dataset.groups[scores.clips].tolist())),
        "classes": list(dataset.classes),
        **fused[fusion],
        "streams": {name: {"weight": scores.weights[name]} | scores.summarize(s) for name, s in scores.streams.items()},
        "fusion": fused,
        "skipped": [{"clip": name, "reason": reason} for name, reason in dataset.skipped],
        "credit": dataset.credit,
    }


def describe_mirroring(outcomes: Outcomes, final: Fold, flip: bool | None) -> str | None:
    """What was decided about learning from mirrored clips, or None if no stream could."""
    decided = {
        fold: fit.details["mirrored"]
        for each in outcomes.values()
        for fold, fit in each.items()
        if "mirrored" in fit.details
    }
    if final not in decided:
        return None
    if flip is not None:
        return f"Mirrored clips were {'' if flip else 'not '}learnt from, as --{'' if flip else 'no'}flip asks."
    if decided[final]:
        words = "Mirrored clips were learnt from too: on the training side, left and right do not tell classes apart."
    else:
        words = "Mirrored clips were not learnt from: on the training side, left and right tell classes apart."
    if others := sum(each != decided[final] for each in decided.values()):
        words += f" That holds for the saved recogniser; {others} of the splits decided otherwise."
    return words


def write_predictions(
    path: Path, scores: Scores, fusion: str, extra: Mapping[str, Sequence[object]] | None = None
) -> None:
    """Every test clip with the fused answer and each stream's. A leaking split says so in every row."""
    dataset, columns = scores.dataset, dict(extra or {})
    clips = [dataset.clips[i] for i in scores.clips]
    table: dict[str, Sequence[object]] = {
        "clip": [clip.name for clip in clips],
        "group": [clip.group for clip in clips],
        "split": [fold.name for fold in scores.folds],
        "label": [clip.label for clip in clips],
    }
    for prefix, each in {"": scores.fused[fusion], **{f"{n}_": s for n, s in scores.streams.items()}}.items():
        table[f"{prefix}predicted"] = [dataset.classes[i] for i in each.argmax(1)]
        table[f"{prefix}probability"] = each.max(1).astype(float).round(6).tolist()
    if scores.protocol.folds[0].by_frame:
        columns["caveat"] = [scores.protocol.caveats[0]] * len(clips)
    table |= columns
    write_csv(path, list(table), zip(*table.values(), strict=True))


def pool_classifiers(outcomes: Sequence[Outcome], section: str) -> dict[str, dict[str, Any]]:
    """Paper 2's measures over all folds, for each entry of the ResNet stream's "classifiers" or "ablation"."""
    pooled = {}
    for name in outcomes[0].details[section]:
        entries = [outcome.details[section][name] for outcome in outcomes]
        row: dict[str, Any] = {"test_seconds": sum(entry["seconds"] for entry in entries)}
        for unit in ("frames", "clips"):
            confusion = np.sum([entry[unit] for entry in entries], 0)
            figures = metrics.describe_confusion(confusion)
            row[unit] = {
                "accuracy": float(confusion.trace() / confusion.sum()),
                "recall": figures["balanced_accuracy"],
                "precision": figures["mean_precision"],
                "fnr": 1 - figures["balanced_accuracy"],
                "confusion": figures["confusion"],
            }
        if "features" in entries[0]:
            row["features"] = round(np.mean([entry["features"] for entry in entries]))
        pooled[name] = row
    return pooled
