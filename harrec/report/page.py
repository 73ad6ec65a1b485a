"""report.html: one offline file that says what a run found and what it does not prove."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from harrec import drawing
from harrec.datasets.clips import Clip
from harrec.features.classifiers import PRESETS
from harrec.files import write_text
from harrec.inputs import framing
from harrec.inputs.feeding import feed
from harrec.overview import result_rows
from harrec.report import charts
from harrec.results import Scores
from harrec.run_record import flag_lines
from harrec.settings import Settings
from harrec.streams.extraction import Extractor
from harrec.video.reader import FileVideo

MISTAKES, CONFUSIONS, THUMBNAIL = 12, 10, 160


def write_report(
    path: Path, settings: Settings, metrics: dict[str, Any], scores: Scores, flow: Extractor | None
) -> None:
    classes, streams = metrics["classes"], metrics["streams"]
    histories = {name: stream["history"] for name, stream in streams.items() if "history" in stream}
    classifiers = streams.get("resnet", {}).get("classifiers", {})
    pictures: dict[str, Callable[[io.BytesIO], None]] = {
        "confusion": lambda to: charts.confusion_matrix(metrics["confusion"], classes, "", to)
    }
    if histories:
        pictures["curves"] = lambda to: charts.training_curves(histories, to)
    if flow:
        pictures["enhancement"] = lambda to: enhancement_figure(
            flow, scores.dataset.clips[0], [settings.enhancement], to
        )
    if classifiers:
        pictures["times"] = lambda to: time_chart(classifiers, "", to)
    confusion = np.array(metrics["confusion"])
    wrong = confusion - np.diag(confusion.diagonal())
    worst = np.column_stack(np.unravel_index(np.argsort(-wrong, None, kind="stable")[:CONFUSIONS], wrong.shape))
    environment = jinja2.Environment(loader=jinja2.PackageLoader("harrec.report", "."), autoescape=True)
    environment.filters["percent"] = lambda share: "\N{EN DASH}" if share is None else f"{share:.1%}"
    page = environment.get_template("report.html").render(
        name=Path(settings.run_dir).resolve().name,
        settings=settings,
        metrics=metrics,
        results=result_rows(metrics),
        classes=zip(classes, confusion.sum(1), metrics["precision"], metrics["recall"], strict=True),
        confusions=[(classes[i], classes[j], wrong[i, j]) for i, j in worst if wrong[i, j]],
        mistakes=_mistakes(scores, scores.fused[settings.fusion]),
        classifiers={PRESETS[name].title: row for name, row in classifiers.items()},
        chosen=PRESETS[streams["resnet"]["classifier"]].title if classifiers else "",
        pictures={name: _embedded(draw) for name, draw in pictures.items()},
        flags=flag_lines(settings),
    )
    write_text(path, page)


def enhancement_figure(flow: Extractor, clip: Clip, alphas: Sequence[float], target: charts.Target) -> None:
    """Paper 1's figure 4, for the start of one clip."""
    video, size = FileVideo(clip.path, clip.start, clip.end), flow.stream.settings.frame_size
    prepared = next(flow.prepared(clip))
    steps = flow.stream.graph.sample(video.times, video.duration).numpy()[: len(prepared), 0]
    frames = next(feed(video, [steps], flow.stream.settings))
    shown = drawing.spread_columns({"frames": frames, "prepared": prepared}, 4).values()
    frames, prepared = (np.asarray(framing.centre(np.stack(each), size, size)) for each in shown)
    rows = drawing.motion_rows(frames, prepared, alphas)
    drawing.picture_grid({name: list(each) for name, each in rows.items()}, drawing.short(clip.name, 60), target)


def time_chart(classifiers: Mapping[str, Mapping[str, Any]], title: str, target: charts.Target) -> None:
    seconds = {"": [row["test_seconds"] for row in classifiers.values()]}
    charts.bars(seconds, [PRESETS[name].title for name in classifiers], "test time, seconds", title, target)


def _mistakes(scores: Scores, fused: np.ndarray) -> list[dict[str, Any]]:
    """The wrong answers that were given with most confidence."""
    wrong, dataset = np.flatnonzero(~scores.hits(fused)), scores.dataset
    rows = wrong[np.argsort(-fused[wrong].max(1), kind="stable")][:MISTAKES]
    return [
        {"clip": clip, "predicted": dataset.classes[p.argmax()], "probability": p.max(), "picture": _thumbnails(clip)}
        for clip, p in zip((dataset.clips[i] for i in scores.clips[rows]), fused[rows], strict=True)
    ]


def _thumbnails(clip: Clip) -> str:
    video = FileVideo(clip.path, clip.start, clip.end)
    frames = video.frames([len(video.times) * n // 6 for n in (1, 3, 5)], square_pixels=True)
    size = (int(np.clip(THUMBNAIL * video.width * video.stretch / video.height, 8, 4 * THUMBNAIL)), THUMBNAIL)
    strip = np.hstack([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames])
    return "data:image/jpeg;base64," + base64.b64encode(cv2.imencode(".jpg", strip[..., ::-1])[1].tobytes()).decode()


def _embedded(draw: Callable[[io.BytesIO], None]) -> str:
    buffer = io.BytesIO()
    draw(buffer)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
