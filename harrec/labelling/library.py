"""The recordings in a folder. Nothing else is ever opened on the page's behalf."""

import functools
import os
import unicodedata
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.outputs import HIDDEN
from harrec.data.listing import find_clips, some
from harrec.data.probing import RECORDINGS_IN_MEMORY, load_recording
from harrec.labelling.labels import Span
from harrec.video.images import numbered_images
from harrec.video.recording import Recording

DECIMALS = 4  # Of a time. They tell frames apart at up to 4,000 a second.


class Library:
    def __init__(self, folder: Path, cache: Cache) -> None:
        if not folder.is_dir():
            raise HarrecError(f"{folder} is not a folder. Name the folder that holds the recordings.")
        self.folder = folder.resolve()
        # Were the cache full, `load_recording` would read the whole file again for every few frames.
        self._load = functools.lru_cache(RECORDINGS_IN_MEMORY)(lambda path: load_recording(path, cache))
        # Numbered images beside receipts are harrec's own plots.
        found = {self.name_of(path): path for path in find_clips(self.folder) if not (path / HIDDEN).exists()}
        outside = [name for name, path in found.items() if not self._holds(path)]
        unwritable = [name for name in found if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)]
        self.paths = {name: path for name, path in found.items() if name not in {*outside, *unwritable}}
        self.notes = []
        if outside:
            self.notes.append(f"Left out, since they are links to places outside the folder: {some(outside)}.")
        if unwritable:
            self.notes.append(f"Left out, since a table cannot hold their names: {some([*map(ascii, unwritable)])}.")
        if not self.paths:
            raise HarrecError(" ".join([f"{folder} holds no videos. Check the path.", *self.notes]))

    def name_of(self, path: Path) -> str:
        """A recording is known by its path from the folder. The file need not be there."""
        return Path(os.path.relpath(path.parent.resolve() / path.name, self.folder)).as_posix()

    def open(self, name: str) -> Recording:
        """Raises `VideoError` if it cannot be read."""
        if name not in self.paths or not self._holds(self.paths[name]):
            raise HarrecError(f"{name} is not one of the folder's recordings. Reload the page.")
        return self._load(self.paths[name])

    def _holds(self, path: Path) -> bool:
        files = numbered_images(path) if path.is_dir() else []
        links = [path, *(file for file in files if file.is_symlink())]
        return all(link.resolve().is_relative_to(self.folder) for link in links)


def on_frames(span: Span, recording: Recording) -> Span:
    """Moves both ends to where a frame starts, or to the recording's end."""
    return span._replace(start=nearest_edge(span.start, recording), end=nearest_edge(span.end, recording))


def nearest_edge(time: float, recording: Recording) -> float:
    place = int(np.searchsorted(recording.times, time))
    near = [*recording.times[max(place - 1, 0) : place + 1].tolist(), float(recording.end)]
    return round(min(near, key=lambda edge: abs(edge - time)), DECIMALS)
