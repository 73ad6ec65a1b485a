"""Accuracy against training clips a class, under the grouped protocols. Writes docs/few_clips.png."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.assets import asset, real_weights
from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.data.clips import Dataset, Fold
from harrec.reporting import drawing
from harrec.runs.record import RUN_FILES
from harrec.scoring import results
from harrec.training.folds import fit_folds
from harrec.training.mirroring import mirroring_rule
from harrec.training.work import Work
from harrec.workflows.check import inspect
from harrec.workflows.extract import start_extractors, start_jobs

COUNTS, DRAWS = (1, 2, 5, None), 5


def thinned(dataset: Dataset, fold: Fold, count: int | None, random: np.random.Generator) -> Fold:
    order = random.permutation(fold.train)
    kept = [i for label in range(len(dataset.classes)) for i in order[dataset.labels[order] == label][:count].tolist()]
    return dataclasses.replace(fold, train=tuple(sorted(kept)))


def main() -> None:
    curves, random = {}, np.random.default_rng(0)
    for name, folder in (("ut_interaction", "ut-interaction"), ("weizmann", "weizmann")):
        settings = Settings.create(dataset=name, data_dir=asset(f"datasets/{folder}"), **real_weights())
        found = inspect(settings)
        jobs = start_jobs(settings, start_extractors(settings, found.dataset), found.dataset, Cache(settings))
        mirrors = mirroring_rule(jobs)
        curves[name] = []
        for count in COUNTS:
            figures = []
            for _ in range(DRAWS if count else 1):
                folds = tuple(thinned(found.dataset, fold, count, random) for fold in found.protocol.folds)
                protocol = dataclasses.replace(found.protocol, folds=folds)
                with tempfile.TemporaryDirectory() as work:
                    places = {job: Work(Path(work) / job.stream.name, RUN_FILES) for job in jobs}
                    fits = {job.stream.name: fit_folds(job, folds, places[job], mirrors) for job in jobs}
                scores = results.pool(found.dataset, protocol, fits, settings)
                figures.append(100 * scores.summarize(scores.fused["weighted"]).top1)
            curves[name].append(np.mean(figures))
        print(name, np.round(curves[name], 1), flush=True)
    with drawing.figure(5, 3, Path("docs/few_clips.png")) as page:
        axis = page.subplots()
        for name, curve in curves.items():
            axis.plot([str(count or "all") for count in COUNTS], curve, "o-", label=name)
        axis.set(xlabel="training clips a class", ylabel="top-1, %")
        axis.legend(frameon=False)


if __name__ == "__main__":
    main()
