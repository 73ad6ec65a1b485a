"""Label Studio's timeline labels. Their frames count from 1, include the last, and run at the project's own rate."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from harrec.core.errors import HarrecError
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document, parse_xml
from harrec.data.formats.values import number, plain
from harrec.data.formats.videos import has_video_suffix
from harrec.data.listing import some

DEFAULT_FPS = 24.0  # What Label Studio plays at when the <Video> tag gives no frameRate.
RATE_NAMES = ("fps", "framerate")
UPLOAD_PREFIX = re.compile(r"^.*upload/(\d+/)?[0-9a-f]{8}-")


@dataclass(frozen=True)
class Task:
    name: str
    data: dict[str, Any]
    annotations: list[dict[str, Any]]
    config: str = ""  # The labelling interface's XML, which only some exports hold.


def recognises(document: Document) -> bool:
    return any(_task(item) for item in _items(document))


def read(document: Document, found: Collector) -> None:
    tasks = _tasks(document, found)
    results = [result for _, results in tasks for result in results]
    controls = sorted({result["from_name"] for result in results if result.get("type") == "timelinelabels"})
    if results and not controls:
        raise HarrecError(f"{found.path} has no timeline labels. Mark the actions with a <TimelineLabels> tag.")
    chosen = found.choose("timeline controls", controls, controls if len(controls) < 2 else None)
    if controls and not chosen:
        return
    rate_assumed = []
    for task, results in tasks:
        with found.at(task.name):
            video, fps = _video(task, found), _stated_rate(task)
            regions = [result["value"] for result in results if result.get("from_name") in chosen]
            if regions and fps is None:
                rate_assumed.append(video.name)
            for region in regions:
                _add(region, video, fps or found.open(video, "the frame rate").fps, found)
            found.listing.throughout.add(video)
    if rate_assumed:
        found.note(
            f"it gives no frame rate, so each video's own is used: {some(rate_assumed)}. If the project's frameRate "
            f"was another ({DEFAULT_FPS:g} unless it was set), add it to each task's data as fps"
        )


def _items(document: Document) -> list[Any]:
    return document.json if isinstance(document.json, list) else [document.json]


def _task(item: Any) -> Task | None:
    """One item of any of Label Studio's layouts."""
    match item:
        case {"data": dict(data), "annotations": list(annotations)}:  # The JSON export.
            return Task(f"task {item.get('id')}", data, annotations)
        case {"task": {"data": dict(data)} as task, "annotation": dict(annotation)}:  # A webhook's message.
            config = item.get("project", {}).get("label_config", "")
            return Task(f"task {task.get('id')}", data, [annotation], config)
        case {"task": {"data": dict(data)} as task, "result": list()}:  # A file in target storage.
            return Task(f"task {task.get('id')}", data, [item])
        case {"annotation_id": _}:  # JSON-MIN, in which each control's regions lie beside the data.
            results = [
                {"type": "timelinelabels", "from_name": control, "value": region}
                for control, regions in item.items()
                if isinstance(regions, list)
                for region in regions
                if isinstance(region, dict) and "ranges" in region
            ]
            return Task(f"task {item.get('id')}", item, [item | {"result": results}] if results else [])
    return None


def _tasks(document: Document, found: Collector) -> list[tuple[Task, list[dict[str, Any]]]]:
    """Each task that was submitted, with the results of its ground truth, or else of its newest annotation."""
    tasks: dict[tuple[str, ...], Task] = {}
    for task in filter(None, map(_task, _items(document))):
        # JSON-MIN repeats a task for each of its annotations.
        first = tasks.setdefault((task.name, *_addresses(task)), task)
        if first is not task:
            first.annotations.extend(task.annotations)
    submitted, unfinished, repeated = [], [], []
    for task in tasks.values():
        annotations = [annotation for annotation in task.annotations if not annotation.get("was_cancelled")]
        if not annotations:
            unfinished.append(task.name)
            continue
        if len(annotations) > 1:
            repeated.append(task.name)
        best = max(annotations, key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or ""))
        submitted.append((task, best["result"]))
    if unfinished:
        found.note(f"these were skipped or are not annotated, and are left out: {some(unfinished)}")
    if repeated:
        found.note(f"these have several annotations, so the ground truth or else the newest is read: {some(repeated)}")
    return submitted


def _addresses(task: Task) -> list[str]:
    values = [task.data["video"]] if "video" in task.data else task.data.values()
    return [value for value in values if isinstance(value, str) and has_video_suffix(value)]


def _video(task: Task, found: Collector) -> Path:
    addresses = _addresses(task)
    if len(addresses) != 1:
        raise ValueError(f"its data name {len(addresses)} videos. Put the one that was labelled in a field named video")
    address = addresses[0]
    if "/local-files/?d=" in address:
        return found.video(unquote(address.partition("?d=")[2]))
    if UPLOAD_PREFIX.match(address):
        return found.video(UPLOAD_PREFIX.sub("", unquote(address.partition("?")[0])), address)
    return found.video(address)


def _stated_rate(task: Task) -> float | None:
    rate = next((value for name, value in task.data.items() if plain(name) in RATE_NAMES), None)
    tag = parse_xml(task.config).find(".//Video") if task.config else None
    if tag is not None:
        rate = {name.lower(): value for name, value in tag.items()}.get("framerate", DEFAULT_FPS)
        if str(rate).startswith("$"):
            rate = task.data.get(str(rate)[1:], DEFAULT_FPS)
    if rate is None:
        return None
    fps = number(rate)
    if fps <= 0:
        raise ValueError(f"the frame rate {rate} is not above 0. Correct it")
    return max(fps, 1 / fps)  # Label Studio takes a rate below 1 for the length of a frame.


def _add(region: dict[str, Any], video: Path, fps: float, found: Collector) -> None:
    if not region.get("timelinelabels"):
        raise ValueError("a region has no label. Give it one, or delete it")
    for frames in region["ranges"]:
        start, end = max(number(frames["start"]) - 1, 0) / fps, number(frames["end"]) / fps
        for label in region["timelinelabels"]:
            found.add(video, label, start, end)
