import dataclasses
import hashlib
import io
import shutil
import tarfile
import zipfile

import pytest

from harrec.datasets import archives
from harrec.datasets.catalog import CATALOG
from harrec.downloads import download
from harrec.errors import HarrecError
from tests import trees
from tests.making import run, serving


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", CATALOG)
def test_download_unpacks_what_the_reader_needs(tmp_path, monkeypatch, capsys, name):
    """Nothing free writes RAR, so those archives are tar files under a RAR's name, which bsdtar also takes."""
    names = [url.rsplit("/", 1)[1] for url in CATALOG[name].files]
    if any(each.endswith(".rar") for each in names) and not shutil.which("bsdtar"):
        pytest.skip("needs bsdtar")
    getattr(trees, name)(tmp_path / "tree")
    files = (path for path in (tmp_path / "tree").rglob("*") if path.is_file())
    members = {path.relative_to(tmp_path / "tree").as_posix(): path.read_bytes() for path in files}
    for each in names:
        if each.endswith(".txt"):
            (tmp_path / each).write_bytes(members.pop(each))
        else:
            pack(tmp_path / each, members if each == names[-1] else {"readme": b"."})
    with serving(tmp_path) as (url, asked):
        local = {f"{url}/{n}": f"md5:{hashlib.md5((tmp_path / n).read_bytes()).hexdigest()}" for n in names}
        monkeypatch.setitem(CATALOG, name, dataclasses.replace(CATALOG[name], files=local))
        for _ in range(2):
            status, text = run(capsys, "check", "--download", dataset=name, data_dir=tmp_path / "data")
            assert status == 0, text
    assert len(asked) == len(names)
    assert CATALOG[name].credit in text
    assert CATALOG[name].terms in text


def test_an_absent_tool_is_named_before_the_download(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with serving(tmp_path) as (url, asked), pytest.raises(HarrecError, match="libarchive-tools"):
        archives.fetch(dataclasses.replace(CATALOG["ucf11"], files={f"{url}/a.rar": None}), tmp_path)
    assert not asked


@pytest.mark.parametrize("suffix", [".zip", ".tgz"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, suffix):
    (tmp_path / "data").mkdir()
    archive = pack(tmp_path / f"a{suffix}", {"fine": b".", "../../escaped": b"."})
    with pytest.raises(HarrecError, match="outside its folder"):
        archives.unpack(archive, tmp_path / "data" / "a")
    assert not any((tmp_path / "data").iterdir())


@pytest.mark.parametrize(
    ("name", "checksum", "message"),
    [("cut", None, "cut off"), ("page", None, "web page"), ("whole", "git:00", "checksum"), ("absent", None, "404")],
)
def test_bad_downloads_leave_nothing(tmp_path, name, checksum, message):
    for each, content in {"cut": bytes(99), "whole": bytes(99), "page": b"<!DOCTYPE html><p>Sign in"}.items():
        (tmp_path / each).write_bytes(content)
    with serving(tmp_path) as (url, _), pytest.raises(HarrecError, match=f"{message}.*Do this"):
        download(f"{url}/{name}", tmp_path / "out" / "file", checksum, "Do this.")
    assert not [path for path in (tmp_path / "out").iterdir() if path.suffix != ".lock"]
