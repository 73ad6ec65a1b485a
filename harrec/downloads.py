"""Fetch a file once, whole and unaltered."""

import hashlib
import logging
from pathlib import Path

import pooch
from filelock import FileLock

from harrec.console import say
from harrec.errors import HarrecError
from harrec.files import atomic

TIMEOUT = 30  # Seconds of silence.


def download(url: str, path: Path, checksum: str | None, remedy: str) -> Path:
    """Puts `url` at `path` unless it is there. `checksum` is "algorithm:hex", where "git" means a git blob id."""
    if path.is_file() and _matches(path, checksum):
        return path
    pooch.get_logger().setLevel(logging.ERROR)
    with atomic(path) as partial, FileLock(path.with_name(f".{path.name}.lock")):
        if path.is_file() and _matches(path, checksum):  # Another run fetched it meanwhile.
            path.replace(partial)
            return path
        say(f"Downloading {url}")
        try:
            pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT, chunk_size=1 << 20)(url, str(partial), None)
        except OSError as error:
            if error.errno:
                raise
            raise HarrecError(f"Cannot download {url}: {_reason(error)}. {remedy}") from error
        with partial.open("rb") as file:
            if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise HarrecError(f"{url} gave a web page, not the file. {remedy}")
        if not _matches(partial, checksum):
            raise HarrecError(f"What came from {url} fails its checksum. {remedy}")
    return path


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, expected = checksum.split(":")
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == expected


def _reason(error: OSError) -> str:
    response = getattr(error, "response", None)
    return "the connection failed or was cut off" if response is None else f"HTTP status {response.status_code}"
