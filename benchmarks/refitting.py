"""Score a recipe under other folds, from features that are extracted once."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.data.clips import Dataset, Protocol
from harrec.runs.record import RUN_FILES
from harrec.scoring import results
from harrec.training.folds import fit_folds
from harrec.training.mirroring import mirroring_rule
from harrec.training.task import Job
from harrec.training.work import Work
from harrec.workflows.extract import start_extractors, start_jobs


def stored_jobs(settings: Settings, dataset: Dataset) -> list[Job]:
    return start_jobs(settings, start_extractors(settings, dataset), dataset, Cache(settings))


def score_folds(jobs: Sequence[Job], protocol: Protocol) -> results.Scores:
    """What `harrec train` would score."""
    mirrors = mirroring_rule(jobs)
    with tempfile.TemporaryDirectory() as work, threadpool_limits(1, "blas"):
        places = {job: Work(Path(work) / job.stream.name, RUN_FILES) for job in jobs}
        fits = {job.stream.name: fit_folds(job, protocol.folds, places[job], mirrors) for job in jobs}
    return results.pool(jobs[0].dataset, protocol, fits, jobs[0].settings)
