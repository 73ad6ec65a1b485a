"""The charts of the report and of the papers' tables."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from harrec.reporting import drawing

Target = Path | io.BytesIO

NUMBERED_UP_TO = 15  # Classes. Past that, cells are too small for their counts.


def confusion_matrix(counts: Sequence[Sequence[int]], classes: Sequence[str], title: str, target: Target) -> None:
    matrix, count = np.array(counts), len(classes)
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    side = float(np.clip(2.5 + 0.45 * count, 4, 8)) if count <= 40 else min(0.14 * count + 2, 18)
    with drawing.figure(side, side, target) as page:
        axis, names = page.subplots(), [drawing.short(name, 22) for name in classes]
        axis.imshow(shares if count <= NUMBERED_UP_TO else np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
        size = 10 if count <= 25 else 8.5
        axis.set_xticks(
            range(count), names, rotation=45 if count <= 25 else 90, ha="right" if count <= 25 else "center", size=size
        )
        axis.set_yticks(range(count), names, size=size)
        axis.set(xlabel="predicted", ylabel="true")
        page.suptitle(title, wrap=True, size=10)
        for row, column in np.argwhere(matrix) if count <= NUMBERED_UP_TO else ():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axis.text(column, row, matrix[row, column], ha="center", va="center", color=colour)


def training_curves(histories: Mapping[str, Sequence[Mapping[str, float]]], target: Target) -> None:
    with drawing.figure(9, 3, target) as page:
        titles = {"loss": "training loss", "validation_loss": "validation loss", "validation_top1": "validation top-1"}
        for axis, (key, title) in zip(page.subplots(1, 3), titles.items(), strict=True):
            for name, history in histories.items():
                axis.plot(range(1, len(history) + 1), [epoch[key] for epoch in history], ".-", label=name)
            axis.set(xlabel="epoch", title=title)
            axis.xaxis.get_major_locator().set_params(integer=True)
        axis.legend(frameon=False)


def bars(series: Mapping[str, Sequence[float]], names: Sequence[str], unit: str, title: str, target: Target) -> None:
    """Horizontal bars: one cluster a name, and in it one bar a series."""
    with drawing.figure(7, 1.4 + 0.28 * len(names) * len(series), target) as page:
        axis, height = page.subplots(), 0.8 / len(series)
        for number, (label, values) in enumerate(series.items()):
            drawn = axis.barh(np.arange(len(names)) + (number + 0.5) * height - 0.4, values, height, label=label)
            axis.bar_label(drawn, fmt="%.3g", padding=2)
        axis.set_yticks(range(len(names)), names)
        axis.set(xlabel=unit, ylim=(len(names) - 0.5, -0.5))
        page.suptitle(title, wrap=True, size=10)
        if len(series) > 1:
            page.legend(loc="outside lower center", ncols=min(len(series), 3), frameon=False)
