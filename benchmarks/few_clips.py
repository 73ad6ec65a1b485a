"""Accuracy against training clips a class, under the grouped protocols. Writes docs/few_clips.png."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.assets import asset, real_weights
from harrec import drawing, results
from harrec.datasets.check import inspect
from harrec.datasets.clips import Dataset, Fold
from harrec.settings import Settings
from harrec.streams.extraction import start_extractors
from harrec.training.folds import fit_folds

COUNTS, DRAWS = (1, 2, 5, None), 5


def thinned(dataset: Dataset, fold: Fold, count: int | None, random: np.random.Generator) -> Fold:
    order = random.permutation(fold.train)
    kept = [i for label in range(len(dataset.classes)) for i in order[dataset.labels[order] == label][:count].tolist()]
    return dataclasses.replace(fold, train=tuple(sorted(kept)))


def main() -> None:
    curves, random = {}, np.random.default_rng(0)
    for name, folder in (("ut_interaction", "ut-interaction"), ("weizmann", "weizmann")):
        settings = Settings.create(dataset=name, data_dir=asset(f"datasets/{folder}"), **real_weights())
        found, extractors = inspect(settings), start_extractors(settings)
        curves[name] = []
        for count in COUNTS:
            figures = []
            for _ in range(DRAWS if count else 1):
                folds = tuple(thinned(found.dataset, fold, count, random) for fold in found.protocol.folds)
                protocol = dataclasses.replace(found.protocol, folds=folds)
                with tempfile.TemporaryDirectory() as work:
                    fits = {s: fit_folds(e, found.dataset, protocol, Path(work) / s) for s, e in extractors.items()}
                scores = results.pool(found.dataset, protocol, fits, settings)
                figures.append(100 * scores.summarize(scores.fused["weighted"])["top1"])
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
