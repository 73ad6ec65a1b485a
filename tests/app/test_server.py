"""The page's server, on loopback, with made-up features."""

import dataclasses
import io
import json
import time
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import harrec
from harrec.app.commands import EDITS
from harrec.app.server import serving
from harrec.core.errors import HarrecError
from harrec.data.tracks import Track
from harrec.labelling.news import Found
from harrec.workflows.label.session import open_session
from tests.labelling.made_up import bouts_of, passage_of
from tests.making import write

SCRIPT = ["walk", "run", "background", "walk", "run"]
TIMES = np.cumsum(np.tile([0.04, 0.06, 0.1], 50)) - 0.04  # Ten seconds at a varying rate.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each frame's brightness tells its number."""
    folder = tmp_path_factory.mktemp("served") / "study"
    frames = [np.full((32, 48, 3), 50 + number, np.uint8) for number in range(len(TIMES))]
    write(folder / "a.mkv", frames, codec="ffv1", pix_fmt="bgr0", times=TIMES)
    (folder / "link.mp4").symlink_to(write(folder.parent / "private.mp4", frames[:5]))
    (folder / "broken.mp4").write_text("no video")
    return folder


def client(session, address):
    http = requests.Session()
    http.trust_env = False

    def get(what, **query):
        return http.get(f"{address}api/{what}", params=query)

    def post(what, **body):
        return http.post(f"{address}api/{what}", data=json.dumps(body))

    return SimpleNamespace(session=session, address=address, http=http, get=get, post=post)


@pytest.fixture
def page(folder, tmp_path):
    with open_session(folder, {}, tmp_path / "labels.csv", None) as session, serving(session) as address:
        yield client(session, address)


def span(start, end, label, subject=""):
    return {"recording": "a.mkv", "subject": subject, "start": start, "end": end, "label": label}


def test_only_the_page_itself_is_let_in(page):
    root, edit = page.address.rsplit("/", 2)[0], json.dumps({"action": "add_class", "name": "x"})
    assert root.startswith("http://127.0.0.1:")
    refused = [
        page.http.get(f"{root}/"),
        page.http.get(f"{root}/api/state"),
        page.http.get(f"{page.address[:-2]}/api/state"),
        page.http.get(page.address, headers={"Host": "example.com"}),
        page.http.get(page.address, headers={"Host": "localhost.example.com"}),
        page.http.post(f"{page.address}api/edit", edit, headers={"Origin": "http://example.com"}),
        page.http.post(f"{page.address}api/edit", edit, headers={"Origin": "http://127.0.0.1:1"}),
        page.http.post(f"{page.address}api/edit", edit, headers={"Origin": "null"}),
    ]
    assert [each.status_code for each in refused] == [403] * len(refused)
    assert page.session.ledger.revision == 0
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert page.http.post(f"{page.address}api/edit", edit, headers=tunnel).ok
    assert "default-src 'none'" in page.http.get(page.address).headers["Content-Security-Policy"]


def test_nothing_but_the_folders_recordings_is_served(page, folder):
    state = page.get("state").json()
    assert [each["name"] for each in state["recordings"]] == ["a.mkv", "broken.mp4"]
    assert "link.mp4" in state["notes"][0]
    for name in ("link.mp4", "../private.mp4", str(folder.parent / "private.mp4"), ""):
        assert page.get("frames", name=name, first=0, count=1, stride=1, height=32).status_code == 400
    for tail in ("..%2Froutes.py", "routes.py", "results/export/..%2Flabels.csv", "results/export/summary.csv"):
        assert page.http.get(page.address + tail).status_code in (400, 404)
    assert "broken.mp4" in page.get("recording", name="broken.mp4").json()["error"]


def test_frames_and_times_are_the_readers_own(page, folder):
    assert np.array_equal(
        np.frombuffer(page.get("times", name="a.mkv").content), harrec.read_video(folder / "a.mkv")[1]
    )
    for first, stride, expected in [(0, 1, [0, 1, 2]), (3, 1, [3, 4, 5]), (0, 1, [0, 1, 2]), (142, 4, [142, 146])]:
        content, shown = page.get("frames", name="a.mkv", first=first, count=3, stride=stride, height=16).content, []
        while content:
            length = int.from_bytes(content[:4], "little")
            picture, content = np.asarray(Image.open(io.BytesIO(content[4 : 4 + length]))), content[4 + length :]
            shown.append(round(picture.mean()) - 50)
        assert (shown, picture.shape) == (expected, (16, 24, 3))
    assert page.get("frames", name="a.mkv", first=150, count=1, stride=1, height=16).status_code == 400


def test_from_answers_to_proposals_to_files(page):
    assert page.post("question", skipped=[], like=[], likeClass="").json() is None
    page.session.hear("read", passage_of(bouts_of("a.mkv", SCRIPT)))
    assert page.post("question", skipped=[], like=[], likeClass="").json()["label"] == ""
    for start, name in ((0.01, "walk"), (2.01, "run")):
        page.post("edit", action="add_class", name=name)
        state = page.post("edit", action="mark", span=span(start, start + 2, name)).json()
    proposals = [each for each in page.get("proposals", name="a.mkv").json() if each["end"] > 6.5]
    assert page.post("edit", action="accept", spans=proposals).ok
    spans = page.get("spans", name="a.mkv").json()
    assert [(each["label"], each["origin"]) for each in spans] == [
        *(("walk", "marked"), ("run", "marked"), ("walk", "accepted"), ("run", "accepted"))
    ]
    assert all(np.abs(TIMES - each["start"]).min() < 1e-4 for each in spans)
    assert "another tab" in page.post("edit", action="undo", revision=state["revision"]).json()["error"]

    state, deadline = page.post("job", name="export", stop=False).json(), time.monotonic() + 120
    while state["jobs"]["export"]["state"] == "running" and time.monotonic() < deadline:
        state = page.get("state", version=state["version"]).json() or state
    archive = zipfile.ZipFile(io.BytesIO(page.http.get(f"{page.address}results/export/ELAN.zip").content))
    assert archive.read("a.mkv.eaf").count(b">walk<") == 2


def test_a_span_belongs_to_a_person_and_is_saved_with_their_box(folder, tmp_path):
    flags = {"subjects": "people"}
    with open_session(folder, flags, tmp_path / "labels.csv", None) as session, serving(session) as address:
        page = client(session, address)
        track = Track("person 1", np.array([2.0, 6.0]), np.array([[0.0, 4, 10, 30], [20, 4, 30, 30]]), 6.0)
        session.hear("read", Found("a.mkv", [track]))
        for subject in ("", "person 2"):
            assert "person" in page.post("edit", action="mark", span=span(2, 3, "background", subject)).json()["error"]
        assert page.post("edit", action="mark", span=span(0, 9, "background", "person 1")).ok
    assert (tmp_path / "labels.csv").read_text().endswith("a.mkv,background,2.0,6.0,marked,,person 1,10 4 20 30\n")
    with open_session(folder, flags, tmp_path / "labels.csv", None) as later:
        other = Track("person 1", track.times, track.boxes + np.array([20, 0, 20, 0]), 6.0)
        later.hear("read", Found("a.mkv", [other, dataclasses.replace(track, subject="person 2")]))
        assert later.ledger.labels.spans[0].view.subject == "person 2"


def test_malformed_requests_get_a_message(page):
    numbers = st.floats() | st.integers(-1, 12)
    spans = st.builds(span, numbers, numbers, st.sampled_from(["background", "?"]))
    values = st.none() | numbers | st.text(max_size=3) | spans | st.lists(spans, max_size=2)
    fields = st.fixed_dictionaries(dict.fromkeys(("into", "name", "time", "spans", "allowed"), values))

    @given(spans | values, fields)
    def check(span, rest):
        for action in (*EDITS, "undo", None):
            answer = page.post("edit", action=action, span=span, **rest)
            assert answer.status_code == 200 or answer.json()["error"].endswith(".")

    check()
    assert page.http.post(f"{page.address}api/edit", b"\xff{").status_code == 400


def test_a_port_that_is_taken(page):
    port = int(page.address.split("/")[2].partition(":")[2])
    with pytest.raises(HarrecError, match=f"--port={port} cannot be used"), serving(page.session, port):
        pass
