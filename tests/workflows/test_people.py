"""Small runs with --subjects=people, used through every command. A stand-in takes DETR's place."""

import csv
import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

import harrec
from harrec.core.errors import HarrecError
from harrec.heads.novelty import KNOWN, Novelty
from harrec.inference import live
from harrec.video.recording import open_recording
from tests import figures
from tests.figures import BLUE, GREEN, HEIGHT, RED, WIDTH, draw, ground
from tests.making import TINY, run, write

QUICK = TINY | {"streams": "rgb", "export": False, "folds": 2, "subjects": "people"}
COLOURS = {"red": RED, "green": GREEN}  # A figure's colour is its action.
ROLLS = (1, 0)


@pytest.fixture(scope="module", autouse=True)
def stand_in():
    with pytest.MonkeyPatch.context() as monkeypatch:
        figures.replace_detr(monkeypatch)
        # Eight clips through random weights give no useful threshold for unknown footage.
        monkeypatch.setattr(Novelty, "reason", lambda *_: tf.constant(KNOWN))
        yield


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Plain clips of one figure each and, in scene.mp4, red from 0 to 2 s, green from 0.8 to 2 s, and then nobody."""
    folder = tmp_path_factory.mktemp("people")
    for seed in range(4):
        for label, colour in COLOURS.items():
            frames = draw(
                ground(25, seed=seed), colour, [(15 + 20 * seed, 20 + 15 * colour)] * 25, ROLLS, seed=9 * seed
            )
            write(folder / "clips" / label / f"p{seed}.mp4", frames)
    write(folder / "clips/red/p9.mp4", ground(20, seed=9))
    frames = draw(ground(76, seed=2), RED, [(15, 30)] * 51, ROLLS, seed=9)
    write(folder / "scene.mp4", draw(frames, GREEN, [(55, 35)] * 31, ROLLS, first=20, seed=18))
    return folder


@pytest.fixture(scope="module")
def trained(data):
    return harrec.train(data_dir=data / "clips", run_dir=data / "run", **QUICK)


def as_a_camera(path, monkeypatch):
    """Feeds `live` the file's windows with no waiting."""
    recording = open_recording(path)
    frames = list(zip(recording.times.tolist(), recording.decode(range(len(recording.times))), strict=True))

    def latest(source, window, hop):
        count, step = round(25 * window), round(25 * hop)
        for stop in range(count, len(frames) + step, step):
            yield frames[stop - count : stop], 0.0, stop >= len(frames)

    monkeypatch.setattr(live, "_latest", latest)


def test_plain_clips_teach_their_main_person_and_an_empty_one_is_owned_up_to(trained):
    assert trained.metrics["top1"] == 1
    assert any("1 clips whose subject was not found" in caveat for caveat in trained.metrics["caveats"])
    assert "red/p9.mp4" in (trained.run_dir / "report.html").read_text()


def test_predict_answers_for_each_person_or_says_nobody(data, trained, tmp_path, capsys):
    videos = data / "scene.mp4", data / "clips/red/p9.mp4"
    status, text = run(capsys, "predict", *videos, run_dir=trained.run_dir, output=tmp_path / "a.csv")
    assert (status, text.count("nobody in view")) == (0, 1)
    rows = list(csv.DictReader((tmp_path / "a.csv").open()))
    assert [(row["subject"], row["label"], row["start"], row["unknown"]) for row in rows] == [
        ("person 1", "red", "0.0", "False"),
        ("person 2", "green", "0.8", "False"),
        ("", "nobody", "", "True"),
    ]
    assert [float(rows[1][side]) for side in ("left", "bottom")] == pytest.approx([55, 35 + HEIGHT], abs=2)
    assert trained.load().predict(data / "scene.mp4").label == "red"


def test_evaluate_agrees_with_predict(data, trained, tmp_path):
    metrics = harrec.evaluate(trained.run_dir, tmp_path, data_dir=data / "clips")
    assert len(metrics["trained_on"]) == 8
    assert any("subject was not found" in caveat for caveat in metrics["caveats"])
    row = next(csv.DictReader((tmp_path / "predictions.csv").open()))
    assert float(row["probability"]) == pytest.approx(
        trained.load().predict(data / "clips/green/p0.mp4").probability, abs=1e-5
    )


def test_a_timeline_and_its_files_are_by_person(data, trained, tmp_path, capsys):
    videos = data / "scene.mp4", data / "clips/red/p9.mp4"
    assert run(capsys, "timeline", *videos, "--annotate", run_dir=trained.run_dir, output=tmp_path)[0] == 0
    saved = json.loads((tmp_path / "scene.timeline.json").read_text())
    assert [(each["subject"], each["label"], each["start"], each["end"]) for each in saved["segments"]] == [
        ("person 1", "red", 0, 2.04),
        ("person 2", "green", 0.8, 2.04),
        (None, "nobody", 2.04, 3.04),
    ]
    assert [(each["subject"], len(each["boxes"])) for each in saved["tracks"]] == [("person 1", 51), ("person 2", 31)]
    assert saved["tracks"][1]["boxes"][0] == pytest.approx([0.8, 55, 35, 55 + WIDTH, 35 + HEIGHT], abs=1.5)
    assert json.loads((tmp_path / "p9.timeline.json").read_text())["tracks"] == []
    for suffix in ("json", "eaf", "xlsx"):
        read = harrec.read_annotations(tmp_path / f"scene.timeline.{suffix}")
        assert [(each.subject, each.label) for each in read] == [("person 1", "red"), ("person 2", "green")]
    rows = csv.DictReader((tmp_path / "summary.csv").open())
    shares = {(row["subject"], row["label"]): (row["share_of_time"], row["seconds_in_view"]) for row in rows}
    assert (shares["person 2", "green"], shares["person 2", "red"]) == (("1.0", "1.24"), ("0.0", "1.24"))
    drawn, plain = (harrec.read_video(path)[0] for path in (tmp_path / "scene.timeline.mp4", videos[0]))
    below_green = np.abs(drawn.astype(int) - plain)[:, 35 + HEIGHT : 37 + HEIGHT, 55 : 55 + WIDTH].mean((1, 2, 3))
    assert below_green[[10, 60]].max() < 8 < below_green[30]


def test_live_keeps_names_and_says_when_nobody_is_there(data, trained, monkeypatch):
    as_a_camera(data / "scene.mp4", monkeypatch)
    lines = list(live.watch(trained.load(), "camera", hop=0.4))
    assert {(line["subject"], line["label"]) for line in lines} == {
        ("person 1", "red"),
        ("person 2", "green"),
        (None, "nobody"),
    }
    assert (lines[0]["box"][0], lines[-1]["unknown_reason"]) == (pytest.approx(15, abs=2), "nobody in view")


def test_features_and_explanations(data, trained, tmp_path, capsys):
    run(capsys, "features", data / "scene.mp4", run_dir=trained.run_dir, output=tmp_path / "f.npz")
    arrays = np.load(tmp_path / "f.npz")
    assert (arrays["subject"].tolist(), arrays["start"].tolist()) == (["person 1", "person 2"], [0, 0.8])
    with pytest.raises(HarrecError, match=r"Nobody is in view in .*p9\.mp4"):
        harrec.explain_video(trained.load(), data / "clips/red/p9.mp4", tmp_path / "why.png")


def test_a_run_holds_its_detector_and_knows_another(data, trained, tmp_path):
    moved = shutil.copytree(trained.run_dir, tmp_path / "moved")
    assert harrec.load(moved).finder.detector.weights["name"].tobytes() == b"facebook/detr-resnet-50"
    assert harrec.train(data_dir=data / "clips", run_dir=moved, **QUICK).metrics == trained.metrics
    with pytest.raises(HarrecError, match="--detector_weights names something else"):
        harrec.train(data_dir=data / "clips", run_dir=moved, detector_weights="other/detr", **QUICK)


def two_people(path, seed):
    """Two figures take turns: one is red and then green, and the other green and then blue. Returns CVAT's XML."""
    frames, tracks = ground(60, seed=seed), ""
    for number, (left, colours) in enumerate([(15 + seed, (RED, GREEN)), (90 - seed, (GREEN, BLUE))]):
        boxes = ""
        for frame in range(60):
            colour = colours[frame // 30]
            draw(frames, colour, [(left, 30)], first=frame, seed=10 * seed + frame % 5)
            action = {RED: "red", GREEN: "green"}.get(colour, "")
            sides = f'xtl="{2 * left}" ytl="60" xbr="{2 * (left + WIDTH)}" ybr="{2 * (30 + HEIGHT)}"'
            boxes += f'<box frame="{frame}" outside="0" {sides}><attribute name="action">{action}</attribute></box>'
        tracks += f'<track id="{1 - number}" label="person">{boxes}</track>'
    write(path, frames)
    size = "<original_size><width>256</width><height>192</height></original_size>"
    return f"<annotations><meta><task><source>{path.name}</source>{size}</task></meta>{tracks}</annotations>"


def test_cvat_boxes_say_who_does_what(tmp_path, monkeypatch, capsys, decoded):
    monkeypatch.setattr("harrec.perception.tracker.MOST_COLOUR_CHANGE", 100)  # Here, acting changes one's colour.
    for seed in range(6):
        (tmp_path / f"{seed}.xml").write_text(two_people(tmp_path / f"{seed}.mp4", seed))
    flags = QUICK | {"dataset": tmp_path, "annotated": "throughout"}
    assert run(capsys, "prepare", **flags)[0] == 0
    decoded.clear()
    trained = harrec.train(run_dir=tmp_path / ".run", **flags)
    scores = trained.metrics["timeline"]
    assert (scores["frames"], scores["recordings"], decoded) == (6 * 2 * 60, 6, [])
    assert scores["frame_accuracy"] > 0.9
    two_people(tmp_path / "new.mp4", 7)
    segments = harrec.find_actions(trained.load(), tmp_path / "new.mp4").segments
    expected = [("person 1", "red"), ("person 2", "green"), ("person 1", "green")]
    assert [(each.subject, each.label) for each in segments if not each.unknown] == expected
    as_a_camera(tmp_path / "new.mp4", monkeypatch)
    lines = live.watch(trained.load(), "camera")
    assert {(line["subject"], line["label"]) for line in lines if not line["unknown"]} == set(expected)


def test_the_time_of_an_annotation_that_fits_nobody_is_not_background(data, trained, tmp_path):
    rows = "path,label,start,end,box\nscene.mp4,red,0,0.6,15 30 31 62\nscene.mp4,red,0.6,1.4,100 0 120 40\n"
    (tmp_path / "a.csv").write_text(rows)
    metrics = harrec.evaluate(trained.run_dir, dataset=tmp_path / "a.csv", data_dir=data, annotated="throughout")
    assert metrics["timeline"]["frames"] == 51 - 20


def test_boxes_in_a_manifest_give_one_clip_two_labels(data, trained, tmp_path):
    (tmp_path / "a.csv").write_text("path,label,box\nscene.mp4,red,15 30 31 62\nscene.mp4,green,55 35 71 67\n")
    assert harrec.evaluate(trained.run_dir, dataset=tmp_path / "a.csv", data_dir=data)["top1"] == 1


def test_names_alone_do_not_say_who_is_who(data, tmp_path):
    (tmp_path / "a.csv").write_text("path,label,track\nscene.mp4,red,Anna\nscene.mp4,green,Ben\n")
    with pytest.raises(HarrecError, match=r"scene\.mp4 is annotated with the subjects Anna, Ben.*Give them boxes"):
        harrec.check(dataset=tmp_path / "a.csv", data_dir=data, **QUICK)
