"""One small run that learns from recordings, used through every command."""

import collections
import csv
import json
import re
import shutil

import numpy as np
import pympi
import pytest

import harrec
from harrec.core import tensorfile
from harrec.inference import live
from harrec.video.recording import open_recording
from tests.making import OPENING, TINY, run, texture, write

QUICK = TINY | {"flow": "dis", "export": False, "folds": 2}
NAMES = ("<b>across", "=down")
BOUT = 30  # Frames.


def record(path, seed, bouts=9):
    """A square glides across or down, or rests, with no cut. Returns the manifest's rows."""
    random, place, frames, rows = np.random.default_rng(seed), np.zeros(2, int), [], []
    square = np.pad(texture(24, 24, seed + 50) // 2 + 120, ((0, 24), (0, 24), (0, 0)))
    for number, kind in enumerate(np.cumsum(random.integers(1, 3, bouts)) % 3):
        for _ in range(BOUT):
            place += [(0, 1), (1, 0), (0, 0)][kind]
            frames.append(np.maximum(texture(48, 48, seed) // 3, np.roll(square, place, (0, 1))))
        if kind < 2:
            rows.append((path.name, NAMES[kind], number * BOUT / 25, (number + 1) * BOUT / 25))
    write(path, frames)
    return rows


def manifest(path, rows, *more):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label", "start", "end", *more), *rows])
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    rows = [record(folder / f"{seed}.mp4", seed) for seed in range(5)]
    manifest(folder / "new.csv", rows[4])
    manifest(folder / "all.csv", [row for each in rows[:4] for row in each])
    return folder, rows


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    return harrec.train(
        dataset=data[0] / "all.csv", run_dir=tmp_path_factory.mktemp("run"), annotated="throughout", **QUICK
    )


def test_timelines_are_the_headline(trained):
    figures = trained.metrics["timeline"]
    assert (figures["frames"], figures["recordings"], set(figures["frame_f1"])) == (4 * 9 * BOUT, 4, set(NAMES))
    assert min(figures["frame_accuracy"], figures["segment_f1"]["0.5"], figures["edit_score"]) > 0.8
    page = (trained.run_dir / "report.html").read_text()
    assert page.index("of frames right") < page.index("top-1")
    assert "&lt;b&gt;across" in page
    assert not re.search("<b>across|<script", page)


def test_each_frame_is_decoded_once(data, tmp_path, decoded):
    table = manifest(tmp_path / "two.csv", data[1][0] + data[1][1])
    harrec.train(dataset=table, data_dir=data[0], run_dir=tmp_path / "run", cache_dir=tmp_path, **QUICK)
    assert [count <= 9 * BOUT + OPENING for count in collections.Counter(decoded).values()] == [True, True]


def test_the_test_side_changes_nothing_that_is_fitted(data, trained, tmp_path):
    def fit(name, tested):
        rows = [(*row, "train") for each in data[1][:3] for row in each] + [(*row, "test") for row in tested]
        flags = {"dataset": manifest(tmp_path / f"{name}.csv", rows, "split"), "data_dir": data[0], **QUICK}
        figures = harrec.train(run_dir=tmp_path / name, **flags).metrics["timeline"]
        return figures["frame_accuracy"], tensorfile.read(tmp_path / name / "model/recognizer.safetensors")[0]

    swapped = [(path, NAMES[label == NAMES[0]], start, end) for path, label, start, end in data[1][4]]
    (right, first), (wrong, second) = fit("right", data[1][3]), fit("wrong", swapped)
    assert wrong < 0.2 < 0.8 < right
    assert any(name.startswith("sequence/") for name in first)
    np.testing.assert_equal(first, second)


def test_overlapping_labels_are_found_together(data, trained, tmp_path):
    rows = [row for each in data[1][:4] for row in each]
    table = manifest(tmp_path / "a.csv", rows + [(path, "moving", start, end) for path, _, start, end in rows])
    recognizer = harrec.train(
        dataset=table, data_dir=data[0], run_dir=tmp_path / "run", annotated="throughout", **QUICK
    ).load()
    segments = harrec.find_actions(recognizer, data[0] / "4.mp4").segments
    for _, label, start, end in data[1][4]:
        assert {each.label for each in segments if each.start < (start + end) / 2 < each.end} == {label, "moving"}


def test_evaluate_scores_the_timeline_and_draws_it(data, trained, tmp_path):
    metrics = harrec.evaluate(trained.run_dir, tmp_path, dataset=data[0] / "new.csv", annotated="throughout")
    assert (metrics["timeline"]["frames"], metrics["trained_on"]) == (9 * BOUT, [])
    assert metrics["timeline"]["frame_accuracy"] > 0.8
    assert (tmp_path / "timelines.html").read_text().count('<rect class="true"') == len(data[1][4])


def test_a_folder_of_videos_gives_a_summary_and_files_that_read_back(data, trained, tmp_path, capsys):
    videos, output = tmp_path / "videos", tmp_path / "out"
    for day in ("mon", "tue"):
        (videos / day).mkdir(parents=True)
        shutil.copy(data[0] / "4.mp4", videos / day / "cage.mp4")
    (videos / "bad.mp4").write_text("not a video")
    status, text = run(capsys, "timeline", videos, run_dir=trained.run_dir, output=output)
    assert (status, text.count("Error:")) == (1, 1)
    assert "bad.mp4" in (output / "timelines.html").read_text()

    stem = output / "mon_cage.mp4.timeline"
    segments = json.loads(stem.with_suffix(".timeline.json").read_text())["segments"]
    bouts = sorted((each["start"], each["end"], each["label"]) for each in segments if not each["unknown"])
    for suffix in ("json", "eaf", "xlsx"):
        read = harrec.read_annotations(stem.with_suffix(f".timeline.{suffix}"))
        assert sorted((each.start, each.end, each.label) for each in read) == bouts
        assert read[0].path == videos / "mon/cage.mp4"
    eaf = pympi.Elan.Eaf(stem.with_suffix(".timeline.eaf"))
    assert sorted((a / 1000, b / 1000, label) for a, b, label in eaf.get_annotation_data_for_tier("harrec 1")) == bouts
    assert eaf.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "../videos/mon/cage.mp4"

    rows = list(csv.DictReader((output / "summary.csv").open()))
    assert [(row["recording"], row["label"]) for row in rows[:2]] == [
        ("mon/cage.mp4", NAMES[0]),
        ("mon/cage.mp4", "'=down"),
    ]
    own = np.array([bout[:2] for bout in bouts if bout[2] == NAMES[0]])
    total = np.diff(own).sum()
    expected = [len(own), total, total / len(own), total / (9 * BOUT / 25), own[0, 0]]
    assert list(map(float, list(rows[0].values())[2:])) == pytest.approx(expected, abs=1e-3)


def test_live_settles_each_moment_once_and_soon(data, trained, monkeypatch):
    recording, taken = open_recording(data[0] / "4.mp4"), []
    frames = list(zip(recording.times.tolist(), recording.decode(range(len(recording.times))), strict=True))

    def keeping_up(source, window, hop):
        for first in range(0, len(frames), 25):
            taken.append(frames[first : first + 25])
            yield taken[-1], 0.0, first + 25 >= len(frames)

    monkeypatch.setattr(live, "_latest", keeping_up)
    lines = []
    for line in live.watch(trained.load(), "camera"):
        assert taken[-1][-1][0] - line["start"] <= 2.5
        lines.append(line)
    assert [line["start"] for line in lines] == [0, *(line["end"] for line in lines[:-1])]
    assert lines[-1]["end"] == pytest.approx(9 * BOUT / 25)
    middles = [(label, (start + end) / 2) for _, label, start, end in data[1][4]]
    assert all(line["label"] == label for label, at in middles for line in lines if line["start"] <= at < line["end"])


def test_one_recording_is_enough(tmp_path):
    table = manifest(tmp_path / "one.csv", record(tmp_path / "one.mp4", 9, bouts=30))
    metrics = harrec.train(dataset=table, run_dir=tmp_path / "run", annotated="throughout", **QUICK).metrics
    assert metrics["timeline"]["frame_accuracy"] > 0.8
    assert metrics["timeline"]["frames"] < 30 * BOUT - 60
    assert "one recording" in metrics["caveats"][0]
