"""Run a protocol end to end: check, fit, fuse, evaluate, report and export."""

import contextlib
import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harrec import results, run_folder, saving
from harrec.cache import Cache
from harrec.console import say
from harrec.datasets.clips import Dataset, Fold, Protocol
from harrec.export import export
from harrec.files import digest, write_json
from harrec.fusion import fuse, fusion_weights
from harrec.recognizer import Recognizer
from harrec.report.page import write_report
from harrec.runtime import Machine, this_machine
from harrec.settings import Settings
from harrec.streams.activity import Activity
from harrec.streams.extraction import Extractor, start_extractors
from harrec.training.distribution import from_chief, is_chief, strategy
from harrec.training.folds import final_fold, fit_folds
from harrec.training.thresholds import fit_novelty


@dataclass(frozen=True)
class Run:
    """A finished run."""

    run_dir: Path
    metrics: dict[str, Any]  # As in metrics.json. Empty on a host that is not the chief.

    def load(self, precision: str = "auto") -> Recognizer:
        return saving.load(self.run_dir, this_machine(precision))


@contextlib.contextmanager
def claim(settings: Settings, dataset: Dataset, extractors: Mapping[str, Extractor]) -> Iterator[Path]:
    """The chief claims the run folder, and the other hosts wait for that and for its end."""
    weights = {f"{name}_weights": each.fingerprints["backbone"] for name, each in extractors.items()}
    if flow := extractors.get("flow"):
        weights["segmenter"] = flow.fingerprints.get("segmenter", settings.segmenter)
    weights["dataset"] = digest(dataset.name)
    folder = Path(settings.run_dir)
    with run_folder.claim(settings, dataset, weights) if is_chief() else contextlib.nullcontext(folder):
        from_chief(0)
        yield folder
        from_chief(0)


def train(settings: Settings, dataset: Dataset, protocol: Protocol) -> Run:
    strategy()
    extractors = start_extractors(settings)
    with claim(settings, dataset, extractors) as folder:
        outcomes, seconds = {}, {}
        keep = functools.partial(saving.save_stream, folder=folder / run_folder.MODEL)
        for name, extractor in extractors.items():
            start = time.perf_counter()
            outcomes[name] = fit_folds(extractor, dataset, protocol, folder / run_folder.WORK / name, keep)
            seconds[name] = time.perf_counter() - start
        if not is_chief():
            return Run(folder, {})
        final, cache = final_fold(dataset, protocol), extractors[settings.streams[0]].cache
        scores = results.pool(dataset, protocol, outcomes, settings)
        metrics = results.describe(scores, settings.fusion)
        metrics |= _save_decision(folder, settings, dataset, outcomes, final, cache)
        for name, extractor in extractors.items():
            metrics["streams"][name] |= _stream_details(extractor, dataset, protocol, outcomes, final)
            metrics["streams"][name]["seconds"] = round(seconds[name], 1)
        metrics["computed"] = dict(cache.computed)
        results.write_predictions(folder / run_folder.PREDICTIONS, scores, settings.fusion)
        write_json(folder / run_folder.METRICS, metrics)
        write_report(folder / run_folder.REPORT, settings, metrics, scores, extractors.get("flow"))
        extractors.clear()
        if settings.export:
            say("Exporting the SavedModel")
            export(folder, xla=settings.xla)
    return Run(folder, metrics)


def _save_decision(
    folder: Path, settings: Settings, dataset: Dataset, outcomes: results.Outcomes, final: Fold, cache: Cache
) -> dict[str, Any]:
    """Sets the saved recogniser's weights and its thresholds for unknown footage, from the training side."""
    fits = [each[final] for each in outcomes.values()]
    weights = fusion_weights(results.validation_accuracies(dataset, outcomes, final), settings.fusion)
    shared = functools.reduce(np.intersect1d, [fit.validation for fit in fits])
    held_out = [fit.validation_scores[np.intersect1d(fit.validation, shared, return_indices=True)[1]] for fit in fits]
    confidences = fuse(held_out, weights, settings.fusion_scores).numpy().max(1)
    references, signatures = fits[0].references, np.hstack([fit.signatures for fit in fits])
    background = dataset.classes.index(settings.background_class) if settings.background_class else -1
    extractor = Extractor(Activity(settings, Machine()), cache)
    activity = np.array([rows.max() for rows in extractor.features([dataset.clips[i] for i in references])])
    by_class = [activity[dataset.labels[references] == label] for label in range(len(dataset.classes))]
    novelty = fit_novelty(signatures, dataset.groups[references], by_class, confidences, background)
    seen = final.train + final.validation
    saving.save_decision(folder / run_folder.MODEL, settings, dataset, seen, weights.tolist(), novelty)
    return {
        "saved": {
            "clips": len(seen),
            "weights": dict(zip(outcomes, weights.tolist(), strict=True)),
            **{name: float(novelty.arrays[name]) for name in ("farthest", "least_confidence")},
        }
    }


def _stream_details(
    extractor: Extractor, dataset: Dataset, protocol: Protocol, outcomes: results.Outcomes, final: Fold
) -> dict[str, Any]:
    stream = extractor.stream
    fits = outcomes[stream.name]
    details = {key: value for key, value in fits[final].details.items() if key not in ("classifiers", "ablation")}
    if stream.tally:
        details[stream.tally] = extractor.tallied_share(dataset.clips)
    tested = [fits[fold] for fold in protocol.folds]
    sections = (section for section in ("classifiers", "ablation") if section in tested[0].details)
    return details | {section: results.pool_classifiers(tested, section) for section in sections}
