"""CVAT for video. An action is a run of frames in which one attribute of a track keeps its value."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from harrec.core.errors import HarrecError
from harrec.data.folders import SPLITS
from harrec.data.formats.collector import Collector
from harrec.data.formats.document import Document
from harrec.data.formats.values import plain
from harrec.data.times import start_of_frame
from harrec.data.tracks import Track
from harrec.video.recording import Recording

TRACK_LABEL = "label"  # In --tiers, it stands for the track's own label.
ACTION_NAMES = ("action", "actions", "activity", "behavior", "behaviour")
NO_ACTION = ("", "__undefined__", "false")
FREE_INPUTS = ("text", "number")  # Such attributes hold ids and remarks as a rule.
OLD_DECLARATION = re.compile(r"[~@](\w+)=([^:]+):")  # As in ~select=action:standing,walking


@dataclass(frozen=True)
class Task:
    names: tuple[str, ...]  # What its video may be called.
    step: int
    offset: int  # A project's export numbers frames on from one task of a subset to the next.
    split: str
    size: tuple[int, int] | None = None  # The width and height of the frames that were drawn on.


def recognises(document: Document) -> bool:
    return document.xml is not None and document.xml.tag == "annotations" and document.xml.find("meta") is not None


def read(document: Document, found: Collector) -> None:
    root = document.xml
    assert root is not None
    if root.find("image") is not None:
        raise HarrecError(f"{found.path} is CVAT for images, which has no tracks. Export it as CVAT for video 1.1.")
    tasks, chosen = _tasks(root), sorted(_choose(root, found))
    for count, track in enumerate(root.findall("track")):
        subject = f"{track.get('label')} {track.get('id', count)}"
        with found.at(f"track {subject}"):
            task = tasks[track.attrib["task_id"]] if len(tasks) > 1 else next(iter(tasks.values()))
            if runs := [run for attribute in chosen for run in _runs(track, attribute, task.step)]:
                video = found.video(*task.names)
                recording = found.open(video, "the frame rate")
                drawn = _drawn(track, subject, task, recording)
                for label, first, stop in runs:
                    start, end = (start_of_frame(frame - task.offset, recording) for frame in (first, stop))
                    found.add(video, label, start, end, subject, task.split, drawn)


def _drawn(track: Element, subject: str, task: Task, recording: Recording) -> Track | None:
    """The boxes round the track's shapes, in the video's pixels even if it was scaled since."""
    shapes = (shape for shape in track.findall("*[@frame]") if shape.get("outside") != "1")
    boxes = {int(shape.attrib["frame"]) - task.offset: box for shape in shapes if (box := _box(shape))}
    if not boxes:
        return None
    frames, size = sorted(boxes), (recording.width, recording.height)
    times = np.array([start_of_frame(frame, recording) for frame in frames])
    scale = np.tile(np.divide(size, task.size or size), 2)
    end = start_of_frame(frames[-1] + task.step, recording)
    return Track(subject, times, np.array([boxes[frame] for frame in frames]) * scale, end)


def _box(shape: Element) -> list[float]:
    """Left, top, right and bottom of a box, a polygon or a skeleton. It is empty for any other shape."""
    if "xtl" in shape.attrib:
        return [_pixels(shape.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr")]
    lists = (part.attrib["points"] for part in shape.iter() if "points" in part.attrib and part.get("outside") != "1")
    points = np.array([list(map(_pixels, point.split(","))) for points in lists for point in points.split(";")])
    return [*points.min(0), *points.max(0)] if len(points) else []


def _pixels(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"the coordinate {text} is not a number. Correct it, or export the file again") from None


def _tasks(root: Element) -> dict[str, Task]:
    tasks, next_frame = {}, dict[str, int]()
    for task in root.findall("meta/project/tasks/task") or root.findall("meta/task") or root.findall("meta/job"):
        names = (task.findtext("source", ""), root.findtext("meta/source", ""), task.findtext("name", ""))
        stated_step = re.search(r"step\s*=\s*(\d+)", task.findtext("frame_filter", ""))
        step, subset = int(stated_step[1]) if stated_step else 1, task.findtext("subset", "")
        offset = next_frame.get(subset, 0)
        next_frame[subset] = offset + int(task.findtext("start_frame") or 0) + step * int(task.findtext("size") or 0)
        stated_size = next(task.iter("original_size"), root.find("meta/original_size"))
        tasks[task.findtext("id", "")] = Task(names, step, offset, SPLITS.get(subset.lower(), ""), _size(stated_size))
    return tasks or {"": Task((), step=1, offset=0, split="")}


def _size(stated: Element | None) -> tuple[int, int] | None:
    if stated is None:
        return None
    width, height = (int(stated.findtext(side) or 0) for side in ("width", "height"))
    return (width, height) if width and height else None


def _choose(root: Element, found: Collector) -> set[str]:
    used = dict.fromkeys(
        attribute.get("name", "")
        for track in root.findall("track")
        for attribute in track.iter("attribute")
        if (attribute.text or "").strip() not in NO_ACTION
    )
    inputs = dict(map(_declaration, root.findall("meta//attribute")))
    named = [name for name in used if plain(name) in ACTION_NAMES]
    likely = named or [name for name in used if inputs.get(name) not in FREE_INPUTS] or [TRACK_LABEL]
    offered = dict.fromkeys([*likely, *used, *inputs, TRACK_LABEL])
    chosen = found.choose("attributes", offered, likely if len(likely) == 1 else None)
    if not found.tiers.wanted and (others := [name for name in (*used, TRACK_LABEL) if name not in chosen]):
        found.note(f"the actions are read from {likely[0]}. --tiers can also name {', '.join(others)}")
    return chosen


def _declaration(attribute: Element) -> tuple[str, str]:
    """An attribute's name and its kind of input."""
    if old := OLD_DECLARATION.match(attribute.text or ""):
        return old[2], old[1]
    return attribute.findtext("name", ""), attribute.findtext("input_type", "")


def _runs(track: Element, attribute: str, step: int) -> Iterator[tuple[str, int, int]]:
    """Yields each label with its first frame, and the frame after its last."""
    shapes = sorted(track.findall("*[@frame]"), key=lambda shape: int(shape.attrib["frame"]))
    value = _value(track, attribute, track.attrib["label"] if attribute == TRACK_LABEL else "")
    changes: list[tuple[int, str]] = []
    for shape in shapes:
        value = _value(shape, attribute, value)
        label = "" if shape.get("outside") == "1" else value
        if not changes or changes[-1][1] != label:
            changes.append((int(shape.attrib["frame"]), label))
    if shapes:
        changes.append((int(shapes[-1].attrib["frame"]) + step, ""))
    for (first, label), (stop, _) in itertools.pairwise(changes):
        if label not in NO_ACTION:
            yield attribute if label == "true" else label, first, stop  # A ticked checkbox is its own name.


def _value(element: Element, attribute: str, otherwise: str) -> str:
    values = (child.text or "" for child in element.findall("attribute") if child.get("name") == attribute)
    return next(values, otherwise).strip()
