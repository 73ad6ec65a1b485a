"""Give spans that were imported, or saved in an earlier sitting, to the people who are tracked now."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harrec.data.clips import Clip
from harrec.data.subjects import assign
from harrec.data.tracks import Track
from harrec.labelling.labels import Labels, Span, View


def link(labels: Labels, recording: str, tracks: Sequence[Track], subject_class: str) -> Labels:
    """A span with a box goes to the person whom training would choose. Other spans stay as they are."""

    def linked(span: Span) -> Span:
        if span.view.recording != recording or not span.box:
            return span
        drawn = Track(span.view.subject, np.array([span.middle]), np.array([span.box]), span.middle)
        clip = Clip(path=Path(recording), name=recording, label=span.label, start=span.start, end=span.end, drawn=drawn)
        found = assign(clip, (span.start, span.end), tracks, subject_class, in_parts=False)
        return span._replace(view=View(recording, found[0].track.subject)) if found and found[0].track else span

    return replace(labels, spans=tuple(sorted(map(linked, labels.spans))))
