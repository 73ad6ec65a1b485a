"""Run a protocol end to end: read the clips, fit, fuse, evaluate, report and export."""

import dataclasses
import functools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from harrec.core import tensorfile
from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.files import write_json
from harrec.core.progress import say
from harrec.core.runtime import free_memory, this_machine
from harrec.core.settings import Settings
from harrec.data.check import Inspection, Survey
from harrec.data.clips import Clip, Dataset, Fold, Protocol
from harrec.extraction.clips import ClipFeatures, Wanted, extract_in_order, stored_pictures
from harrec.extraction.extractor import Extractor
from harrec.extraction.people import PeopleFinder
from harrec.inference.people import load_run
from harrec.inference.recognizer import Recognizer
from harrec.reporting import seen
from harrec.reporting.page import Draw, PicturesOf, write_report
from harrec.runs import folder as run_folder
from harrec.runs import saving
from harrec.runs.record import (
    DETECTOR,
    METRICS,
    MODEL,
    PREDICTIONS,
    REPORT,
    RUN_FILES,
    WORK,
    has_model,
    read_metrics,
    stream_path,
)
from harrec.scoring import results
from harrec.scoring.outcome import Outcome
from harrec.training.distribution import from_chief, is_chief, join_hosts
from harrec.training.folds import Keeper, final_fold, fit_folds
from harrec.training.mirroring import mirroring_rule
from harrec.training.task import Fit, Job
from harrec.training.work import Work
from harrec.workflows.check import pass_takes_fingerprints, second_look, survey_people
from harrec.workflows.claiming import claim, weight_marks
from harrec.workflows.deciding import save_decision
from harrec.workflows.export import export_into_run
from harrec.workflows.extract import jobs_from, pictured, probe_clips, start_extractors, wanted_by_run
from harrec.workflows.sequences import Stretches, fit_sequences, read_recordings


@dataclass(frozen=True)
class Run:
    """A finished run."""

    run_dir: Path
    metrics: dict[str, Any]  # As in metrics.json. Empty on a host that is not the chief.
    cache: Cache = dataclasses.field(repr=False, compare=False)

    def load(self, precision: str = "auto") -> Recognizer:
        """The run's recogniser, as `harrec.load` gives it."""
        return load_run(self.run_dir, this_machine(precision), self.cache)


@dataclass(frozen=True)
class _Read:
    """What the one pass gives. It also finds damage and copies, so only now are the clips and their split certain."""

    dataset: Dataset
    protocol: Protocol
    features: list[ClipFeatures]  # One a clip.
    stretches: Stretches  # Empty unless the run learns from recordings.
    seconds: float


def train(settings: Settings, survey: Survey, first_look: Inspection, cache: Cache) -> Run:
    """`first_look` is what the survey shows before any clip is decoded. It has no problems."""
    join_hosts(settings.trusted_network)
    extractors = start_extractors(settings, first_look.dataset)
    marks = weight_marks(settings, first_look.dataset, extractors)
    finder = (
        PeopleFinder.start(settings, extractors[0].loaded.machine, cache) if settings.subjects == "people" else None
    )
    detector = finder.detector.weights if finder else None
    if finder:
        marks["detector_weights"] = finder.detector.mark
    if is_chief():
        run_folder.require_claimable(settings, first_look.dataset, marks)
    if finder:
        survey = survey_people(finder, settings)
        first_look = second_look(survey, first_look, settings)
    del finder  # Its graph is not needed again.
    read = _read(settings, survey, first_look, extractors, cache)
    extractors = [each.unloaded() for each in extractors]  # The pass's graphs hold several copies of the weights.
    free_memory()
    with claim(settings, read.dataset, marks) as folder:
        if not from_chief(run_folder.is_finished(folder))[0]:
            if detector and is_chief():
                _save_detector(folder, detector)
            # Discriminants are many and small. The threads of NumPy, SciPy and TensorFlow would wait for each other.
            with threadpool_limits(1 if settings.is_frozen_i3d else None, "blas"):
                _fit_and_report(folder, jobs_from(settings, extractors, read.dataset, read.features, cache), read)
        del read
        if is_chief() and settings.export:
            say("Exporting the SavedModel")
            export_into_run(folder, settings.xla, cache)
        metrics = read_metrics(folder) if is_chief() else {}
    return Run(Path(settings.run_dir), metrics, cache)


def _read(
    settings: Settings, survey: Survey, first_look: Inspection, extractors: Sequence[Extractor], cache: Cache
) -> _Read:
    assert first_look.protocol
    began, clips = time.perf_counter(), survey.clips
    stretches: Stretches = ()
    if first_look.dataset.is_timelines:
        found, stretches = read_recordings(settings, clips, first_look.dataset, extractors, cache)
    elif from_chief(is_chief() and run_folder.is_done_already(settings))[0]:
        found = extract_in_order(clips, Wanted([], fingerprints=pass_takes_fingerprints(clips)), cache)
    else:
        found = extract_in_order(
            clips, wanted_by_run(settings, extractors, first_look.dataset, first_look.protocol), cache
        )
    prints = [_fingerprint(clip, each) for clip, each in zip(clips, found, strict=True)]
    inspection = second_look(survey.with_fingerprints(prints), first_look, settings)
    assert inspection.protocol
    by_name = {clip.name: each for clip, each in zip(clips, found, strict=True) if isinstance(each, ClipFeatures)}
    dataset = dataclasses.replace(inspection.dataset, clip_seconds=first_look.dataset.clip_seconds)
    features = [by_name[clip.name] for clip in dataset.clips]
    return _Read(dataset, inspection.protocol, features, stretches, time.perf_counter() - began)


def _fingerprint(clip: Clip, found: ClipFeatures | VideoError) -> np.ndarray | VideoError | None:
    if isinstance(found, VideoError):
        return found
    return clip.fingerprint if clip.track else found.fingerprint


def _save_detector(folder: Path, weights: Mapping[str, np.ndarray]) -> None:
    if not has_model(folder):
        with RUN_FILES.file(folder / MODEL / DETECTOR) as draft:
            tensorfile.write(draft, weights, {})


def _fit_and_report(folder: Path, jobs: Sequence[Job], read: _Read) -> None:
    settings, dataset, protocol = jobs[0].settings, read.dataset, read.protocol
    final, mirrors = final_fold(dataset, protocol), mirroring_rule(jobs)
    outcomes, seconds = {}, {}
    for job in jobs:
        name, began = job.stream.name, time.perf_counter()
        keeper = Keeper(final, stream_path(folder, name).exists(), functools.partial(_save_stream, folder))
        outcomes[name] = fit_folds(job, protocol.folds, Work(folder / WORK / name, RUN_FILES), mirrors, keeper)
        seconds[name] = round(time.perf_counter() - began, 1)
    if not is_chief():
        return
    sequence, comparison = (
        fit_sequences(jobs, read.stretches, protocol, final, mirrors) if read.stretches else (None, None)
    )
    if not has_model(folder):
        activities = np.array([clip.activity for clip in read.features])
        save_decision(
            folder, jobs[0], outcomes, final, activities, [] if sequence else probe_clips(dataset, protocol), sequence
        )
    scores = results.pool(dataset, protocol, outcomes, settings)
    metrics: dict[str, Any] = {"timeline": comparison.to_json()} if comparison else {}
    metrics |= results.describe(scores, settings.fusion) | {"saved": _describe_saved(folder, final)}
    metrics["mirroring"] = results.describe_mirroring(outcomes, final, settings.flip)
    for job in jobs:
        name = job.stream.name
        metrics["streams"][name] |= _describe_stream(job, protocol, outcomes[name], final) | {"seconds": seconds[name]}
    metrics |= {"pass_seconds": round(read.seconds, 1), "computed": dict(jobs[0].cache.computed)}
    with RUN_FILES.folder(folder) as drafts:
        results.write_predictions(drafts / PREDICTIONS, scores, settings.fusion)
        write_json(drafts / METRICS, metrics)
        if comparison:
            write_report(drafts / REPORT, settings, metrics, scores, None, None, comparison.ethograms)
        else:
            write_report(drafts / REPORT, settings, metrics, scores, *_illustrators(jobs), ())


def _illustrators(jobs: Sequence[Job]) -> tuple[PicturesOf, Draw | None]:
    """They draw from what the pass stored of each clip."""
    shown, cache = pictured([job.extractor for job in jobs]), jobs[0].cache
    enhancement = None
    if (alpha := seen.alpha_of(shown.loaded.stream)) is not None:
        enhancement = functools.partial(seen.enhancement_figure, shown, jobs[0].dataset.clips[0], [alpha], cache)
    return lambda clip: stored_pictures(clip, shown, cache)[1], enhancement


def _save_stream(folder: Path, fit: Fit) -> None:
    if not has_model(folder):  # A finished model is never touched.
        saving.save_stream(folder, saving.SavedStream(fit.loaded.stream, fit.loaded.weights, fit.head))


def _describe_saved(folder: Path, final: Fold) -> dict[str, Any]:
    model = saving.read_model(folder)
    return {
        "clips": len(final.train + final.validation),
        "weights": dict(zip(model.settings.streams, model.weights, strict=True)),
        "farthest": float(model.novelty.farthest),
        "least_confidence": float(model.novelty.least_confidence),
    }


def _describe_stream(job: Job, protocol: Protocol, fits: Mapping[Fold, Outcome], final: Fold) -> dict[str, Any]:
    """The saved fit's choices, and the tests of all folds."""
    values = dataclasses.replace(fits[final].details, classifiers=None, ablation=None).to_json()
    if job.stream.source.masks and not job.dataset.is_timelines:
        values["empty_masks"] = sum(clip.empty_masks for clip in job.features) / sum(
            clip.steps for clip in job.features
        )
    tested = [fits[fold].details for fold in protocol.folds]
    classifiers, ablation = (each.classifiers for each in tested), (each.ablation for each in tested)
    for section, tests in {"classifiers": classifiers, "ablation": ablation}.items():
        if pooled := results.pool_tests(tests):
            values[section] = {name: test.to_json() for name, test in pooled.items()}
    return values
