"""What a reader finds, before any video is opened."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harrec.core.errors import HarrecError, VideoError
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset, Protocol
from harrec.video.container import VIDEO_SUFFIXES
from harrec.video.images import is_numbered_image, natural_order
from harrec.video.tiff import is_stack


@dataclass
class Listing:
    clips: list[Clip] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # These stop a run.
    notes: list[str] = field(default_factory=list)  # These do not.
    missing: list[str] = field(default_factory=list)  # Names in an official list that have no file.
    cut_short: set[Path] = field(default_factory=set)  # Files published incomplete. What they lack stops no run.
    official: Callable[[Dataset, Settings], Protocol] | None = None
    from_annotation_tool: bool = False
    # Recordings that are annotated throughout, so that time between annotations is background. Some may have no clip.
    throughout: set[Path] = field(default_factory=set)
    # Spans of those, in seconds, that are not known to be background. They may overlap, and may end at infinity.
    unseen: list[tuple[Path, float, float]] = field(default_factory=list)
    # These are set once it is known that the annotations are taken as timelines.
    is_timelines: bool = False
    background: str | None = None  # The label of time between annotations.
    clip_seconds: float | None = None  # The length of clip that is sought, if it is fixed already.
    caveats: list[str] = field(default_factory=list)
    # These are set for --subjects=people.
    by_subject: bool = False  # Whether each subject of a recording is a view of its own.
    not_found: list[Clip] = field(default_factory=list)  # Clips that are left out for want of a subject.
    damaged: dict[Path, VideoError] = field(default_factory=dict)  # Files in which the search for people failed.


def short_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Each path from the folder that they all lie below."""
    whole = {path: path.absolute() for path in paths}
    try:
        base = Path(os.path.commonpath([path.parent for path in whole.values()]))
    except ValueError:  # They lie on different drives, or there are none.
        return {path: str(place) for path, place in whole.items()}
    return {path: place.relative_to(base).as_posix() for path, place in whole.items()}


def span_suffix(start: float | None, end: float | None) -> str:
    """What follows the file's name in the name of a clip."""
    if end is not None:
        return f"#{start or 0:.10g}-{end:.10g}"
    return "" if start is None else f"#{start:.10g}-"


def named_apart(clips: Sequence[Clip]) -> list[Clip]:
    """Adds the label and the subject to each name that several clips share, so that their order does not matter."""
    counts = Counter(clip.name for clip in clips)
    return [replace(clip, name=_full_name(clip)) if counts[clip.name] > 1 else clip for clip in clips]


def _full_name(clip: Clip) -> str:
    name = f"{clip.name} {clip.label!r}"
    return f"{name} by {clip.subject}" if clip.subject else name


def visible(folder: Path) -> list[Path]:
    """A folder's entries in natural order, without hidden ones and what operating systems leave behind."""
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX", "@eaDir", "$RECY"))]
    except OSError as error:
        raise HarrecError(f"Cannot list {folder}: {error.strerror}. Check the path and its permissions.") from error
    return sorted(entries, key=lambda path: (natural_order(path.name), path.name))


def is_video(path: Path) -> bool:
    return (path.suffix.lower() in VIDEO_SUFFIXES or is_stack(path)) and not path.is_dir()


def find_clips(folder: Path, strays: list[Path] | None = None, _above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yields the videos and the folders of numbered images below `folder`, following links. Other files are strays."""
    if folder.resolve() in _above:
        return
    entries = visible(folder)
    if _above and not any(map(is_video, entries)) and sum(is_numbered_image(path.name) for path in entries) > 1:
        yield folder
        return
    for path in entries:
        if is_video(path):
            yield path
        elif path.is_dir():
            yield from find_clips(path, strays, (*_above, folder.resolve()))
        elif strays is not None:
            strays.append(path)


def some(names: list[str], most: int = 5) -> str:
    """Lists the first few names."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
