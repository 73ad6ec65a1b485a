"""What a format's reader is given: it finds videos, asks for the user's choice, and collects what the file says."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from harrec.core.errors import HarrecError, VideoError
from harrec.data.cells import tidy
from harrec.data.clips import Clip
from harrec.data.formats.tiers import Tiers
from harrec.data.formats.videos import Videos
from harrec.data.listing import Listing
from harrec.data.tracks import Track
from harrec.video.recording import Recording

# What Python raises when JSON or XML lacks a field, or holds another type there.
WRONG_SHAPE = (LookupError, TypeError, AttributeError, ArithmeticError)


class Collector:
    """Collects one file's annotations in `listing`. Its clips have no names yet, and a point event has no length."""

    def __init__(self, path: Path, videos: Videos, tiers: Tiers) -> None:
        self.path, self.tiers = path, tiers
        self.listing = Listing(from_annotation_tool=True)
        self._videos = videos
        self._found: dict[tuple[str, ...], Path] = {}
        self._first_name: dict[Path, str] = {}

    def video(self, *names: str) -> Path:
        """The video that has one of these names. With none, it is the one that this file is named after."""
        names = tuple(name for name in names if name.strip())
        if not names:
            names = (self.path.stem.partition(".timeline")[0],)
        if names not in self._found:
            try:
                video = self._found[names] = self._videos.find(names, self.path.parent)
            except HarrecError as error:
                raise HarrecError(f"{self.path}: {error}") from error
            if self._first_name.setdefault(video, names[0]) != names[0]:
                self.note(f"both {self._first_name[video]} and {names[0]} are taken to be {video}")
        return self._found[names]

    def open(self, video: Path, needed: str) -> Recording:
        """For what the file does not say. `needed` names it, in case the video cannot be read."""
        try:
            return self._videos.open(video)
        except VideoError as error:
            raise HarrecError(
                f"{self.path} does not give {needed}, so the video is needed, beside it or below --data_dir. {error}"
            ) from error

    def choose(self, kind: str, offered: Collection[str], default: Collection[str] | None) -> set[str]:
        """See `Tiers.choose`."""
        chosen = self.tiers.choose(self.path, kind, offered, default)
        if self.tiers.wanted and not chosen:
            self.note(f"none of its {kind} is in --tiers, so it is left out")
        return chosen

    def add(
        self,
        video: Path,
        label: str,
        start: float,
        end: float,
        subject: str | None = None,
        split: str = "",
        drawn: Track | None = None,
    ) -> None:
        label, subject = tidy(label), tidy(subject or "") or None
        if not label:
            raise ValueError("the label is blank. Fill it in")
        if start < 0:
            raise ValueError(f"{label} starts at {start:g} s, before the video does. Correct it")
        if end < start:
            raise ValueError(f"{label} ends at {end:g} s, before its start at {start:g} s. Correct one of them")
        clip = Clip(path=video, name="", label=label, start=start, end=end, subject=subject, split=split, drawn=drawn)
        self.listing.clips.append(clip)

    def note(self, text: str) -> None:
        self.listing.notes.append(f"{self.path}: {text}.")

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        """A fault inside the block becomes a problem of that place in the file, and reading goes on after it."""
        try:
            yield
        except ValueError as error:
            self.listing.problems.append(f"{self.path}, {place}: {error}.")
        except WRONG_SHAPE as error:
            self.listing.problems.append(
                f"{self.path}, {place}: a field is missing or of the wrong kind ({error}). Export the file again."
            )
