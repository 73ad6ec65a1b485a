"""The commands and clients in the docs, run as they are written, but with small networks."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pympi
import pytest

import harrec
from harrec.cli.commands import COMMANDS
from harrec.cli.usage import read_call
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data.demo_recordings import read_demo_recordings
from harrec.main import main
from tests.browsing import labelling
from tests.making import MOTIONS, TINY, class_folders, finish, flags, scene, start, write

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Such commands need the network, a camera or another machine. They are only parsed.
NOT_HERE = re.compile(r"--download|--dataset=weizmann|paper1_ucf101|runs/people|^harrec live|--beam|--port")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("harrec ")]


def carry_out(line, small):
    words = shlex.split(line, comments=True)[1:]
    call = read_call(words)
    if NOT_HERE.search(line):
        return
    if small and "frame_size" in COMMANDS[call.command].flags and not (call.command == "label" and "run_dir" in line):
        words += flags(**TINY)
    if call.command == "label":
        with labelling(*words[1:]):
            return
    assert main([*words, "--overwrite"] if call.command == "train" else words) == 0, line


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The files that the docs' examples name, and the run runs/mine."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "flags", folder / "flags")
    class_folders(folder / "clips")
    for number, motion in enumerate(MOTIONS):
        write(folder / "new_clips" / motion / "a.mp4", scene(motion, 90 + number))
    events, observations = [[0.64 * i, "", motion, "", ""] for i, motion in enumerate(MOTIONS)], {}
    for person in range(3):
        frames = np.concatenate([scene(motion, 50 + 3 * person + i) for i, motion in enumerate(MOTIONS)])
        path = write(folder / f"videos/day{person}.mp4", frames)
        stops = [[time + 0.64, *rest] for time, *rest in events]
        observations[path.stem] = {"type": "MEDIA", "file": {"1": [path.name]}, "events": sorted(stops + events)}
    behaviours = {str(i): {"code": motion, "type": "State event"} for i, motion in enumerate(MOTIONS)}
    study = {"project_format_version": "7.0", "behaviors_conf": behaviours, "observations": observations}
    (folder / "study.boris").write_text(json.dumps(study))
    (folder / "elan_files").mkdir()
    for path in (folder / "videos").iterdir():
        elan = pympi.Eaf()
        elan.add_linked_file(path.as_uri(), mimetype="video/mp4")
        elan.add_tier("gestures")
        for number, motion in enumerate(MOTIONS):
            elan.add_annotation("gestures", 640 * number, 640 * (number + 1), motion)
        elan.to_file(folder / f"elan_files/{path.stem}.eaf")
    for name in ("long.mp4", "new.mp4", "more/b.mp4", "new_videos/c.mp4"):
        write(folder / name, frames)
    sideways = np.rot90(scene("down", 99, size=64)[:, :, :48], -1, (1, 2))
    write(folder / "a.mp4", sideways, prepare=lambda _, stream: stream.set_display_rotation(90))
    harrec.train(data_dir=folder / "clips", run_dir=folder / "runs/mine", **TINY)
    return folder


@pytest.fixture
def here(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project"))


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) and p.stem != "tutorial"], ids=lambda page: page.stem)
def test_the_commands_of_a_page(page, here):
    for line in commands(page):
        carry_out(line, small=True)


def test_the_tutorial(tmp_path, monkeypatch):
    """In place of a person's work on the page, the true labels of four recordings are saved."""
    shutil.copytree(ROOT / "flags", tmp_path / "flags")
    monkeypatch.chdir(tmp_path)
    label, *others = commands(ROOT / "docs/tutorial.md")
    carry_out(label, small=False)
    truth = [clip for clip in read_demo_recordings(Settings().cache).clips if clip.group < "actor04"]
    rows = ((clip.path.name, clip.label, clip.start, clip.end) for clip in truth)
    write_csv(Path("footage/harrec-labels.csv"), ("path", "label", "start", "end"), rows)
    for line in others:
        carry_out(line, small=False)
    assert "jumping_jack" in Path("found/summary.csv").read_text()
    assert Path("mine.onnx").exists()


@pytest.mark.parametrize(("place", "absent"), [(1, ("harrec", "tensorflow", "cv2")), (2, ("harrec", "cv2"))])
def test_the_clients_label_a_phones_video(here, place, absent):
    page = ROOT / "docs/deploying.md"
    Path("frames.py").write_text(blocks(page, "python")[0])
    if "tensorflow" in absent:
        carry_out(commands(page)[0], small=False)
    without = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n"
    label, probability, unknown = finish(start(code=without + blocks(page, "python")[place])).splitlines()[-1].split()
    expected = harrec.load("runs/mine", precision="float32").predict("a.mp4")
    assert (label, unknown) == ("down", str(expected.unknown))
    assert float(probability) == pytest.approx(expected.probability, abs=0.01)


def test_the_python_reference_is_current():
    made = runpy.run_path(ROOT / "docs/make_reference.py")
    assert made["PAGE"].read_text() == made["page"](), "Run: python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", prose)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor
