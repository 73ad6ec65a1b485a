"""What the pass tells the session as it goes. The pass runs in a process of its own, so all of this is plain data."""

from dataclasses import dataclass

from harrec.data.tracks import Track
from harrec.labelling.passages import Passage


@dataclass(frozen=True)
class Finished:
    """The pass has no more to say of this recording."""

    recording: str
    problem: str | None = None


@dataclass(frozen=True)
class Found:
    """The people of a recording. Their passages follow."""

    recording: str
    tracks: list[Track]


News = Found | Passage | Finished
