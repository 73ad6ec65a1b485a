"""The moments that the learner is fitted on: few enough that a fit takes no time that a person would notice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harrec.labelling.labels import Coverage, Labels, Span
from harrec.labelling.pool import Moment, Pool, spread

MOST_MOMENTS = 1200  # Past this, the commonest classes are thinned.
MOST_MOMENTS_A_SPAN = 8  # So a long, dull span does not crowd out short corrections.


@dataclass(frozen=True)
class Examples:
    spans: Sequence[Span]  # For each moment, the span that it was taken from.
    moments: Sequence[Moment]
    points: np.ndarray  # `[N, D]`.
    own: np.ndarray  # The class of each moment's span, `[N]`.
    truth: np.ndarray  # 1 for each class that a moment shows, and otherwise 0, `[N, classes]`.

    @classmethod
    def of(cls, pool: Pool, labels: Labels, spans: Sequence[Span], most: int = MOST_MOMENTS) -> "Examples":
        by_class: dict[str, list[Span]] = {name: [] for name in labels.classes}
        for span in map(pool.seen_as, spans):
            if span.view in pool.by_view:
                by_class[span.label].append(span)
        cap = _cap([MOST_MOMENTS_A_SPAN * len(own) for own in by_class.values()], most)
        chosen = []
        for own in by_class.values():
            a_span = min(MOST_MOMENTS_A_SPAN, max(1, cap // max(len(own), 1)))
            chosen += [(span, moment) for span in spread(own, cap) for moment in pool.moments_in(span, a_span)]
        taken_from, moments = [span for span, _ in chosen], [moment for _, moment in chosen]
        classes = np.array([labels.classes.index(span.label) for span in taken_from], int)
        truth = np.eye(len(labels.classes), dtype=np.float32)[classes]
        if labels.may_overlap:
            truth = np.maximum(truth, _classes_at(moments, list(by_class.values())))
        return cls(taken_from, moments, pool.points_at(moments), classes, truth)

    @cached_property
    def likeness(self) -> np.ndarray:
        """`[N, N]`."""
        return self.points @ self.points.T


def _cap(counts: Sequence[int], total: int) -> int:
    """The highest cap on each count that keeps their sum within `total`."""
    caps = np.arange(1, total + 1)
    return max(1, int(np.sum(np.minimum(counts, caps[:, None]).sum(1) <= total)))


def _classes_at(moments: Sequence[Moment], spans_by_class: Sequence[Sequence[Span]]) -> np.ndarray:
    shown = np.zeros((len(moments), len(spans_by_class)), np.float32)
    for column, coverage in enumerate(map(Coverage, spans_by_class)):
        for row, (passage, number) in enumerate(moments):
            time = float(passage.times[number])
            shown[row, column] = not coverage.uncovered(Span(passage.view, time, time + 1e-6, ""))
    return shown
