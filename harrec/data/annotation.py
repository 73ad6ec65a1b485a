"""Everything that has a label is an annotation on a recording."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Annotation:
    """A label on the span `[start, end)` of a recording, in seconds on the player's clock.

    A trimmed clip is a recording with one annotation that covers it.
    """

    path: Path | None  # None for frames that were given as an array.
    label: str
    start: float | None = None  # None: from the recording's start.
    end: float | None = None  # None: to its end.
    subject: str | None = None  # Who acts. None: the whole scene.
