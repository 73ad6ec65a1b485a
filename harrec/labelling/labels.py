"""A folder's labels at one instant. They never change: each edit makes new ones, so undoing is going back."""

import bisect
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

MARKED, ACCEPTED, IMPORTED = ORIGINS = ("marked", "accepted", "imported")
ROUNDING_SECONDS = 0.1


class View(NamedTuple):
    """What a label is about: the whole picture of a recording, or one person in it."""

    recording: str  # Its path from the folder.
    subject: str = ""  # Empty for the whole picture.


class Span(NamedTuple):
    """A class on `[start, end)`, in seconds on the player's clock."""

    view: View
    start: float
    end: float
    label: str
    origin: str = MARKED
    group: str = ""
    box: tuple[float, ...] = ()  # The subject's left, top, right and bottom at the span's middle, in pixels.

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def overlaps(self, other: "Span") -> bool:
        return self.view == other.view and self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Labels:
    """Time that no span covers is unknown. Only a span of the background class says that nothing goes on."""

    classes: tuple[str, ...]  # In the order of their keys. The first is the background.
    spans: tuple[Span, ...] = ()  # Sorted.
    rejected: tuple[Span, ...] = ()  # Proposals that the user has turned down.
    renamed: Mapping[str, str] = field(default_factory=dict)  # From former names, which a run may use, to present ones.
    may_overlap: bool = False  # Otherwise a new span cuts away those that it covers.

    @property
    def background(self) -> str:
        return self.classes[0]

    @cached_property
    def by_view(self) -> dict[View, list[Span]]:
        return spans_by_view(self.spans)

    @cached_property
    def groups(self) -> dict[str, str]:
        """The group that a new span of each recording joins, where imported labels name one."""
        return {span.view.recording: span.group for span in self.spans if span.group}

    def with_further(self, spans: Sequence[Span]) -> "Labels":
        """Adds spans as they are, and the classes that they need."""
        classes = tuple(dict.fromkeys([*self.classes, *sorted({span.label for span in spans})]))
        return replace(self, classes=classes, spans=tuple(sorted([*self.spans, *spans])))


class Coverage:
    """The time that some spans cover. It answers for thousands of other spans without going through them all."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._joined: dict[View, list[Span]] = {}
        for span in sorted(spans):
            joined = self._joined.setdefault(span.view, [])
            if joined and span.start <= joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
            else:
                joined.append(span)

    @property
    def spans(self) -> list[Span]:
        """Those that touch or overlap are joined into one."""
        return [span for joined in self._joined.values() for span in joined]

    def uncovered(self, span: Span) -> list[Span]:
        joined = self._joined.get(span.view, [])
        first = bisect.bisect_right(joined, span.start, key=lambda other: other.end)
        stop = bisect.bisect_left(joined, span.end, key=lambda other: other.start)
        return uncovered(span, joined[first:stop])


def spans_by_view(spans: Iterable[Span]) -> dict[View, list[Span]]:
    found: dict[View, list[Span]] = {}
    for span in spans:
        found.setdefault(span.view, []).append(span)
    return found


def uncovered(span: Span, others: Iterable[Span]) -> list[Span]:
    """The parts of `span` that none of the others overlaps."""
    parts, reached = [], span.start
    for other in sorted(filter(span.overlaps, others)):
        if other.start > reached:
            parts.append(span._replace(start=reached, end=other.start))
        reached = max(reached, other.end)
    if reached < span.end:
        parts.append(span._replace(start=reached))
    return parts


def overlap(spans: Iterable[Span]) -> bool:
    """Whether any two share more time than rounding explains."""
    pairs = itertools.pairwise(sorted(spans))
    return any(first.view == second.view and first.end - second.start > ROUNDING_SECONDS for first, second in pairs)
