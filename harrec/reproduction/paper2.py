"""Paper 2's tables, under its own split of frames and under one that keeps groups whole."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harrec import results, run_record
from harrec.datasets.check import Inspection, inspect
from harrec.datasets.clips import Dataset, Protocol
from harrec.experiment import claim
from harrec.features.classifiers import PRESETS
from harrec.features.projection import ABLATIONS
from harrec.files import write_json
from harrec.options import Options
from harrec.report import charts
from harrec.report.page import time_chart
from harrec.reproduction.tables import Table, percent, published, write_tables
from harrec.settings import Settings
from harrec.streams.extraction import start_extractors
from harrec.training.distribution import is_chief, join_hosts
from harrec.training.folds import fit_folds, mirroring_rule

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
    dataset, extractors = inspection.dataset, start_extractors(settings.replace(ablation=True))
    with claim(settings.replace(splits=(), ablation=True), dataset, extractors) as folder:
        tables: list[Table] = []
        mirrors = mirroring_rule([extractors["resnet"]], dataset)
        for protocol in (each.protocol for each in inspections if each.protocol):
            fits = fit_folds(extractors["resnet"], dataset, protocol, folder / run_record.WORK / "paper2", mirrors)
            if is_chief():
                sections = {
                    name: results.pool_classifiers(list(fits.values()), name) for name in ("classifiers", "ablation")
                }
                metrics = results.describe(results.pool(dataset, protocol, {"resnet": fits}, settings), "average")
                tables += _tables(dataset, protocol, metrics, **sections)
                with run_record.RUN_FILES.folder(folder / run_record.TABLES) as drafts:
                    write_json(drafts / f"{protocol.name}.json", metrics | sections)
                    write_tables(drafts, f"Paper 2 on {dataset.name}", tables)
                    _charts(drafts, dataset, protocol, sections["classifiers"])


def _tables(
    dataset: Dataset,
    protocol: Protocol,
    metrics: Mapping[str, Any],
    classifiers: Mapping[str, Any],
    ablation: Mapping[str, Any],
) -> list[Table]:
    paper = {row["classifier"]: row for row in published("paper2_results", dataset.name)}
    tables = []
    for unit in ("frames", "clips"):
        rows = [
            [
                PRESETS[name].title,
                *(percent(row[unit][measure]) for measure in MEASURES),
                f"{row['test_seconds']:.3f}",
                *(paper.get(name, {}).get(measure, "") for measure in (*MEASURES, "seconds")),
            ]
            for name, row in classifiers.items()
        ]
        best = max((row["accuracy"] for row in paper.values()), key=float, default="")
        ours = percent(metrics["top1"]) if unit == "clips" else ""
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
            str(row["features"]),
            *(percent(row[unit]["accuracy"]) for unit in ("frames", "clips")),
            f"{row['test_seconds']:.3f}",
            *theirs.get(name, ("", "")),
        ]
        for name, row in ablation.items()
    ]
    header = ("features", "width", "by frame", "by clip", "seconds", "paper's width", "paper's accuracy")
    title = f"{protocol.name}, ablation with Fine KNN"
    return [*tables, Table(f"{protocol.name}_ablation", title, header, rows, protocol.caveats)]


def _charts(folder: Path, dataset: Dataset, protocol: Protocol, classifiers: Mapping[str, Any]) -> None:
    note = " ".join([f"{protocol.name}.", *protocol.caveats])
    time_chart(classifiers, note, folder / f"{protocol.name}_times.png")
    for name, row in classifiers.items():
        for unit in ("frames", "clips"):
            path = folder / "confusion" / f"{protocol.name}_{name}_by_{unit}.png"
            charts.confusion_matrix(row[unit]["confusion"], dataset.classes, f"{PRESETS[name].title}, {note}", path)
