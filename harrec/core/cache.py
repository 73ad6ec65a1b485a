"""Arrays on disk, keyed by content and settings. The cache only ever saves time: results do not depend on it."""

import contextlib
import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import zstandard
from google.protobuf import empty_pb2, message
from safetensors import SafetensorError
from safetensors.numpy import load, save

from harrec.core.errors import HarrecError
from harrec.core.files import atomic, digest
from harrec.core.outputs import remove_if_empty
from harrec.core.settings import Settings

VERSION = 4  # Raise it when the same key would give other values.
ENTRY_NAME = re.compile(r"[0-9a-f]{62}(\.npy)?\.zst|\.partial-[0-9a-f]{32}\.zst")
COMPILED_NAME = re.compile(r"xla_compile_cache__\d+__\d+__XLA_[CG]PU_JIT.*\.pb")
ONLY = ""  # The name of the array in an entry that is not a dict.
SPARE = 5 << 30  # What is left free on the disk, or a tenth of a small one.

COMPILED_BYTES = 20 << 20  # The room that is kept for XLA's programs.
Entry = TypeVar("Entry", np.ndarray, dict[str, np.ndarray])


class Cache:
    """Entries are compressed without loss, checksummed and written atomically, so that runs can share a folder."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.cache / "entries"
        self.computed: Counter[str] = Counter()  # How many entries of each kind were not there.
        self._limit = settings.cache_limit_gb * 1e9
        self._used: int | None = None
        self._lock = threading.Lock()

    def get(self, kind: str, key: Any, compute: Callable[[], Entry]) -> Entry:
        """Returns the array, or dict of arrays, of numbers for `key`: any value that JSON can hold.

        It is computed if it is absent or damaged.
        """
        value = self.find(kind, key)
        if value is None:
            value = compute()
            self.put(kind, key, value)
        return value

    def get_text(self, kind: str, key: Any, compute: Callable[[], str]) -> str:
        return self.get(kind, key, lambda: np.frombuffer(compute().encode(), np.uint8)).tobytes().decode()

    def find(self, kind: str, key: Any) -> Any:
        """Returns what `put` was given, or None if it is absent or damaged."""
        try:
            stored = load(zstandard.decompress(self._path(kind, key).read_bytes()))
        except (OSError, MemoryError, SafetensorError, zstandard.ZstdError):
            return None
        return stored.get(ONLY, stored)

    def put(self, kind: str, key: Any, value: np.ndarray | dict[str, np.ndarray]) -> None:
        with self._lock:
            self.computed[kind] += 1
        arrays = value if isinstance(value, dict) else {ONLY: value}
        packed = save({name: np.asarray(array, order="C") for name, array in arrays.items()})
        content = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(packed)
        with contextlib.suppress(HarrecError, OSError):  # A full or read-only disk costs only time.
            if self._reserve(len(content)):
                with atomic(self._path(kind, key)) as partial:
                    partial.write_bytes(content)

    def has(self, kind: str, key: Any) -> bool:
        return self._path(kind, key).is_file()

    def folder_for_compiled(self, key: Any) -> Path | None:
        """Where XLA may keep its programs for the machine that `key` describes, or None if there is no room."""
        folder = self.folder / "compiled" / digest(VERSION, key)[:16]
        with contextlib.suppress(OSError):
            if self._reserve(COMPILED_BYTES):
                folder.mkdir(parents=True, exist_ok=True)
                for path in folder.glob("*.pb"):
                    if COMPILED_NAME.fullmatch(path.name) and not _is_whole_message(path):
                        path.unlink()  # XLA would fail on it in every later process.
                return folder if os.access(folder, os.W_OK) else None
        return None

    def sizes(self) -> dict[str, int]:
        """The bytes that each kind of entry takes."""
        sizes: Counter[str] = Counter()
        for path in self._entries():
            with contextlib.suppress(FileNotFoundError):  # Another run's partial file.
                sizes[path.parent.parent.name] += path.stat().st_size
        return dict(sizes)

    def clear(self) -> None:
        """Removes every entry. Downloaded weights stay, and so does any other file."""
        folders = set()
        for path in self._entries():
            path.unlink(missing_ok=True)
            folders |= {path.parent, path.parent.parent}
        for folder in sorted(folders, reverse=True):
            remove_if_empty(folder)

    def _entries(self) -> list[Path]:
        """An entry needs no receipt: its name, a hash, shows that harrec wrote it."""
        stored = [path for path in self.folder.glob("*/[0-9a-f][0-9a-f]/*.zst") if ENTRY_NAME.fullmatch(path.name)]
        return stored + [path for path in self.folder.glob("compiled/*/*.pb") if COMPILED_NAME.fullmatch(path.name)]

    def _path(self, kind: str, key: Any) -> Path:
        name = digest(VERSION, key)
        return self.folder / kind / name[:2] / f"{name[2:]}.zst"

    def _reserve(self, size: int) -> bool:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._limit < 0:
            disk = shutil.disk_usage(self.folder)
            return disk.free - size > min(SPARE, disk.total / 10)
        with self._lock:
            if self._used is None:
                self._used = sum(self.sizes().values())
            fits = self._used + size <= self._limit
            if fits:
                self._used += size
        return fits


def _is_whole_message(path: Path) -> bool:
    try:
        return empty_pb2.Empty.FromString(path.read_bytes()).ByteSize() > 0
    except message.DecodeError:
        return False
