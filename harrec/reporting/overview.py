"""What the terminal shows before and after a run."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from harrec.core.progress import say, show, show_table
from harrec.data.check import MOST_SHOWN, Inspection


def show_inspection(inspection: Inspection, forecast: str | None) -> None:
    dataset, protocol = inspection.dataset, inspection.protocol
    by_class = defaultdict(list)
    for clip in dataset.clips:
        by_class[clip.label].append(clip)
    if by_class:
        rows = (
            (label, len(clips), len({clip.group for clip in clips}), _span([clip.seconds for clip in clips]))
            for label, clips in sorted(by_class.items())
        )
        show_table(("class", "clips", "groups", "seconds"), rows)
        sizes = sorted({(clip.width * clip.height, f"{clip.width}x{clip.height}") for clip in dataset.clips})
        size = f"{sizes[0][1]} to {sizes[-1][1]}" if len(sizes) > 1 else sizes[0][1]
        show(
            f"{len(dataset.clips)} clips of {size} pixels, {len(by_class)} classes, {dataset.groups.max() + 1} groups."
        )
    if protocol:
        show(f"Protocol {protocol.name}: {protocol.description}")
        for caveat in protocol.caveats:
            show(caveat)
    if forecast:
        show(forecast)
    show_notes(inspection.notes)


def show_notes(notes: Sequence[str]) -> None:
    for note in notes[:MOST_SHOWN]:
        say(f"Note: {note}")
    if len(notes) > MOST_SHOWN:
        say(f"... and {len(notes) - MOST_SHOWN} more notes.")


def result_rows(metrics: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the results table: each stream, then each fusion."""
    entries = dict(metrics["streams"])
    if len(entries) > 1:
        entries |= {f"{name} fusion": figures for name, figures in metrics["fusion"].items()}
    keys = {"top-1": "top1", "top-3": "top3", "balanced": "balanced_accuracy"}
    keys = {title: key for title, key in keys.items() if key in metrics}
    rows = [
        [
            name,
            *(f"{figures[key]:.1%}" for key in keys.values()),
            "{:.0%} to {:.0%}".format(*figures["top1_ci95"]),
            *(f"{part['top1']:.1%}" for part in figures.get("parts", {}).values()),
            f"{figures['weight']:.2f}" if "weight" in figures else "",
        ]
        for name, figures in entries.items()
    ]
    return ["", *keys, "top-1, 95%", *metrics.get("parts", {}), "weight"], rows


def show_results(metrics: dict[str, Any]) -> None:
    show_table(*result_rows(metrics))
    show(f"Top-1 {metrics['top1']:.1%} on {metrics['clips']} test clips ({metrics['protocol']}).")
    if figures := metrics.get("timeline"):
        show("That is for annotations which are already cut out. On the recordings themselves:")
        header = ("frames right", *(f"segment F1@{overlap}" for overlap in figures["segment_f1"]), "edit score")
        shares = (figures["frame_accuracy"], *figures["segment_f1"].values(), figures["edit_score"])
        show_table(header, [[f"{share:.1%}" for share in shares]])
    for stream in metrics["streams"].values():
        if "empty_masks" in stream:
            show(f"The mask is empty in {stream['empty_masks']:.1%} of frames.")
    if metrics.get("mirroring"):
        show(metrics["mirroring"])
    for caveat in metrics["caveats"]:
        show(caveat)


def _span(values: list[float]) -> str:
    return f"{min(values):.1f} to {max(values):.1f}, median {np.median(values):.1f}"
