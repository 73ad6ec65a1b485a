"""The pass over annotated recordings. Only the parts that hold an annotation, or lie next to one, are read."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.data import fingerprints
from harrec.data.clips import Clip
from harrec.extraction.clips import ClipFeatures
from harrec.extraction.features import RecordingFeatures, Span, recording_features
from harrec.extraction.footage import ClipsOfFile, Footage, file_by_file
from harrec.extraction.recordings import RecordingPass

T = TypeVar("T")


@dataclass(frozen=True)
class Stretch(Generic[T]):
    """An unbroken part of a recording, and what was made of its features."""

    footage: Footage  # The whole recording, or the whole view of one person in it.
    span: Span
    made: T


def extract_annotated(
    clips: Sequence[Clip],
    start_pass: Callable[[Footage], RecordingPass],
    make: Callable[[RecordingFeatures], T],
    needs_fingerprint: Callable[[Clip], bool],
    cache: Cache,
) -> tuple[list[ClipFeatures | VideoError], list[Stretch[T]]]:
    """Returns each clip's features, pooled from its recording's, and the stretches that were read."""
    found: dict[int, ClipFeatures | VideoError] = {}
    stretches = []
    for file in file_by_file(clips, cache):
        footage, spans = file.footage, _spans(file)
        one_pass = start_pass(footage)
        for parts in one_pass.parts_around(list(spans.values())):
            start, end = one_pass.span(parts)
            inside = {position: span for position, span in spans.items() if start <= span[0] < end}
            try:
                with recording_features(one_pass, parts) as features:
                    stretches.append(Stretch(footage, (start, end), make(features)))
                    windows = features.of_windows(list(inside.values()))
                    for (position, span), window in zip(inside.items(), windows, strict=True):
                        marks = _fingerprint(features, span) if needs_fingerprint(clips[position]) else None
                        found[position] = dataclasses.replace(window, fingerprint=marks)
            except VideoError as error:
                found |= dict.fromkeys(inside, error)
    return [found[position] for position in range(len(clips))], stretches


def _spans(file: ClipsOfFile) -> dict[int, Span]:
    starts = {position: file.whole.times[footage.first_frame] for position, footage in file.spans.items()}
    return {position: (start, start + file.spans[position].video.duration) for position, start in starts.items()}


def _fingerprint(features: RecordingFeatures, span: Span) -> np.ndarray:
    """A grid has a fingerprint's rows, and a multiple of its columns."""
    frames = features.grids.within(*span)
    grids = features.grids.read(frames.start, frames.stop)
    cells = grids.reshape(len(grids), fingerprints.CELLS, -1).mean(-1)
    return fingerprints.fingerprint(zip(features.grids.times[frames.start : frames.stop].tolist(), cells, strict=True))
