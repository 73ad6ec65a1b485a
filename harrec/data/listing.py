"""What a reader finds, before any video is opened."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harrec.core.errors import HarrecError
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
