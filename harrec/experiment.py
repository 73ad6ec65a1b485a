"""Run a protocol end to end: check, fit, fuse, evaluate, report and export."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harrec import results, run_folder, saving
from harrec.console import say
from harrec.datasets.clips import Clip, Dataset, Fold, Protocol
from harrec.export import export_into_run
from harrec.files import digest, write_json
from harrec.fusion import fuse, fusion_weights
from harrec.recognizer import Recognizer
from harrec.report.page import write_report
from harrec.run_record import METRICS, PREDICTIONS, REPORT, RUN_FILES, WORK, has_model, read_metrics
from harrec.runtime import Machine, this_machine
from harrec.settings import Settings
from harrec.streams.activity import Activity
from harrec.streams.extraction import Extractor, start_extractors
from harrec.training.distribution import from_chief, is_chief, join_hosts
from harrec.training.folds import final_fold, fit_folds, mirroring_rule
from harrec.training.thresholds import Drift, fit_novelty

PROBES = 3  # The clips on which the precision of training is compared with float32.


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
    with run_folder.claim(settings, dataset, weights) if is_chief() else contextlib.nullcontext(folder) as place:
        is_replacement = from_chief(place != folder)[0]
        yield folder / run_folder.NEXT if is_replacement else folder
        from_chief(0)


def train(settings: Settings, dataset: Dataset, protocol: Protocol) -> Run:
    join_hosts(settings.trusted_network)
    extractors = start_extractors(settings)
    with claim(settings, dataset, extractors) as folder:
        if not from_chief(run_folder.is_finished(folder))[0]:
            _fit_and_report(folder, settings, dataset, protocol, extractors)
        if not is_chief():
            return Run(Path(settings.run_dir), {})
        metrics = read_metrics(folder)
        extractors.clear()
        if settings.export:
            say("Exporting the SavedModel")
            export_into_run(folder, settings.xla)
    return Run(Path(settings.run_dir), metrics)


def _fit_and_report(
    folder: Path, settings: Settings, dataset: Dataset, protocol: Protocol, extractors: Mapping[str, Extractor]
) -> None:
    outcomes, seconds, mirrors = {}, {}, mirroring_rule(list(extractors.values()), dataset)
    for name, extractor in extractors.items():
        start = time.perf_counter()
        outcomes[name] = fit_folds(extractor, dataset, protocol, folder / WORK / name, mirrors, folder)
        seconds[name] = time.perf_counter() - start
    if not is_chief():
        return
    final, first = final_fold(dataset, protocol), extractors[settings.streams[0]]
    if not has_model(folder):
        _save_decision(folder, settings, dataset, outcomes, final, first)
    scores = results.pool(dataset, protocol, outcomes, settings)
    metrics = results.describe(scores, settings.fusion) | {"saved": _describe_saved(folder, final)}
    metrics["mirroring"] = results.describe_mirroring(outcomes, final, settings.flip)
    for name, extractor in extractors.items():
        metrics["streams"][name] |= _stream_details(extractor, dataset, protocol, outcomes, final)
        metrics["streams"][name]["seconds"] = round(seconds[name], 1)
    metrics["computed"] = dict(first.cache.computed)
    with RUN_FILES.folder(folder) as drafts:
        results.write_predictions(drafts / PREDICTIONS, scores, settings.fusion)
        write_json(drafts / METRICS, metrics)
        write_report(drafts / REPORT, settings, metrics, scores, extractors.get("flow"))


def _save_decision(
    folder: Path, settings: Settings, dataset: Dataset, outcomes: results.Outcomes, final: Fold, first: Extractor
) -> None:
    """Sets the saved recogniser's weights and its thresholds for unknown footage, from the training side."""
    fits = [each[final] for each in outcomes.values()]
    accuracies = results.validation_accuracies(dataset, outcomes, final)
    weights = fusion_weights(accuracies, settings.fusion)
    shared = functools.reduce(np.intersect1d, [fit.validation for fit in fits])
    held_out = [fit.validation_scores[np.intersect1d(fit.validation, shared, return_indices=True)[1]] for fit in fits]
    confidences = fuse(held_out, weights, settings.fusion_scores).numpy().max(1)
    references, signatures = fits[0].references, np.hstack([fit.signatures for fit in fits])
    background = dataset.classes.index(settings.background_class) if settings.background_class else -1
    extractor = Extractor(Activity(settings, Machine()), first.cache)
    activity = np.array([rows.max() for rows in extractor.features([dataset.clips[i] for i in references])])
    by_class = [activity[dataset.labels[references] == label] for label in range(len(dataset.classes))]
    drift = None
    if first.stream.machine.policy != "float32":
        probes = [dataset.clips[i] for i in references[:: -(-len(references) // PROBES)]]
        drift = _measure_drift(folder, settings, weights, probes, first)
    novelty = fit_novelty(signatures, dataset.groups[references], by_class, confidences, background, drift)
    saving.save_decision(folder, settings, dataset, final.train + final.validation, accuracies, novelty)


def _measure_drift(folder: Path, settings: Settings, weights: np.ndarray, clips: list[Clip], first: Extractor) -> Drift:
    signatures, confidences = [], []
    for machine in (first.stream.machine, dataclasses.replace(first.stream.machine, policy="float32")):
        streams = [saving.load_stream(name, folder, settings, machine) for name in settings.streams]
        rows = [[np.concatenate(v) for v in Extractor(s, first.cache).compute(clips, s.symmetric)] for s in streams]
        signatures.append(np.hstack([list(map(s.embedding, r)) for s, r in zip(streams, rows, strict=True)]))
        scores = [np.array(list(map(s.classify, r))) for s, r in zip(streams, rows, strict=True)]
        confidences.append(fuse(scores, weights, settings.fusion_scores).numpy().max(1))
    return Drift(signatures[0] - signatures[1], np.abs(confidences[0] - confidences[1]).max())


def _describe_saved(folder: Path, final: Fold) -> dict[str, Any]:
    arrays, record = saving.read_decision(folder)
    return {
        "clips": len(final.train + final.validation),
        "weights": dict(zip(record["settings"]["streams"], record["weights"], strict=True)),
        **{name: float(arrays[name]) for name in ("farthest", "least_confidence")},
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
