"""Accuracy against training clips a class, under the grouped protocols. Writes docs/few_clips.png."""

import dataclasses
from pathlib import Path

import numpy as np

from benchmarks.assets import asset, real_weights
from benchmarks.refitting import score_folds, stored_jobs
from harrec.core.settings import Settings
from harrec.data.clips import Dataset, Fold
from harrec.reporting import drawing
from harrec.workflows.check import inspect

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
        jobs = stored_jobs(settings, found.dataset)
        curves[name] = []
        for count in COUNTS:
            figures = []
            for _ in range(DRAWS if count else 1):
                folds = tuple(thinned(found.dataset, fold, count, random) for fold in found.protocol.folds)
                scores = score_folds(jobs, dataclasses.replace(found.protocol, folds=folds))
                figures.append(100 * scores.summarize(scores.fused[settings.fusion]).top1)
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
