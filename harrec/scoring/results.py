"""Pool the folds' test scores, fuse them, and describe them."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data.clips import Dataset, Fold, Protocol
from harrec.heads.fusion import fitted_weights, fuse, fusion_weights
from harrec.scoring import metrics
from harrec.scoring.metrics import Confusion, Figures
from harrec.scoring.outcome import ClassifierTest, Outcome

Outcomes = Mapping[str, Mapping[Fold, Outcome]]  # By stream.

FUSIONS = ("average", "weighted")  # Paper 1's.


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

    def summarize(self, scores: np.ndarray) -> Figures:
        clips, parts = self.clips, np.array([fold.part for fold in self.folds])
        return metrics.summarize(scores, self.dataset.labels[clips], self.dataset.groups[clips], parts)


def validation_accuracies(dataset: Dataset, outcomes: Outcomes, fold: Fold) -> list[float]:
    """Equation 2's weights."""
    fits = (each[fold] for each in outcomes.values())
    return [metrics.accuracy(fit.validation_scores, dataset.labels[fit.validation]) for fit in fits]


def shared_validation(dataset: Dataset, outcomes: Outcomes, fold: Fold) -> tuple[list[np.ndarray], np.ndarray]:
    """Each stream's probabilities for the validation clips that all streams have, and those clips' labels."""
    fits = [each[fold] for each in outcomes.values()]
    shared = functools.reduce(np.intersect1d, [fit.validation for fit in fits], np.arange(len(dataset.clips)))
    places = (np.intersect1d(fit.validation, shared, return_indices=True)[1] for fit in fits)
    return [fit.validation_scores[own] for fit, own in zip(fits, places, strict=True)], dataset.labels[shared]


def weights_for(fusion: str, dataset: Dataset, outcomes: Outcomes, fold: Fold) -> np.ndarray:
    """Each stream's weight in this kind of fusion, from the fold's training side."""
    if fusion == "fitted":
        return fitted_weights(*shared_validation(dataset, outcomes, fold))
    return fusion_weights(validation_accuracies(dataset, outcomes, fold), fusion)


def pool(dataset: Dataset, protocol: Protocol, outcomes: Outcomes, settings: Settings) -> Scores:
    """Each fold is fused with weights from its own training side: as the run asks, and in paper 1's two ways."""
    accuracies = [validation_accuracies(dataset, outcomes, fold) for fold in protocol.folds]
    tests = [[each[fold].test_scores for each in outcomes.values()] for fold in protocol.folds]

    def fused_by(fusion: str) -> np.ndarray:
        weights = (weights_for(fusion, dataset, outcomes, fold) for fold in protocol.folds)
        pairs = zip(tests, weights, strict=True)
        return np.vstack([fuse(test, own, fusion, settings.fusion_scores) for test, own in pairs])

    fused = {fusion: fused_by(fusion) for fusion in dict.fromkeys([*FUSIONS, settings.fusion])}
    streams = {name: np.vstack([test[i] for test in tests]) for i, name in enumerate(outcomes)}
    return Scores(dataset, protocol, streams, fused, dict(zip(outcomes, np.mean(accuracies, 0).tolist(), strict=True)))


def describe(scores: Scores, fusion: str) -> dict[str, Any]:
    """The body of metrics.json. Its top level is the chosen fusion's."""
    dataset, protocol = scores.dataset, scores.protocol
    fused = {name: scores.summarize(each).to_json() for name, each in scores.fused.items()}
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
        "streams": {
            name: {"weight": scores.weights[name]} | scores.summarize(s).to_json() for name, s in scores.streams.items()
        },
        "fusion": fused,
        "skipped": [{"clip": name, "reason": reason} for name, reason in dataset.skipped],
        "credit": dataset.credit,
    }


def describe_mirroring(outcomes: Outcomes, final: Fold, flip: bool | None) -> str | None:
    """What was decided about learning from mirrored clips, or None if no stream could."""
    decided = {
        fold: fit.details.mirrored
        for each in outcomes.values()
        for fold, fit in each.items()
        if fit.details.mirrored is not None
    }
    if final not in decided:
        return None
    if flip:
        return "Mirrored clips were learnt from, as --flip asks."
    if flip is not None:
        return "Mirrored clips were not learnt from, as --noflip asks."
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


@dataclass(frozen=True)
class PooledTest:
    """One of paper 2's classifiers over all folds."""

    by_unit: dict[str, Confusion]  # For "frames" and for "clips".
    seconds: float
    features: int | None

    def to_json(self) -> dict[str, Any]:
        values: dict[str, Any] = {"test_seconds": self.seconds}
        for unit, confusion in self.by_unit.items():
            values[unit] = measures(confusion) | {"confusion": confusion.counts.tolist()}
        if self.features is not None:
            values["features"] = self.features
        return values


def measures(confusion: Confusion) -> dict[str, float]:
    """Paper 2's, in the order of its tables."""
    recall = confusion.balanced_accuracy
    return {"recall": recall, "precision": confusion.mean_precision, "accuracy": confusion.accuracy, "fnr": 1 - recall}


def pool_tests(folds: Iterable[Mapping[str, ClassifierTest] | None]) -> dict[str, PooledTest]:
    """Joins each fold's `Details.classifiers`, or each one's `Details.ablation`."""
    by_name = defaultdict(list)
    for fold in folds:
        for name, test in (fold or {}).items():
            by_name[name].append(test)
    pooled = {}
    for name, tests in by_name.items():
        by_unit = {unit: Confusion(np.sum([getattr(test, unit) for test in tests], 0)) for unit in ("frames", "clips")}
        widths = [test.features for test in tests if test.features is not None]
        pooled[name] = PooledTest(
            by_unit, sum(test.seconds for test in tests), round(np.mean(widths)) if widths else None
        )
    return pooled
