"""Paper 2's tables, under its own split of frames and under one that keeps groups whole."""

from collections.abc import Mapping
from pathlib import Path

from harrec.core.cache import Cache
from harrec.core.files import write_json
from harrec.core.options import Options
from harrec.core.settings import Settings
from harrec.data.check import Inspection
from harrec.data.clips import Dataset, Protocol
from harrec.heads.classifiers import PRESETS
from harrec.heads.projection import ABLATIONS
from harrec.reporting import charts
from harrec.reporting.page import time_chart
from harrec.reporting.tables import Table, percent, published, write_tables
from harrec.runs.record import RUN_FILES, TABLES, WORK
from harrec.scoring import results
from harrec.scoring.results import PooledTest
from harrec.training.distribution import is_chief, join_hosts
from harrec.training.folds import fit_folds
from harrec.training.mirroring import mirroring_rule
from harrec.training.work import Work
from harrec.workflows.check import inspect
from harrec.workflows.claiming import claim, weight_marks
from harrec.workflows.extract import start_extractors, start_jobs

MEASURES = ("recall", "precision", "accuracy", "fnr")
PUBLISHED_WIDTH = "1876"


def reproduce(settings: Settings, inspection: Inspection, grid: Options) -> None:
    grouped = "auto" if settings.protocol == "random_frames" else settings.protocol
    variants = settings.replace(protocol="random_frames", splits=()), settings.replace(protocol=grouped)
    inspections = [inspection if each.protocol == settings.protocol else inspect(each) for each in variants]
    for each in inspections:
        each.require()
    if grid.dry_run:
        return
    join_hosts(settings.trusted_network)
    dataset, ablating = inspection.dataset, settings.replace(ablation=True)
    extractors = start_extractors(ablating, dataset)
    with claim(ablating.replace(splits=()), dataset, weight_marks(settings, dataset, extractors)) as folder:
        (job,), tables = start_jobs(ablating, extractors, dataset, Cache(settings)), []
        mirrors, work = mirroring_rule([job]), Work(folder / WORK / "paper2", RUN_FILES)
        for protocol in (each.protocol for each in inspections if each.protocol):
            fits = fit_folds(job, protocol.folds, work, mirrors)
            if not is_chief():
                continue
            classifiers = results.pool_tests(fit.details.classifiers for fit in fits.values())
            ablation = results.pool_tests(fit.details.ablation for fit in fits.values())
            metrics = results.describe(results.pool(dataset, protocol, {job.stream.name: fits}, settings), "average")
            tables += _tables(dataset, protocol, metrics["top1"], classifiers, ablation)
            for section, tests in {"classifiers": classifiers, "ablation": ablation}.items():
                metrics[section] = {name: test.to_json() for name, test in tests.items()}
            with RUN_FILES.folder(folder / TABLES) as drafts:
                write_json(drafts / f"{protocol.name}.json", metrics)
                write_tables(drafts, f"Paper 2 on {dataset.name}", tables)
                _charts(drafts, dataset, protocol, classifiers)


def _tables(
    dataset: Dataset,
    protocol: Protocol,
    top1: float,
    classifiers: Mapping[str, PooledTest],
    ablation: Mapping[str, PooledTest],
) -> list[Table]:
    paper = {row["classifier"]: row for row in published("paper2_results", dataset.name)}
    tables = []
    for unit in ("frames", "clips"):
        rows = [
            [
                PRESETS[name].title,
                *map(percent, results.measures(row.by_unit[unit]).values()),
                f"{row.seconds:.3f}",
                *(paper.get(name, {}).get(measure, "") for measure in (*MEASURES, "seconds")),
            ]
            for name, row in classifiers.items()
        ]
        best = max((row["accuracy"] for row in paper.values()), key=float, default="")
        ours = percent(top1) if unit == "clips" else ""
        rows.append(["Ours by validation; the paper's best", "", "", ours, "", "", "", "", best, "", ""])
        titles = ("recall", "precision", "accuracy", "FNR", "seconds")
        header = ("classifier", *titles, *(f"paper's {title}" for title in titles))
        tables.append(
            Table(f"{protocol.name}_by_{unit}", f"{protocol.name}, by {unit[:-1]}", header, rows, protocol.caveats)
        )
    theirs = {"gap": ("2048", ""), "fc": ("1000", ""), "cca": (PUBLISHED_WIDTH, "")}
    theirs["cca_selected"] = ("", paper.get("fine_knn", {}).get("accuracy", ""))
    rows = [
        [
            ABLATIONS[name],
            str(row.features),
            *(percent(confusion.accuracy) for confusion in row.by_unit.values()),
            f"{row.seconds:.3f}",
            *theirs.get(name, ("", "")),
        ]
        for name, row in ablation.items()
    ]
    header = ("features", "width", "by frame", "by clip", "seconds", "paper's width", "paper's accuracy")
    title = f"{protocol.name}, ablation with Fine KNN"
    return [*tables, Table(f"{protocol.name}_ablation", title, header, rows, protocol.caveats)]


def _charts(folder: Path, dataset: Dataset, protocol: Protocol, classifiers: Mapping[str, PooledTest]) -> None:
    note = " ".join([f"{protocol.name}.", *protocol.caveats])
    time_chart({name: row.seconds for name, row in classifiers.items()}, note, folder / f"{protocol.name}_times.png")
    for name, row in classifiers.items():
        for unit in ("frames", "clips"):
            path = folder / "confusion" / f"{protocol.name}_{name}_by_{unit}.png"
            charts.confusion_matrix(
                row.by_unit[unit].counts.tolist(), dataset.classes, f"{PRESETS[name].title}, {note}", path
            )
