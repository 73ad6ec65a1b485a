"""From what the page sends to edits of the labels."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from harrec.core.errors import HarrecError
from harrec.labelling import edits
from harrec.labelling.labels import Labels, Span, View
from harrec.labelling.library import nearest_edge, on_frames
from harrec.workflows.label.session import Session

T = TypeVar("T")


class Message:
    """A JSON object from the page. Each field is checked as it is taken."""

    def __init__(self, values: Any, session: Session) -> None:
        if not isinstance(values, Mapping):
            raise _malformed("body")
        self._values, self._session = values, session

    def get(self, name: str, kind: type[T]) -> T:
        if not isinstance(value := self._values.get(name), kind):
            raise _malformed(name)
        return value

    def time(self, name: str) -> float:
        value = self._values.get(name)
        if not isinstance(value, int | float) or not abs(value) < 1e9 or not math.isfinite(value):
            raise _malformed(name)
        return float(value)

    def span(self, name: str = "span") -> Span:
        return Message(self._values.get(name), self._session)._as_span()

    def spans(self, name: str) -> list[Span]:
        return [Message(each, self._session)._as_span() for each in self.get(name, list)]

    def placed(self, span: Span) -> Span:
        """A span that is to be made: on whole frames of a recording, and of somebody who is in it."""
        session, (name, subject) = self._session, span.view
        tracks = session.tracks.get(name, {})
        if subject not in tracks and span.view not in session.ledger.labels.by_view and (subject or session.by_person):
            raise HarrecError("A span belongs to a person. Click one, once the people of this recording are found.")
        if track := tracks.get(subject):
            span = span._replace(start=max(span.start, track.start), end=min(span.end, track.end))
        return on_frames(span, session.library.open(name))

    def edge(self, span: Span) -> float:
        return nearest_edge(self.time("time"), self._session.library.open(span.view.recording))

    def _as_span(self) -> Span:
        view = View(self.get("recording", str), self.get("subject", str))
        return Span(view, self.time("start"), self.time("end"), self.get("label", str))


EDITS: dict[str, Callable[[Labels, Message], Labels]] = {
    "mark": lambda labels, given: edits.mark(labels, given.placed(given.span())),
    "change": lambda labels, given: edits.change(labels, given.span(), given.placed(given.span("into"))),
    "split": lambda labels, given: edits.split(labels, given.span(), given.edge(given.span())),
    "delete": lambda labels, given: edits.delete(labels, given.span()),
    "accept": lambda labels, given: edits.accept(labels, [given.placed(span) for span in given.spans("spans")]),
    "reject": lambda labels, given: edits.reject(labels, given.placed(given.span())),
    "add_class": lambda labels, given: edits.add_class(labels, given.get("name", str)),
    "rename_class": lambda labels, given: edits.rename_class(labels, given.get("name", str), given.get("into", str)),
    "merge_class": lambda labels, given: edits.merge_class(labels, given.get("name", str), given.get("into", str)),
    "remove_class": lambda labels, given: edits.remove_class(labels, given.get("name", str)),
    "allow_overlaps": lambda labels, given: edits.allow_overlaps(labels, given.get("allowed", bool)),
}


def carry_out(message: Message, session: Session) -> None:
    """When it returns, the change is saved."""
    action = message.get("action", str)
    if action in EDITS:
        session.edit(lambda labels: EDITS[action](labels, message))
    elif action in ("undo", "redo"):
        travel = session.ledger.undo if action == "undo" else session.ledger.redo
        travel(message.get("revision", int))
        session.touch()
    else:
        raise _malformed("action")


def _malformed(name: str) -> HarrecError:
    return HarrecError(f"The request's {name} is missing or wrong. Reload the page.")
