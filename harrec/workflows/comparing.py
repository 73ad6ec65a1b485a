"""Set the timelines that a recogniser found beside the annotations."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harrec.data.clips import Dataset
from harrec.data.listing import short_names
from harrec.extraction.annotated import Stretch
from harrec.inference.labelling import Labelling
from harrec.inference.timeline import segments_of
from harrec.reporting.ethogram import Bout, Ethogram
from harrec.scoring.timelines import Frames, score_timelines
from harrec.video.recording import ROUNDING


@dataclass(frozen=True)
class Comparison:
    frames: list[Frames]
    ethograms: list[Ethogram]
    classes: Sequence[str]  # Without the background.

    def to_json(self) -> dict[str, Any]:
        figures = score_timelines(self.frames).to_json(self.classes)
        return {"recordings": len({each.name for each in self.ethograms}), **figures}


def compare(
    dataset: Dataset,
    tests: Iterable[tuple[Stretch[Labelling], Collection[int]]],
    classes: Sequence[str],
    backgrounds: Collection[str | None],
) -> Comparison:
    """Each test is a labelled stretch, and the clips by which it is scored. `classes` are the recogniser's."""
    actions = [name for name in classes if name not in backgrounds]
    columns = [classes.index(name) for name in actions]
    names, frames, ethograms = short_names(clip.path for clip in dataset.clips), [], []
    for stretch, tested in tests:
        video, path, labelling = stretch.footage.video, stretch.footage.path, stretch.made
        track = stretch.footage.track
        assert path
        first, last = (video.origin + edge for edge in stretch.span)
        inside = [
            (number, (dataset.clips[number].label, start, min(end, last)))
            for number, start, end in zip(*dataset.spans_in(path, track), strict=True)
            if start < last and end > first
        ]
        bouts = [bout for number, bout in inside if number in tested]
        if not bouts:
            continue
        times = video.times[slice(*np.searchsorted(video.times, stretch.span))]
        truth, known = _mark_frames(video.origin + times, bouts, actions)
        steps = labelling.steps_at(times)
        frames.append(
            Frames(truth, labelling.present[steps][:, columns], labelling.probabilities[steps][:, columns], known)
        )
        if len(bouts) < len(inside):  # The rest of the recording was learnt from, so it is not shown.
            first, last = min(start for _, start, _ in bouts), max(end for _, _, end in bouts)
        found = [
            (s.label, s.start, s.end) for s in segments_of(labelling, classes, path, video.origin) if not s.unknown
        ]
        annotated = [bout for bout in bouts if bout[0] in actions]
        ethograms.append(Ethogram(names[path], first, last, found, annotated, track.subject if track else None))
    return Comparison(frames, sorted(ethograms, key=lambda each: (each.name, each.start)), actions)


def _mark_frames(times: np.ndarray, bouts: Sequence[Bout], actions: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which actions each frame shows, and whether any bout covers it, be it only the background's."""
    truth, known = np.zeros((len(times), len(actions)), bool), np.zeros(len(times), bool)
    edges = np.searchsorted(times + ROUNDING, [bout[1:] for bout in bouts])
    for (label, _, _), (first, stop) in zip(bouts, edges, strict=True):
        known[first:stop] = True
        if label in actions:
            truth[first:stop, actions.index(label)] = True
    return truth, known
