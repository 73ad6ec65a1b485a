"""Every change that a user can make. Each takes labels and gives new ones, or raises `HarrecError`."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harrec.core.errors import HarrecError
from harrec.data.cells import tidy
from harrec.labelling.labels import ACCEPTED, MARKED, Coverage, Labels, Span, uncovered

MOST_CLASSES, LONGEST_NAME = 500, 100


def mark(labels: Labels, span: Span) -> Labels:
    """Adds a span, and cuts away whatever cannot share its time."""
    _require_class(labels, span.label)
    if not span.start < span.end:
        raise HarrecError("A span must end after it starts.")
    spans = [span._replace(group=span.group or labels.groups.get(span.view.recording, ""))]
    for other in labels.spans:
        gives_way = other.overlaps(span) and _exclude(labels, span, other)
        spans += uncovered(other, [span]) if gives_way else [other]
    return _with_spans(labels, spans)


def change(labels: Labels, old: Span, new: Span) -> Labels:
    """Moves or relabels a span. Whoever made it, it now counts as marked by a person."""
    kept = _find(labels, old)
    return mark(delete(labels, old), new._replace(origin=MARKED, group=kept.group, box=kept.box))


def split(labels: Labels, span: Span, time: float) -> Labels:
    span = _find(labels, span)
    if not span.start < time < span.end:
        raise HarrecError("Put the playhead inside the span to split it.")
    return _with_spans(labels, [*delete(labels, span).spans, span._replace(end=time), span._replace(start=time)])


def delete(labels: Labels, span: Span) -> Labels:
    span = _find(labels, span)
    return replace(labels, spans=tuple(other for other in labels.spans if other != span))


def accept(labels: Labels, proposals: Sequence[Span]) -> Labels:
    """Proposals only fill time that has no label, so they never take the place of what a person said."""
    labelled, added = Coverage(labels.spans), list[Span]()
    for proposal in sorted(proposals):
        _require_class(labels, proposal.label)
        proposal = proposal._replace(origin=ACCEPTED, group=labels.groups.get(proposal.view.recording, ""))
        rivals = [other for other in added if other.end > proposal.start and _exclude(labels, proposal, other)]
        added += [rest for part in labelled.uncovered(proposal) for rest in uncovered(part, rivals)]
    return _with_spans(labels, [*labels.spans, *added])


def reject(labels: Labels, proposal: Span) -> Labels:
    """It says only what the footage is not, so the footage stays unlabelled."""
    _require_class(labels, proposal.label)
    return replace(labels, rejected=(*labels.rejected, proposal))


def add_class(labels: Labels, name: str) -> Labels:
    if len(labels.classes) >= MOST_CLASSES:
        raise HarrecError(f"There may be at most {MOST_CLASSES} classes. Merge some.")
    new = _new_name(name, labels.classes)
    renamed = {former: present for former, present in labels.renamed.items() if former != new}
    return replace(labels, classes=(*labels.classes, new), renamed=renamed)


def rename_class(labels: Labels, old: str, name: str) -> Labels:
    _require_action(labels, old)
    new = _new_name(name, [other for other in labels.classes if other != old])
    classes = tuple(new if other == old else other for other in labels.classes)
    return _relabelled(replace(labels, classes=classes), old, new)


def merge_class(labels: Labels, old: str, into: str) -> Labels:
    """Where spans of the two then exclude each other, those that were `old` give way."""
    _require_action(labels, old)
    _require_class(labels, into)
    if old == into:
        raise HarrecError("Choose another class to merge into.")
    spans = [span for span in labels.spans if span.label != old]
    for span in (span for span in labels.spans if span.label == old):
        others = (other for other in labels.by_view[span.view] if other.label != old)
        spans += uncovered(span, (other for other in others if into in (other.label, labels.background)))
    return _relabelled(_without_class(replace(labels, spans=tuple(spans)), old), old, into)


def remove_class(labels: Labels, name: str) -> Labels:
    _require_action(labels, name)
    if any(span.label == name for span in labels.spans):
        raise HarrecError(f"{name} still has labels. Merge it into another class, or delete them first.")
    return _without_class(labels, name)


def allow_overlaps(labels: Labels, allowed: bool) -> Labels:
    """It holds for the edits that follow."""
    return replace(labels, may_overlap=allowed)


def _exclude(labels: Labels, first: Span, second: Span) -> bool:
    """Whether their classes cannot share time."""
    return not labels.may_overlap or first.label == second.label or labels.background in (first.label, second.label)


def _with_spans(labels: Labels, spans: Iterable[Span]) -> Labels:
    return replace(labels, spans=tuple(sorted(spans)))


def _without_class(labels: Labels, name: str) -> Labels:
    return replace(
        labels,
        classes=tuple(other for other in labels.classes if other != name),
        rejected=tuple(span for span in labels.rejected if span.label != name),
    )


def _relabelled(labels: Labels, old: str, new: str) -> Labels:
    def relabel(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(sorted(span._replace(label=new) if span.label == old else span for span in spans))

    renamed = {old: new} | {former: new if present == old else present for former, present in labels.renamed.items()}
    return replace(labels, spans=relabel(labels.spans), rejected=relabel(labels.rejected), renamed=renamed)


def _find(labels: Labels, wanted: Span) -> Span:
    """A span is known by its place and its class."""
    for span in labels.by_view.get(wanted.view, ()):
        if (span.start, span.end, span.label) == (wanted.start, wanted.end, wanted.label):
            return span
    raise HarrecError("That span is no longer there.")


def _require_class(labels: Labels, name: str) -> None:
    if name not in labels.classes:
        raise HarrecError(f"There is no class {name}. Add it first.")


def _require_action(labels: Labels, name: str) -> None:
    _require_class(labels, name)
    if name == labels.background:
        raise HarrecError(f"{name} stands for footage in which nothing goes on, and stays as it is.")


def _new_name(typed: str, taken: Sequence[str]) -> str:
    """Training refuses names that differ only in case."""
    name = tidy(typed)
    if not 0 < len(name) <= LONGEST_NAME or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise HarrecError(f"A class needs a name of 1 to {LONGEST_NAME} printable characters.")
    if name.casefold() in map(str.casefold, taken):
        raise HarrecError(f"There is already a class {name}. Choose another name, or merge the two.")
    return name
