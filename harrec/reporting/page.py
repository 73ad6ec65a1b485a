"""report.html: one offline file that says what a run found and what it does not prove."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from harrec.core.files import write_text
from harrec.core.settings import Settings
from harrec.data.clips import Clip
from harrec.heads.classifiers import PRESETS
from harrec.reporting import charts
from harrec.reporting.ethogram import Ethogram
from harrec.reporting.overview import result_rows
from harrec.reporting.templates import render
from harrec.runs.record import flag_lines
from harrec.scoring.results import Scores
from harrec.streams.catalog import KINDS

MISTAKES, CONFUSIONS, THUMBNAIL = 12, 10, 160
Draw = Callable[[io.BytesIO], None]
PicturesOf = Callable[[Clip], np.ndarray]  # A few of a clip's frames, uint8 RGB `[N, H, W, 3]`.


class Mistake(NamedTuple):
    clip: Clip
    predicted: str
    probability: float
    picture: str | None  # As a data URL.


def write_report(
    path: Path,
    settings: Settings,
    metrics: dict[str, Any],
    scores: Scores,
    pictures_of: PicturesOf | None,
    enhancement: Draw | None,
    ethograms: Sequence[Ethogram],
) -> None:
    """`metrics` is what metrics.json holds. `enhancement` draws what equation 1 does, if a stream sees flow."""
    classes, streams = metrics["classes"], metrics["streams"]
    histories = {name: stream["history"] for name, stream in streams.items() if "history" in stream}
    voting: dict[str, Any] = next((stream for stream in streams.values() if "classifiers" in stream), {})
    classifiers = voting.get("classifiers", {})
    pictures: dict[str, Draw] = {"confusion": lambda to: charts.confusion_matrix(metrics["confusion"], classes, "", to)}
    if histories:
        pictures["curves"] = lambda to: charts.training_curves(histories, to)
    if enhancement:
        pictures["enhancement"] = enhancement
    if classifiers:
        pictures["times"] = lambda to: time_chart(
            {name: row["test_seconds"] for name, row in classifiers.items()}, "", to
        )
    confusion = np.array(metrics["confusion"])
    wrong = confusion - np.diag(confusion.diagonal())
    worst = np.column_stack(np.unravel_index(np.argsort(-wrong, None, kind="stable")[:CONFUSIONS], wrong.shape))
    page = render(
        "report.html",
        ethograms=ethograms,
        name=Path(settings.run_dir).resolve().name,
        settings=settings,
        metrics=metrics,
        sees=[f"{name} sees {KINDS[name].SEES}" for name in streams],
        results=result_rows(metrics),
        classes=zip(classes, confusion.sum(1), metrics["precision"], metrics["recall"], strict=True),
        confusions=[(classes[i], classes[j], wrong[i, j]) for i, j in worst if wrong[i, j]],
        mistakes=_mistakes(scores, scores.fused[settings.fusion], pictures_of),
        classifiers={PRESETS[name].title: row for name, row in classifiers.items()},
        voting=voting,
        chosen=PRESETS[voting["classifier"]].title if voting else None,
        pictures={name: _embedded(draw) for name, draw in pictures.items()},
        flags=flag_lines(settings),
    )
    write_text(path, page)


def time_chart(seconds: Mapping[str, float], title: str, target: charts.Target) -> None:
    """Each of paper 2's classifiers' time on the test side."""
    charts.bars(
        {"": list(seconds.values())}, [PRESETS[name].title for name in seconds], "test time, seconds", title, target
    )


def _mistakes(scores: Scores, fused: np.ndarray, pictures_of: PicturesOf | None) -> list[Mistake]:
    """The wrong answers that were given with most confidence."""
    wrong, dataset = np.flatnonzero(~scores.hits(fused)), scores.dataset
    mistakes = []
    for row in wrong[np.argsort(-fused[wrong].max(1), kind="stable")][:MISTAKES]:
        clip = dataset.clips[scores.clips[row]]
        strip = _thumbnails(pictures_of(clip)) if pictures_of else None
        mistakes.append(Mistake(clip, dataset.classes[fused[row].argmax()], float(fused[row].max()), strip))
    return mistakes


def _thumbnails(pictures: np.ndarray) -> str:
    size = (round(THUMBNAIL * pictures.shape[2] / pictures.shape[1]), THUMBNAIL)
    strip = np.hstack([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures])
    return "data:image/jpeg;base64," + base64.b64encode(cv2.imencode(".jpg", strip[..., ::-1])[1].tobytes()).decode()


def _embedded(draw: Draw) -> str:
    buffer = io.BytesIO()
    draw(buffer)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
