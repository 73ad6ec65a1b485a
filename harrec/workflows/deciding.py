"""Set a saved recogniser's fusion weights and its thresholds for unknown footage, from the training side."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harrec.core.runtime import Machine
from harrec.data.clips import Clip, Fold
from harrec.extraction.clips import extract_in_order, require_all
from harrec.heads.fusion import fuse
from harrec.heads.sequence import SequenceHead
from harrec.inference.recognizer import Recognizer, load_voters
from harrec.runs import saving
from harrec.scoring import results
from harrec.training.task import Job
from harrec.training.thresholds import Drift, fit_novelty


def save_decision(
    folder: Path,
    job: Job,
    outcomes: results.Outcomes,
    final: Fold,
    activities: np.ndarray,
    probes: Sequence[Clip],
    sequence: SequenceHead | None,
) -> None:
    """The streams are saved already. `job` is any of the run's, and `activities` has an entry for every clip."""
    settings, dataset = job.settings, job.dataset
    fits = [each[final] for each in outcomes.values()]
    accuracies = results.validation_accuracies(dataset, outcomes, final)
    weights = results.weights_for(settings.fusion, dataset, outcomes, final).tolist()
    held_out, _ = results.shared_validation(dataset, outcomes, final)
    confidences = fuse(held_out, weights, settings.fusion, settings.fusion_scores).numpy().max(1)
    references, signatures = fits[0].references, np.hstack([fit.signatures for fit in fits])
    by_class = [activities[references[dataset.labels[references] == label]] for label in range(len(dataset.classes))]
    machine = job.extractor.loaded.machine
    may_drift = probes and machine.policy != "float32"
    drift = _measure_drift(folder, job, weights, probes, machine) if may_drift else None
    groups, of_people = dataset.groups[references], settings.subjects == "people"
    novelty = fit_novelty(signatures, groups, by_class, confidences, dataset.background_index, drift, of_people)
    seen = final.train + final.validation
    saving.save_model(folder, settings, dataset, seen, weights, accuracies, novelty, sequence)


def _measure_drift(folder: Path, job: Job, weights: list[float], probes: Sequence[Clip], machine: Machine) -> Drift:
    cache, signatures, confidences = job.extractor.loaded.cache, [], []
    for each in (machine, dataclasses.replace(machine, policy="float32")):
        voters = load_voters(folder, job.settings, weights, each, cache)
        recognizer = Recognizer(job.settings, job.dataset.classes, voters, None, probes[0].seconds, cache)
        features = require_all(extract_in_order(probes, recognizer.wanted(), cache))
        decisions = [recognizer.decide(clip.views, clip.activity) for clip in features]
        signatures.append(np.array([decision.signature for decision in decisions]))
        confidences.append(np.array([np.max(decision.probabilities) for decision in decisions]))
    return Drift(signatures[0] - signatures[1], np.abs(confidences[0] - confidences[1]).max())
