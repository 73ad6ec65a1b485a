"""Turn an untrimmed video into labelled segments."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harrec.data.annotation import Annotation
from harrec.data.timelines import block_seconds, gaps
from harrec.data.tracks import Track
from harrec.extraction.features import RecordingFeatures, recording_features
from harrec.extraction.footage import Footage, Person
from harrec.extraction.moments import pieces_of
from harrec.heads.decoding import runs_of
from harrec.heads.novelty import FAR, IDLE
from harrec.inference.labelling import Labelling, Window, label_pieces
from harrec.inference.people import NOBODY, NOBODY_IN_VIEW, finder_of
from harrec.inference.recognizer import Recognizer
from harrec.inference.windows import label_by_windows
from harrec.video.reader import Video
from harrec.video.recording import ROUNDING

UNKNOWN = "unknown"


@dataclass(frozen=True, kw_only=True)
class Segment(Annotation):
    """An annotation that a recogniser made."""

    start: float
    end: float
    confidence: float  # The label's mean probability or, for unknown footage, how surely it shows no class.
    unknown_reason: str | None = None  # If there is one, `unknown` is true.

    @property
    def unknown(self) -> bool:
        return self.unknown_reason is not None

    def in_words(self) -> str:
        if self.unknown_reason == NOBODY_IN_VIEW:
            return NOBODY_IN_VIEW
        return f"{self.label} ({self.unknown_reason})" if self.unknown else self.label


@dataclass(frozen=True)
class Timeline:
    """What happens when in one video. Times are seconds on the player's clock."""

    video: Video
    path: Path | None  # None for frames that were given as an array.
    segments: tuple[Segment, ...]  # They cover the video, by their starts. They overlap if the run's labels did.
    windows: tuple[Window, ...]  # The spans that the recogniser was asked about, each with its `prediction`.
    track: Track | None = None  # Whose timeline it is, or None for the whole picture's.
    people: tuple["Timeline", ...] | None = None  # With --subjects=people, each person's own.


def build(recognizer: Recognizer, footage: Footage, window: float | None = None, hop: float | None = None) -> Timeline:
    """`window` and `hop` are seconds, for a recogniser that learnt from clips."""
    if (finder := finder_of(recognizer)) and not footage.track:
        people = tuple(
            build(recognizer, Person.seen_in(footage, track), window, hop) for track in finder.tracks(footage)
        )
        return _of_everyone(footage, people)
    with recording_features(recognizer.recording_pass(footage)) as features:
        labelling = label(recognizer, features, window, hop)
    origin = footage.video.origin
    windows = (
        Window(round(origin + start, 6), round(origin + end, 6), found) for start, end, found in labelling.windows
    )
    segments = segments_of(labelling, recognizer.classes, footage.path, origin)
    if footage.track:
        segments = tuple(dataclasses.replace(segment, subject=footage.track.subject) for segment in segments)
    return Timeline(footage.video, footage.path, segments, tuple(windows), footage.track)


def _of_everyone(footage: Footage, people: tuple[Timeline, ...]) -> Timeline:
    segments, video = [segment for person in people for segment in person.segments], footage.video
    extent = round(video.origin, 3), round(video.origin + video.duration, 3)
    segments += (
        Segment(path=footage.path, label=NOBODY, start=start, end=end, confidence=1.0, unknown_reason=NOBODY_IN_VIEW)
        for start, end in gaps([(segment.start, segment.end) for segment in segments], extent)
        if end - start > ROUNDING
    )
    segments.sort(key=lambda segment: segment.start)
    return Timeline(video, footage.path, tuple(segments), (), people=people)


def label(
    recognizer: Recognizer, features: RecordingFeatures, window: float | None = None, hop: float | None = None
) -> Labelling:
    if recognizer.sequence is None:
        return label_by_windows(recognizer, features, window, hop)
    pieces = pieces_of(features, block_seconds(recognizer.window))
    return _with_novelty(
        recognizer, features, label_pieces(recognizer.sequence, pieces, features.end, recognizer.background)
    )


def _with_novelty(recognizer: Recognizer, features: RecordingFeatures, labelling: Labelling) -> Labelling:
    """Asks about each segment as a clip, and withdraws those that are like nothing in training, or idle."""
    present, reasons, doubts, windows = labelling.present.copy(), labelling.reasons.copy(), labelling.doubts.copy(), []
    for track in present.T:
        for first, stop in runs_of(track):
            start, end = labelling.edges[[first, stop]].tolist()
            windows.append(Window(start, end, recognizer.answer(features.of_window(start, end))))
            reason = windows[-1].prediction.unknown_reason
            if reason == FAR or (reason == IDLE and recognizer.background is None):
                track[first:stop], reasons[first:stop], doubts[first:stop] = False, reason, 1.0
    windows.sort(key=lambda window: window.start)
    return dataclasses.replace(labelling, present=present, reasons=reasons, doubts=doubts, windows=windows)


def segments_of(labelling: Labelling, classes: Sequence[str], path: Path | None, origin: float) -> tuple[Segment, ...]:
    edges, segments = (origin + labelling.edges).round(3), []
    tracks = [*zip(classes, labelling.present.T, labelling.probabilities.T, strict=True)]
    for name, present, confidences in [*tracks, (None, labelling.present.sum(1) == 0, labelling.doubts)]:
        for first, stop in runs_of(present):
            segments.append(
                Segment(
                    path=path,
                    label=UNKNOWN if name is None else name,
                    start=float(edges[first]),
                    end=float(edges[stop]),
                    confidence=float(np.mean(confidences[first:stop])),
                    unknown_reason=Counter(labelling.reasons[first:stop]).most_common(1)[0][0]
                    if name is None
                    else None,
                )
            )
    return tuple(sorted(segments, key=lambda segment: (segment.start, segment.end)))
