"""`harrec train` on the labels, and then `harrec timeline` on every recording."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import harrec
from harrec.core.settings import Settings
from harrec.reporting.ethogram import PAGE, SUMMARY
from harrec.runs.record import FLAGS, REPORT
from harrec.workflows.label.background import Progress
from harrec.workflows.label.results import BORIS, ELAN, Result


def train_and_apply(
    settings: Settings, labels_file: Path, videos: Sequence[Path], folder: Path
) -> Iterator[Result | Progress]:
    """It replaces only the page's own earlier run."""
    # Time without a label is left out, whatever --annotated said of the file that was imported.
    own = {"dataset": labels_file, "data_dir": "", "tiers": (), "annotated": "auto", "run_dir": folder / "run"}
    run = harrec.train(**settings.as_dict() | own | {"overwrite": True})
    lines, files = _describe(run.metrics), {REPORT: [run.run_dir / REPORT], FLAGS: [run.run_dir / FLAGS]}
    yield Result(lines, run.run_dir, files)

    from harrec.workflows.timelines import find_all

    yield Progress("Finding the actions in every recording")
    found = folder / "timelines"
    if not find_all(run.load(settings.precision), videos, found, False, None, None):
        lines.append(f"Some recordings could not be read. {PAGE} names them.")
    files |= {name: [found / name] for name in (SUMMARY, PAGE)}
    files |= {
        f"{tool}.zip": sorted(found.glob(f"*.timeline{end}")) for tool, end in {ELAN: ".eaf", BORIS: ".xlsx"}.items()
    }
    yield Result(lines, folder, files)


def _describe(metrics: dict[str, Any]) -> list[str]:
    if "timeline" in metrics:
        score = f"{metrics['timeline']['frame_accuracy']:.0%} of the labelled frames"
    else:
        score = f"{metrics['top1']:.0%} of {metrics['clips']} clips"
    return [f"The run is right on {score}, each scored by a fit that left it out.", *metrics["caveats"]]
