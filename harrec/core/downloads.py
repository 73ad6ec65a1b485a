"""Fetch a file once, whole and unaltered."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from harrec.core.errors import HarrecError
from harrec.core.files import writing_to
from harrec.core.progress import say
from harrec.core.transfer import CertificateError, Transfer, TransferError


class DownloadError(HarrecError):
    """A file did not arrive. `reason` says why, as a clause."""

    def __init__(self, url: str, path: Path, reason: str, remedy: str) -> None:
        super().__init__(
            f"Cannot download {url}: {reason}. Try again, or fetch it yourself as {path}. {remedy}".strip()
        )
        self.reason = reason


def download(url: str, path: Path, checksum: str | None, remedy: str = "") -> Path:
    """Puts `url` at `path`, and returns `path`. A file that is already there is checked, and never replaced.

    `checksum` is "algorithm:hex", where "git" means a git blob id. `remedy` ends the message of a `DownloadError`.
    What came before a failure or a kill is kept in a hidden file beside `path`, and the next call carries on from it.
    """
    if not path.exists():
        with locked(path):
            try:
                if not path.exists() and _fetch(url, path, checksum):  # Another run may have fetched it meanwhile.
                    return path
            except TransferError as error:
                raise DownloadError(url, path, str(error), remedy) from error
    if not path.is_file() or not _matches(path, checksum):
        raise HarrecError(f"{path} is damaged, or is not the file at {url}. Delete it or move it away, and try again.")
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes from making `path` during the block. The lock ends with its process, even a killed one."""
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.harrec-lock")):
            yield


def _fetch(url: str, path: Path, checksum: str | None) -> bool:
    """Returns whether the download became `path`. It does not if someone put a file there meanwhile."""
    transfer = Transfer(url, path, pinned=checksum is not None)
    try:
        transfer.complete()
    except CertificateError:
        if checksum is None or not checksum.startswith("sha256:"):  # Weaker hashes cannot stand in for a certificate.
            raise
        say(f"The certificate of {url} cannot be verified, so the file is checked by its known SHA-256 instead.")
        transfer.check_certificate = False
        transfer.complete()
    fault = _fault(transfer.partial, checksum)
    if fault and transfer.resumed:  # The start may have been at fault.
        transfer.discard()
        transfer.complete()
        fault = _fault(transfer.partial, checksum)
    if fault:
        transfer.discard()
        raise TransferError(fault)
    is_free = not path.exists()
    if is_free:
        transfer.partial.rename(path)
    transfer.discard()
    return is_free


def _fault(path: Path, checksum: str | None) -> str | None:
    with path.open("rb") as file:
        if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return "it gave a web page, not the file"
    return None if _matches(path, checksum) else "what came fails its checksum"


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, expected = checksum.split(":")
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == expected
