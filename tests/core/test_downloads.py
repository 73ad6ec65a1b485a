import contextlib
import dataclasses
import hashlib
import http.server
import io
import random
import shutil
import ssl
import subprocess
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harrec.core import transfer
from harrec.core.downloads import download
from harrec.core.errors import HarrecError
from harrec.core.unpacking import unpack
from harrec.data import archives
from harrec.data.catalog import CATALOG
from tests import trees
from tests.making import run, serving, start

CONTENT = random.Random(0).randbytes(300_000)
OTHER = random.Random(1).randbytes(300_000)
SHA256 = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"


@pytest.fixture(scope="module", autouse=True)
def no_pauses():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfer, "PAUSES", (0.0,) * len(transfer.PAUSES))
        yield


@dataclasses.dataclass
class Answer:
    """How the server treats one request."""

    content: bytes = CONTENT
    drop_after: int | None = None  # Bytes.
    status: int | None = None  # An error in place of the content. 0 hangs up with no answer.
    ranges: bool = True
    etag: bool = True
    then: object = None  # Called when the bytes have been sent.


@contextlib.contextmanager
def answering(*answers, tls=None):
    """Gives the answers in turn on loopback, and the last one for ever. Yields the URL and each request's offset."""
    offsets = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = answers[min(len(offsets), len(answers) - 1)]
            offsets.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            offset, size = offsets[-1] if answer.ranges else 0, len(answer.content)
            if answer.status == 0:
                return
            if answer.status or offset >= size:
                self.send_error(answer.status or 416)
                return
            self.send_response(206 if offset else 200)
            self.send_header("Content-Length", size - offset)
            if offset:
                self.send_header("Content-Range", f"bytes {offset}-{size - 1}/{size}")
            if answer.etag:
                self.send_header("ETag", f'"{hashlib.md5(answer.content).hexdigest()}"')
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(answer.content[offset:][: answer.drop_after])
            if answer.then:
                answer.then()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/file", offsets
        finally:
            server.shutdown()


def left_in(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.endswith("lock"))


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
        unpack(archive, tmp_path / "data" / "a")
    assert not any((tmp_path / "data").iterdir())


def test_an_archive_put_there_by_hand_is_unpacked_and_kept(tmp_path):
    (tmp_path / "data").mkdir()
    pack(tmp_path / "data/mine.zip", {"a": b"mine"})
    pack(tmp_path / "fetched.zip", {"a": b"fetched"})
    with serving(tmp_path) as (url, asked):
        files = {f"{url}/mine.zip": None, f"{url}/fetched.zip": None}
        archives.fetch(dataclasses.replace(CATALOG["weizmann"], files=files), tmp_path / "data")
    assert asked == ["/fetched.zip"]
    assert left_in(tmp_path / "data") == ["fetched", "mine", "mine.zip"]


@pytest.mark.parametrize(
    ("answer", "checksum", "message", "requests"),
    [
        (Answer(b"<!DOCTYPE html><p>Sign in"), None, "web page", 1),
        (Answer(), "git:00", "checksum", 1),
        (Answer(status=404), None, "404", 1),
        (Answer(status=503), None, "503", 4),
    ],
)
def test_bad_downloads_leave_nothing(tmp_path, answer, checksum, message, requests):
    with answering(answer) as (url, offsets), pytest.raises(HarrecError, match=f"{message}.*Do this"):
        download(url, tmp_path / "file", checksum, "Do this.")
    assert (left_in(tmp_path), len(offsets)) == ([], requests)


def test_any_number_of_drops_costs_no_bytes(tmp_path):
    with answering(Answer(status=0), Answer(status=503), Answer(drop_after=20_001)) as (url, offsets):
        assert download(url, tmp_path / "file", None).read_bytes() == CONTENT
    assert offsets == [0, 0, *range(0, 300_000, 20_000)]
    assert left_in(tmp_path) == ["file"]


def test_a_download_that_gives_up_is_resumed_by_the_next_call(tmp_path):
    answers = [Answer(drop_after=1001), *[Answer(status=0)] * len(transfer.PAUSES), Answer()]
    with answering(*answers) as (url, offsets):
        with pytest.raises(HarrecError, match="cut off"):
            download(url, tmp_path / "file", SHA256)
        assert not (tmp_path / "file").exists()
        assert download(url, tmp_path / "file", SHA256).read_bytes() == CONTENT
    assert offsets[-1] == 1000


def test_a_server_that_never_gets_further_is_given_up(tmp_path):
    with answering(Answer(drop_after=1000, ranges=False)) as (url, _), pytest.raises(HarrecError, match="cut off"):
        download(url, tmp_path / "file", None)


def test_a_killed_download_resumes_and_leaves_no_lock_behind(tmp_path):
    killed = threading.Event()
    code = "import sys, pathlib, harrec.core.downloads as d; d.download(sys.argv[1], pathlib.Path(sys.argv[2]), None)"
    with answering(Answer(drop_after=200_000, then=killed.wait), Answer()) as (url, offsets):
        process = start(url, tmp_path / "file", code=code)
        while process.poll() is None and sum(path.stat().st_size for path in tmp_path.iterdir()) < 150_000:
            time.sleep(0.02)
        process.kill()
        process.communicate()
        killed.set()
        assert download(url, tmp_path / "file", None).read_bytes() == CONTENT
    assert offsets[1] > 140_000


@given(
    drops=st.lists(st.integers(0, 100_000), max_size=3),
    ranges=st.booleans(),
    etag=st.booleans(),
    checksum=st.sampled_from([None, SHA256]),
)
def test_every_kind_of_server_gives_the_whole_file(tmp_path_factory, drops, ranges, etag, checksum):
    answers = [Answer(drop_after=size, ranges=ranges, etag=etag) for size in [*drops, None]]
    with answering(*answers) as (url, _):
        assert download(url, tmp_path_factory.mktemp("whole") / "file", checksum).read_bytes() == CONTENT


@pytest.mark.parametrize("checksum", [None, SHA256])
@pytest.mark.parametrize("etag", [False, True])
@pytest.mark.parametrize("before", [OTHER, OTHER + OTHER], ids=["same size", "longer"])
def test_a_file_that_changed_is_fetched_afresh(tmp_path, before, etag, checksum):
    with answering(Answer(before, len(before) - 9, etag=etag), Answer(etag=etag)) as (url, _):
        assert download(url, tmp_path / "file", checksum).read_bytes() == CONTENT


def test_runs_side_by_side_fetch_once(tmp_path):
    with answering(Answer()) as (url, offsets), ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: download(url, tmp_path / "file", SHA256).read_bytes(), range(6))) == {CONTENT}
    assert offsets == [0]


@pytest.mark.parametrize("arrives", ["before", "meanwhile"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, arrives):
    path = tmp_path / "file"
    if arrives == "before":
        path.write_text("mine")
    answers = Answer(drop_after=1000, then=lambda: path.write_text("mine")), Answer()
    with answering(*answers) as (url, _), pytest.raises(HarrecError, match="move it away"):
        download(url, path, SHA256)
    assert path.read_text() == "mine"


@pytest.fixture(scope="module")
def self_signed(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key -out certificate"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate", folder / "key")
    return context


@pytest.mark.parametrize("checksum", [None, f"md5:{hashlib.md5(CONTENT).hexdigest()}"])
def test_a_bad_certificate_is_named_and_nothing_is_fetched(tmp_path, self_signed, checksum):
    with answering(Answer(), tls=self_signed) as (url, offsets), pytest.raises(HarrecError, match="'s certificate"):
        download(url, tmp_path / "file", checksum)
    assert not offsets


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_a_pinned_sha256_stands_in_for_the_certificate(tmp_path, self_signed, capsys):
    with answering(Answer(OTHER), Answer(), tls=self_signed) as (url, _):
        with pytest.raises(HarrecError, match="fails its checksum"):
            download(url, tmp_path / "file", SHA256)
        assert download(url, tmp_path / "file", SHA256).read_bytes() == CONTENT
    assert "SHA-256 instead" in capsys.readouterr().err
