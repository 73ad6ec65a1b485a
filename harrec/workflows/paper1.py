"""Paper 1's grid: four alphas, with and without pretraining. Each cell is fused both ways."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from harrec.core.cache import Cache
from harrec.core.options import Options
from harrec.core.progress import show, show_table
from harrec.core.settings import Settings
from harrec.data.check import Inspection
from harrec.data.clips import Dataset, Protocol
from harrec.reporting.paper1_tables import Cells, write_all
from harrec.reporting.seen import enhancement_figure
from harrec.runs.record import RUN_FILES, TABLES, WORK
from harrec.scoring import results
from harrec.training.distribution import from_chief, is_chief, join_hosts
from harrec.training.folds import finished_folds, fit_folds
from harrec.training.mirroring import mirroring_rule
from harrec.training.work import Work
from harrec.workflows.claiming import claim, weight_marks
from harrec.workflows.estimate import duration, estimate
from harrec.workflows.extract import start_extractors, start_jobs

SCRATCH_RATE = 10  # From scratch, the learning rate is this many times --learning_rate.


def reproduce(settings: Settings, inspection: Inspection, grid: Options) -> None:
    dataset, protocol = inspection.dataset, inspection.protocol
    assert protocol
    cells: dict[str, Settings] = {}
    for start, alpha in itertools.product(grid.pretraining, grid.alphas):
        cells |= {_place(start, name, alpha): _settings(settings, start, name, alpha) for name in settings.streams}
    _show_grid(cells, dataset, protocol)
    if grid.dry_run:
        return
    join_hosts(settings.trusted_network)
    cache = Cache(settings)
    extractors = start_extractors(
        settings.replace(alpha=settings.enhancement), dataset
    )  # So that there are masks to draw.
    # Any subset of the splits may be run into one folder.
    with claim(settings.replace(splits=()), dataset, weight_marks(settings, dataset, extractors)) as folder:
        tables, work = folder / TABLES, folder / WORK
        if is_chief():
            with RUN_FILES.file(tables / "figure4.png") as draft:
                enhancement_figure(extractors[-1], dataset.clips[0], (0.1, 0.3), cache, draft)
        extractors.clear()
        for place, cell in cells.items():
            folds = Work(work / place, RUN_FILES)
            if not from_chief(all(folds.of(fold).is_finished for fold in protocol.folds))[0]:
                (job,) = start_jobs(cell, start_extractors(cell, dataset), dataset, cache)
                fit_folds(job, protocol.folds, folds, mirroring_rule([job]))
            if is_chief() and cell.streams == ("flow",):
                with RUN_FILES.folder(tables) as drafts:
                    write_all(drafts, _finished(work, settings, dataset, protocol, grid.alphas))


def _place(start: str, stream: str, alpha: float) -> str:
    """The RGB stream knows no alpha, so it trains once."""
    return f"{start}/rgb" if stream == "rgb" else f"{start}/flow-{alpha:g}"


def _settings(settings: Settings, start: str, stream: str, alpha: float) -> Settings:
    job = settings.replace(streams=stream, alpha=alpha)
    if start == "pretrained":
        return job
    rate = min(settings.learning_rate * SCRATCH_RATE, max(settings.learning_rate, 0.1))
    return job.replace(rgb_weights="none", flow_weights="none", finetune="all", learning_rate=rate)


def _show_grid(jobs: dict[str, Settings], dataset: Dataset, protocol: Protocol) -> None:
    estimates = {place: estimate(job, dataset.clips, protocol) for place, job in jobs.items()}
    seconds = {place: each.preparing + each.training for place, each in estimates.items()}
    rows = ((place, job.finetune, len(protocol.folds), duration(seconds[place])) for place, job in jobs.items())
    show_table(("stream", "trains", "splits", "at most, on this CPU"), rows)
    show(f"In all, at most about {duration(sum(seconds.values()))}. What is finished or cached is not done again.")


def _finished(work: Path, settings: Settings, dataset: Dataset, protocol: Protocol, alphas: Sequence[float]) -> Cells:
    """Every cell whose splits are all done, by this call or an earlier one."""
    cells = {}
    for start, alpha in itertools.product(Options().pretraining, sorted({*Options().alphas, *alphas})):
        outcomes = {
            name: finished_folds(Work(work / _place(start, name, alpha), RUN_FILES), protocol.folds)
            for name in settings.streams
        }
        if all(len(each) == len(protocol.folds) for each in outcomes.values()):
            cells[start, alpha] = results.pool(dataset, protocol, outcomes, settings)
    return cells
