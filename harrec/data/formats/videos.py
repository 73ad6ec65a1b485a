"""Find the video that an annotation file names, though the name was written on another machine."""

import functools
import itertools
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

from harrec.core.errors import HarrecError
from harrec.data.listing import find_clips, is_video, some, visible
from harrec.video.container import VIDEO_SUFFIXES
from harrec.video.recording import Recording

Index = dict[str, list[Path]]


class Videos:
    """Each folder is listed once, and only if a video is not where its name says."""

    def __init__(self, root: Path | None, open_recording: Callable[[Path], Recording]) -> None:
        """`root` is the folder to search at any depth."""
        self._root = root and absolute(root)
        self._index_beside = functools.cache(lambda folder: _index(filter(is_video, visible(folder))))
        self._index_below = functools.cache(lambda folder: _index(find_clips(folder)))
        self.open = functools.lru_cache(maxsize=8)(open_recording)

    def find(self, names: Sequence[str], folder: Path) -> Path:
        """The video with one of `names`, for an annotation file in `folder`. If there is none, the first name's path.

        A name is a path of any system or a URL, and may lack its suffix. No URL is fetched.
        """
        folder = absolute(folder)
        spellings = [PureWindowsPath(text) for name in names for text in _as_paths(name)]
        for written in spellings:
            for base in filter(None, (folder, self._root)):
                with suppress(OSError):  # Another machine's path may be too long here, or closed to this user.
                    if (base / written.as_posix()).is_file():
                        return absolute(base / written.as_posix())
        for written in spellings:
            if found := self._by_name(written, folder):
                return found
        first = spellings[0]
        base = folder if ".." in first.parts else self._root or folder
        guess = Path(first.as_posix()) if first.drive else absolute(base / first.as_posix())
        return guess if has_video_suffix(guess.name) else Path(f"{guess}.mp4")

    def _by_name(self, written: PureWindowsPath, folder: Path) -> Path | None:
        """Among namesakes, it takes the one whose folders are named most like those that were written."""
        key = _key(written.name)
        paths = self._index_beside(folder).get(key, [])
        if self._root:
            paths = paths + self._index_below(self._root).get(key, [])
        likeness = {path: _shared_tail(path, written) for path in paths}
        most = max(likeness.values(), default=0)
        best = list({path.resolve(): path for path, shared in likeness.items() if shared == most}.values())
        if len(best) > 1:
            raise HarrecError(
                f"{len(best)} videos could be {written.name}: {some(list(map(str, best)))}. "
                "Rename or move the others, or point --data_dir at the folder of the right one."
            )
        return best[0] if best else None


def absolute(path: Path) -> Path:
    """Without `..`, and without following links, so that a clip's name is the one that the user sees."""
    return Path(os.path.normpath(path.absolute()))


def has_video_suffix(name: str) -> bool:
    """It also takes a URL that has a query."""
    return any(PureWindowsPath(text).suffix.lower() in VIDEO_SUFFIXES for text in (name, name.partition("?")[0]))


def _as_paths(name: str) -> list[str]:
    """ELAN does not escape its file URLs and other tools do, so such a URL has two readings."""
    if name.startswith("file:"):
        path = re.sub(r"^file:(//(?=/))?(/(?=[A-Za-z]:))?", "", name)
        return [unquote(path), path]
    if re.match(r"\w\w+://", name):
        return [unquote(urlsplit(name).path).lstrip("/")]
    return [name]


def _index(paths: Iterable[Path]) -> Index:
    index = defaultdict(list)
    for path in paths:
        for key in {_key(path.name), _key(path.stem)}:
            index[key].append(path)
    return index


def _key(name: str) -> str:
    """Windows ignores case, macOS stores accents apart, and uploading turns spaces into underscores."""
    return unicodedata.normalize("NFC", name).casefold().replace(" ", "_")


def _shared_tail(path: Path, written: PureWindowsPath) -> int:
    """How many of the last parts of two paths are the same."""
    same = (here == there for here, there in zip(reversed(path.parts), reversed(written.parts), strict=False))
    return sum(itertools.takewhile(bool, same))
