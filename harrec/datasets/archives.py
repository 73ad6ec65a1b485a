"""Download a public data set and unpack it, each archive whole or not at all."""

import shutil
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from harrec.console import say
from harrec.datasets.catalog import Published
from harrec.downloads import download
from harrec.errors import HarrecError

REMEDY = "Fetch it from the publisher yourself and unpack it in --data_dir."


def fetch(published: Published, root: Path) -> None:
    """Each archive becomes a folder of its name. One that is already there is not fetched again."""
    say(f"{published.credit}\nTerms: {published.terms}")
    for url, checksum in published.files.items():
        name = url.rsplit("/", 1)[1]
        folder = root / name.split(".")[0]
        if name.endswith(".txt"):
            download(url, root / name, checksum, REMEDY)
        elif not folder.exists():
            if name.endswith(".rar"):
                _bsdtar(name)
            archive = download(url, root / ".downloads" / name, checksum, REMEDY)
            unpack(archive, folder)
            archive.unlink()


def unpack(archive: Path, folder: Path) -> None:
    say(f"Unpacking {archive.name}")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        partial = Path(scratch) / "content"
        partial.mkdir()
        _extract(archive, partial)
        for inner in sorted(partial.rglob("*.rar")):  # HMDB-51 is an archive of archives.
            _extract(inner, inner.parent)
            inner.unlink()
        partial.rename(folder)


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
        raise HarrecError(f"{archive} is damaged or unsafe to unpack. Delete it and try again. Or: {REMEDY}") from error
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
