"""Download an archive and unpack it, whole or not at all."""

import shutil
import subprocess
import tarfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from harrec.core.downloads import download, locked
from harrec.core.errors import HarrecError
from harrec.core.progress import say

REMEDY = "Delete it and try again."


def download_unpacked(url: str, archive: Path, checksum: str | None, remedy: str = "") -> Path:
    """Returns the folder beside `archive` that has its name without suffixes, making it if it is not there.

    The arguments are those of `download`. The archive is deleted afterwards only if this call fetched it.
    """
    folder = archive.with_name(archive.name.split(".")[0])
    if folder.exists():
        return folder
    if archive.suffix == ".rar":
        _bsdtar(archive.name)
    with locked(folder):
        if not folder.exists():  # Another run may have made it meanwhile.
            was_there = archive.exists()
            unpack(download(url, archive, checksum, remedy), folder)
            if not was_there:
                archive.unlink()
    return folder


def unpack(archive: Path, folder: Path) -> None:
    """Makes `folder` from a .zip, .rar or tar file. The caller keeps other processes from doing the same."""
    say(f"Unpacking {archive.name}")
    partial = folder.with_name(f".{folder.name}.harrec-unpacking")
    shutil.rmtree(partial, ignore_errors=True)  # What a killed run left.
    partial.mkdir()
    try:
        _extract(archive, partial)
        for inner in sorted(partial.rglob("*.rar")):  # HMDB-51 is an archive of archives.
            _extract(inner, inner.parent)
            inner.unlink()
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _extract(archive: Path, folder: Path) -> None:
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                _check_names(archive, zipped.namelist())
                zipped.extractall(folder)
        elif archive.suffix == ".rar":
            tool = _bsdtar(archive.name)
            listed = subprocess.run([tool, "-tf", archive], check=True, capture_output=True, errors="replace")
            _check_names(archive, listed.stdout.splitlines())
            subprocess.run([tool, "-xf", archive, "-C", folder], check=True, capture_output=True)
        else:
            with tarfile.open(archive) as tar:
                _check_names(archive, tar.getnames())
                tar.extractall(folder, filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, subprocess.CalledProcessError) as error:
        raise HarrecError(f"{archive} is damaged or unsafe to unpack. {REMEDY}") from error
    if any(not path.resolve().is_relative_to(folder.resolve()) for path in folder.rglob("*") if path.is_symlink()):
        raise HarrecError(f"{archive} holds a link that leads outside its folder, so it was not kept. {REMEDY}")


def _check_names(archive: Path, names: list[str]) -> None:
    for name in names:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise HarrecError(f"{archive} holds {name}, which lies outside its folder. Nothing was unpacked. {REMEDY}")


def _bsdtar(name: str) -> str:
    tool = shutil.which("bsdtar")
    if tool is None:
        raise HarrecError(
            f"Unpacking {name} needs bsdtar. Install it: on Debian and Colab, apt install libarchive-tools."
        )
    return tool
