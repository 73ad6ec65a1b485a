"""Labelled clips, and the ways in which a protocol splits them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from harrec.data.annotation import Annotation
from harrec.data.tracks import Track


@dataclass(frozen=True, kw_only=True)
class Clip(Annotation):
    """An annotation in a data set. The check cuts its end to the recording's, and fills in the fields from `digest`."""

    path: Path
    name: str  # Unique, and unchanged when the data folder moves.
    group: str = ""  # Clips of one group stay on one side of every split. Never empty after the check.
    split: str = ""  # "train", "val" or "test", where the user has chosen.
    origin: str = field(default="", compare=False)  # How the label was made, if a manifest says so.
    drawn: Track | None = field(default=None, compare=False, repr=False)  # The boxes by which it names its subject.
    track: Track | None = field(default=None, compare=False, repr=False)  # Whom the streams see. None: the scene.
    digest: str = ""  # Of the content, with `start` and `end` as they were written.
    seconds: float = 0.0
    frames: int = 0
    height: int = 0
    width: int = 0
    fingerprint: np.ndarray | None = field(default=None, compare=False, repr=False)  # None if it was not decoded.

    @property
    def recording(self) -> str:
        """The hash of the whole file."""
        return self.digest.split("#")[0]


@dataclass(frozen=True)
class Fold:
    """One split, as indices into `Dataset.clips`. Whatever is fitted or chosen uses `train` and `validation` only."""

    name: str
    train: tuple[int, ...]
    test: tuple[int, ...]
    validation: tuple[int, ...] = ()  # Empty: validation comes from `train`, in whole groups.
    part: str = ""  # The folds of a part are pooled, and the parts' figures averaged.
    by_frame: bool = False  # Every clip is in `train` and `test`, and its frames are divided between them.

    def on_both_sides(self, values: np.ndarray) -> np.ndarray:
        """Given a value for each clip, such as its group, returns those found both in `test` and outside it."""
        return np.intersect1d(values[list(self.test)], values[list(self.train + self.validation)])


@dataclass(frozen=True)
class Protocol:
    name: str
    description: str  # In plain words.
    folds: tuple[Fold, ...]
    refit: bool  # True: the saved recogniser is fitted on all clips. False: it is the first fold's.
    caveats: tuple[str, ...] = ()  # What the score does not prove. Every output repeats them.


@dataclass(frozen=True)
class Dataset:
    name: str
    clips: tuple[Clip, ...]
    classes: tuple[str, ...]
    skipped: tuple[tuple[str, str], ...] = ()  # A name and the reason.
    credit: str = ""
    is_timelines: bool = False  # Whether every moment of the recordings is labelled and scored, and not only the clips.
    has_overlaps: bool = False  # Whether different labels overlap, so that each class needs its own track.
    background: str | None = None  # The class that stands for no action.
    clip_seconds: float = 1.0  # The usual length of an action.

    @property
    def background_index(self) -> int | None:
        return self.classes.index(self.background) if self.background in self.classes else None

    def spans_in(self, path: Path | None, track: Track | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The indices, starts and ends of the clips of one file, or of one track in it. An open end is infinite."""
        own = self._by_view.get((path, track), [])
        ends = [np.inf if (end := self.clips[i].end) is None else end for i in own]
        return np.array(own, int), np.array([self.clips[i].start or 0.0 for i in own]), np.array(ends)

    @cached_property
    def _by_view(self) -> dict[tuple[Path | None, Track | None], list[int]]:
        indices: dict[tuple[Path | None, Track | None], list[int]] = defaultdict(list)
        for i, clip in enumerate(self.clips):
            indices[clip.path, clip.track].append(i)
        return dict(indices)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each clip's index into `classes`."""
        index = {name: i for i, name in enumerate(self.classes)}
        return np.array([index[clip.label] for clip in self.clips])

    @cached_property
    def groups(self) -> np.ndarray:
        """Each clip's group, as a number."""
        return np.unique([clip.group for clip in self.clips], return_inverse=True)[1]
