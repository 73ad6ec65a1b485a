"""The labelling page in Chromium, against `harrec label` in a process of its own."""

import base64
import io
import json
import resource
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import harrec
from harrec.app.routes import PAGE
from harrec.core.files import file_digest
from harrec.video.recording import open_recording
from tests.browsing import PATIENCE_MS, Tab, chromium, labelling, saved_rows
from tests.making import TINY, flags
from tests.workflows.test_recordings import NAMES, record

# The pass stops at once, with nothing to download, and marking must work all the same.
NO_NETWORKS = ("--rgb_weights=absent/weights", "--segmenter=motion")
MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD = (
    "videos/mmaction2_test.avi",
    "videos/uncompressed_bottom_up.avi",
    "videos/pigs_in_a_polka.gif",
    "videos/nasa_13013_rotated.mp4",
    "videos/test_non_zero_start.mp4",
    "videos/10-Second*.webm",
    "cases/dahua_dav/*.dav",
    "cases/ts_clock_jump/*.ts",
    "cases/tiff_stack/*.tif*",
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def folder(assets, tmp_path):
    """Two of UT-Interaction's clips, in MPEG-4 part 2, which browsers do not play."""
    (tmp_path / "study").mkdir()
    clips = sorted((assets / "datasets/ut-interaction").rglob("*.avi"))
    for clip, name in zip(clips, ("a.avi", f"b {MARKUP}.avi"), strict=False):
        shutil.copy(clip, tmp_path / "study" / name)
    return tmp_path / "study"


def spans_in(folder):
    """Each saved row's label, first frame and the frame after its last."""
    recording, rows = open_recording(folder / "a.avi"), saved_rows(folder)
    frames = (recording.frames_between(float(row["start"]), float(row["end"])) for row in rows)
    return [(row["label"], own.start, own.stop) for row, own in zip(rows, frames, strict=True)]


def picture_of(tab):
    """What the player shows, without the bars beside it."""
    address = tab("#picture").evaluate("canvas => canvas.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    return image.crop(image.getbbox()).convert("RGB")


def test_it_shows_the_readers_frames_on_the_readers_clock(browser, assets, tmp_path):
    paths = [shutil.copy(min(assets.glob(pattern)), tmp_path) for pattern in AWKWARD]
    (tmp_path / "broken.mp4").write_text("no video")
    with labelling(tmp_path, *NO_NETWORKS) as (_, address):
        tab = Tab(browser, address)
        for recording in map(open_recording, paths):
            tab.open(recording.path.name)
            number = min(len(recording.times) * 2 // 3, 100)
            tab.press("f")
            tab.click(recording.times[number], element="#ruler")
            tab.press(*["ArrowLeft"] * max(tab.state("state.frame") - number + 1, 0))
            tab.press(*["ArrowRight"] * (number - tab.state("state.frame")))
            tab.wait_for_frame(number)
            frames, times = harrec.read_video(recording.path, end=float(recording.times[number + 2]))
            shown = np.asarray(picture_of(tab).resize(frames.shape[2:0:-1], Image.Resampling.BOX), float)
            errors = [np.abs(shown - frame).mean() for frame in frames]
            assert errors[number] < min(min(errors) + 0.1, 12), recording.path
            minutes, seconds = tab("#time").inner_text().split(":")
            assert 60 * int(minutes) + float(seconds) == pytest.approx(times[number], abs=0.006)
        tab("#speed").select_option("16")
        tab.press("Space")
        tab.wait_for_frame(len(recording.times) - 1)
        tab("#recordings").get_by_text("broken.mp4").click()
        expect(tab("#stage-note")).to_contain_text("broken.mp4")
        expect(tab("#alerts")).to_contain_text("--rgb_weights")
    assert not tab.faults


def test_marking_by_keyboard_and_by_mouse(browser, folder):
    videos, times = {path: file_digest(path) for path in folder.iterdir()}, open_recording(folder / "a.avi").times
    with labelling(folder, *NO_NETWORKS) as (_, address):
        tab = Tab(browser, address)
        tab.press("ArrowRight", "ArrowRight", "i", *["ArrowRight"] * 9, "o")
        tab.name(MARKUP)
        tab.press("ArrowRight", "0", *["ArrowRight"] * 5, "1", "ArrowRight", "ArrowRight", "1")
        assert spans_in(folder) == [(MARKUP, 2, 12), ("background", 12, 17), (MARKUP, 17, 20)]
        tab.press("ArrowUp", "]", "]", "0", "ArrowUp", "Delete", "ArrowUp", "ArrowRight", "ArrowRight", "s")
        assert spans_in(folder) == [(MARKUP, 2, 4), (MARKUP, 4, 12), ("background", 19, 22)]
        tab.press(*["Control+z"] * 5, "Control+y")
        assert spans_in(folder) == [(MARKUP, 2, 12), ("background", 12, 17), (MARKUP, 18, 21)]

        tab.drag(times[40], times[60])
        tab.name("=hug")
        tab.drag(times[60], times[70])
        tab.drag(times[50], times[45])
        assert spans_in(folder)[3:] == [("'=hug", 35, 65)]
        tab.click(times[55] + 0.01)
        tab.page.get_by_role("button", name="Split").click()
        tab.settle()
        tab("#classes").get_by_text("background").click()
        tab.settle()
        assert spans_in(folder)[3:] == [("'=hug", 35, 55), ("background", 55, 65)]

        tab.page.get_by_label("Rename or merge =hug").click()
        tab("#new-name").fill("Background")
        tab("#new-name").press("Enter")
        expect(tab("#class-error")).to_contain_text("There is already a class")
        tab("#new-name").fill("embrace")
        tab("#new-name").press("Enter")
        tab.page.get_by_label(f"Rename or merge {MARKUP}").click()
        tab("#merge-into").select_option("embrace")
        tab("#merge").get_by_role("button").click()
        tab.settle()
        assert [label for label, *_ in spans_in(folder)] == [
            "embrace",
            "background",
            "embrace",
            "embrace",
            "background",
        ]

        tab("#overlap").check()
        tab.name("talk")
        tab.click(times[80] + 0.01, element="#ruler")
        tab.press("1", "ArrowRight", "2", "ArrowRight", "1", "ArrowRight", "PageDown", "PageUp")
        assert spans_in(folder)[5:] == [("embrace", 80, 83), ("talk", 81, 84)]

        tab.wait_for_frame(0)
        tab.page.mouse.move(*tab.point(1))
        tab.page.mouse.wheel(0, -400)
        tab.until("state.window.start > 0.5 && state.window.start < 1 && state.window.end > 1")
        expect(tab("#recordings")).to_contain_text(MARKUP)
        assert tab("img").count() == 1
    assert not tab.faults
    assert videos == {path: file_digest(path) for path in videos}


def test_no_confirmed_label_is_lost(browser, folder):
    with labelling(folder, *NO_NETWORKS) as (process, address):
        first, second = Tab(browser, address), Tab(browser, address)
        first.drag(0.2, 0.6)
        second.drag(1, 1.4)
        first.name("hug")
        second.name("kick")
        first.until("state.spans.length === 2")
        first.page.reload()
        first.until("state.spans.length === 2")

        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (20, limits[1]))  # Writes now fail, as on a full disk.
        first.drag(2, 2.4)
        first.press("1")
        expect(first("#alerts")).to_contain_text("Not saved: 1 change. Cannot write")
        assert len(saved_rows(folder)) == 2
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        first(".alert").first.get_by_text("Try again").click()
        expect(first("#saved")).to_have_text("✓ Saved")

        process.kill()
        process.wait()
        expect(second("#alerts")).to_contain_text("No connection")
    with labelling(folder, *NO_NETWORKS) as (_, address):
        later = Tab(browser, address)
        later.until("state.spans.length")
        assert later.state("state.spans.map((span) => span.label)") == ["hug", "kick", "hug"]
    assert not first.faults + second.faults + later.faults


def test_from_no_labels_to_a_trained_run_and_on_from_it(browser, tmp_path):
    folder, small = tmp_path / "study", flags(**TINY, folds=2, action_seconds=1)
    truth = [row for seed in range(3) for row in record(folder / f"{seed}.mp4", seed, bouts=12)]

    def true_label(span):
        middle = (span["start"] + span["end"]) / 2
        labels = (label for name, label, start, end in truth if name == span["recording"] and start <= middle < end)
        return next(labels, "background")

    with labelling(folder, *small) as (_, address):
        tab = Tab(browser, address)
        tab.wait_for_analysis()
        tab.page.get_by_role("button", name="Ask me").click()
        expect(tab("#card")).to_contain_text("What is this?")
        for _ in range(18):
            tab.name(true_label(tab.state("state.selection")))
            tab.until("state.selection")
        expect(tab("#quality")).to_contain_text("right, over 3 classes")
        assert len({row["path"] for row in saved_rows(folder)}) == 3

        tab.press("Escape")
        tab.until("state.proposals.length > 3")
        proposals = tab.state("state.proposals")
        assert np.mean([span["label"] == true_label(span) for span in proposals]) > 0.6
        accepted = next(span for span in proposals if span["label"] == true_label(span) != "background")
        tab.press("f")
        tab.click((accepted["start"] + accepted["end"]) / 2, down=62)
        tab.press("Enter", "Escape")
        (row,) = (row for row in saved_rows(folder) if row["origin"] == "accepted")
        assert (row["label"].lstrip("'"), float(row["start"])) == (accepted["label"], accepted["start"])
        tab.click((accepted["start"] + accepted["end"]) / 2)
        tab.press("m")
        expect(tab("#card")).to_contain_text("One that looks alike")
        assert true_label(tab.state("state.selection")) == accepted["label"]
        tab.press("x", "Escape")
        assert len(saved_rows(folder)) == 19

        for name in ("0.mp4", "1.mp4", "2.mp4"):
            tab.open(name)
            tab.until("state.proposals.length")
            tab.press("Shift+Enter")
        origins = {(row["label"] == "background", row["origin"]) for row in saved_rows(folder)}
        assert origins == {(True, "marked"), (False, "marked"), (False, "accepted")}

        tab.press("t")
        tab.page.get_by_role("button", name="Train a run").click()
        expect(tab("#job-train").get_by_role("button")).to_have_text("Train again", timeout=PATIENCE_MS)
        with tab.page.expect_download() as download:
            tab("#job-train").get_by_text("BORIS.zip").click()
        assert len(zipfile.ZipFile(download.value.path()).namelist()) == 3
    run = folder / "harrec-results/run"
    assert (run / "saved_model/saved_model.pb").exists()
    assert "timeline" in json.loads((run / "metrics.json").read_text())

    truth += record(tmp_path / "new/9.mp4", 9)
    with labelling(tmp_path / "new", f"--run_dir={run}") as (_, address):
        later = Tab(browser, address)
        later.wait_for_analysis()
        later.until("state.proposals.length")
        assert later.state("state.server.classes.map((each) => each.name)") == ["background", *NAMES]
        assert not (later.state("state.spans") or saved_rows(tmp_path / "new"))
    assert not tab.faults + later.faults


def test_people_have_boxes_and_spans_of_their_own(browser, assets, tmp_path):
    shutil.copy(min((assets / "datasets/ut-interaction").rglob("*_1_0.avi")), tmp_path / "a.avi")
    with labelling(tmp_path, *flags(**TINY, subjects="people", flow="dis")) as (_, address):
        tab = Tab(browser, address)
        tab.wait_for_analysis()
        tab.until("state.tracks.length >= 2")
        tab.press("Shift+ArrowRight")
        tab.wait_for_frame(tab.state("state.frame"))
        track, stage, size = (
            tab.state("state.tracks[1]"),
            tab("#picture").bounding_box(),
            tab.state("[state.recording.width, state.recording.height]"),
        )
        box = [np.interp(1, track["times"], side) for side in np.transpose(track["boxes"])]
        offset = (np.reshape(box, (2, 2)).mean(0) - np.divide(size, 2)) * min(
            stage["width"] / size[0], stage["height"] / size[1]
        )
        tab.page.mouse.click(stage["x"] + stage["width"] / 2 + offset[0], stage["y"] + stage["height"] / 2 + offset[1])
        tab.press("i", "ArrowRight", "o")
        tab.name("shake")
        (row,) = saved_rows(tmp_path)
        assert row["track"] == track["subject"]
        assert [float(side) for side in row["box"].split()] == pytest.approx(box, abs=8)
        tab.press("n")
        expect(tab("#card")).to_contain_text("person")
    assert not tab.faults


def test_the_wheel_holds_the_page(tmp_path):
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "node_modules", "tests")
    source = shutil.copytree(PAGE.parents[2], tmp_path / "source", ignore=ignored)
    subprocess.run([sys.executable, "-m", "pip", "-q", "wheel", "--no-deps", "-w", tmp_path, source], check=True)
    names = zipfile.ZipFile(*tmp_path.glob("*.whl")).namelist()
    assert {f"harrec/app/page/{path.name}" for path in PAGE.iterdir()} <= set(names)
