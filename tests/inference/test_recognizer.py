"""One small three-stream run, used through every interface."""

import csv
import json
import re
import shutil
import time

import av
import cv2
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import harrec
from harrec.core import tensorfile
from harrec.inference import live
from harrec.video.reader import FileVideo
from tests import making
from tests.making import MOTIONS, OPENING, TINY, run, scene, serving, texture, write

NAMES = {"still": "=cmd|' calc'!A0", "down": "<script>alert(1)<script> $x^$ [red]", "across": "across"}
CLASSES = sorted(NAMES.values())


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = making.class_folders(tmp_path_factory.mktemp("data"), 8, NAMES)
    (root / "across" / "p1 <img src=x>.mp4").write_text("not a video")
    return root


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    flags = {"streams": "rgb,flow,resnet", "protocol": "holdout", "skip_unreadable": True, "precision": "float32"}
    flags["brighten"] = False  # Random weights tell the dim scenes from the noise of `long_video` by brightness.
    return harrec.train(data_dir=data, run_dir=tmp_path_factory.mktemp("run"), group_pattern=r"(p\d)", **TINY, **flags)


@pytest.fixture(scope="module")
def recognizer(trained, tmp_path_factory):
    return harrec.load(shutil.copytree(trained.run_dir, tmp_path_factory.mktemp("moved") / "run"), precision="float32")


@pytest.fixture
def command(trained, recognizer, capsys, monkeypatch):
    """Runs a command on the recogniser that is already loaded."""
    monkeypatch.setattr(harrec, "load", lambda *_, **__: recognizer, raising=False)
    monkeypatch.setattr("harrec.api.load", lambda *_, **__: recognizer)
    return lambda *arguments, **flags: run(capsys, *arguments, run_dir=trained.run_dir, **flags)


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    noise = np.stack([texture(48, 48, seed) for seed in range(32)])
    frames = np.concatenate([noise, scene("down", 201), noise, scene("across", 202), noise])
    return write(tmp_path_factory.mktemp("long") / "long.mp4", frames)


def scores(prediction):
    return list(prediction.probabilities.values())


def test_the_run_folder(trained):
    metrics = json.loads((trained.run_dir / "metrics.json").read_text())
    assert metrics["top1_ci95"][0] < metrics["top1"] == 1
    assert (metrics["protocol"], metrics["classes"]) == ("holdout", CLASSES)
    assert all(stream["top1"] > 0.5 and stream["weight"] > 0.5 for stream in metrics["streams"].values())
    assert len(metrics["streams"]["resnet"]["classifiers"]) == 6
    assert 0.2 < metrics["streams"]["flow"]["empty_masks"] < 0.7  # One class of three is still.
    assert json.loads((trained.run_dir / "run.json").read_text())["format"] == 3


def test_names_stay_text_in_the_report_and_the_table(trained):
    page = (trained.run_dir / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "&lt;img src=x&gt;" in page
    assert not re.search(r"<script|<img src=x|(src|href)=\"http", page)
    cells = {cell for row in csv.reader((trained.run_dir / "predictions.csv").open()) for cell in row}
    assert f"'{NAMES['still']}" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_prediction_agrees_with_evaluation(trained, recognizer, data):
    for row in csv.DictReader((trained.run_dir / "predictions.csv").open()):
        found = recognizer.predict(data / row["clip"].lstrip("'"))
        assert found.probability == pytest.approx(float(row["probability"]), abs=1e-5)
        for name, votes in found.streams.items():
            assert max(votes.values()) == pytest.approx(float(row[f"{name}_probability"]), abs=1e-5)


def test_the_saved_model_agrees_without_harrec(trained, recognizer, tmp_path):
    moving = scene("down", 300, seconds=40)
    clips = [(moving[:count], 25) for count in (1, 2, 8, 9, 10, 1000)]
    clips += [(scene("across", 301, size=90)[:, :51], 29.97), (scene("still", 302), 25)]
    served = making.served_without_harrec(trained.run_dir / "saved_model", clips, tmp_path)
    expected = [recognizer.predict(*clip) for clip in clips]
    np.testing.assert_allclose(served["probabilities"], [scores(each) for each in expected], atol=1e-3)
    assert [why.decode() or None for why in served["unknown_reason"]] == [each.unknown_reason for each in expected]
    assert served["unknown"].tolist() == [each.unknown for each in expected]
    assert [label.decode() for label in served["labels"][0]] == CLASSES


def test_the_onnx_file_agrees_and_checks_its_inputs(recognizer, command, tmp_path):
    assert command("export", format="onnx", output=tmp_path / "m.onnx")[0] == 0
    model = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert json.loads(model.get_modelmeta().custom_metadata_map["labels"]) == CLASSES

    def answer(frames, fps):
        return model.run(None, {"frames": frames, "fps": np.array(fps, np.float32)})

    moving = scene("down", 300, seconds=40)
    clips = [(moving[:count], 25) for count in (1, 2, 10, 1000)]
    clips += [
        (scene("across", 301, size=90)[:, :51], 29.97),
        (making.far_away(moving[::60], (9, 700), (400, 1400)), 25),
    ]
    for clip in clips:
        (probabilities, unknown, reason), expected = answer(*clip), recognizer.predict(*clip)
        np.testing.assert_allclose(probabilities, scores(expected), atol=0.01)
        assert (unknown, reason or None) == (expected.unknown, expected.unknown_reason)
    for frames, fps, message in [(moving[:0], 25, "empty"), (moving, 0, "fps must"), (moving, np.nan, "fps must")]:
        with pytest.raises(Exception, match=message):
            answer(frames, fps)
    (tmp_path / "mine.onnx").write_text("somebody else's")
    assert "is in the way" in command("export", output=tmp_path / "mine.onnx")[1]


def test_the_saved_model_takes_jpegs_checks_inputs_and_loads_as_a_server_does(trained, recognizer):
    frames = scene("down", 303)
    jpegs = [cv2.imencode(".jpg", frame[..., ::-1])[1].tobytes() for frame in frames]
    expected = recognizer.predict([cv2.imdecode(np.frombuffer(j, np.uint8), 1)[..., ::-1] for j in jpegs])
    exact = scores(recognizer.predict(frames))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], str(trained.run_dir / "saved_model"))

        def serve(name, **inputs):
            signature = graph.signature_def[name]
            feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
            return session.run(signature.outputs["probabilities"].name, feeds)

        np.testing.assert_allclose(serve("serving_jpeg", jpegs=jpegs, fps=25), scores(expected), atol=0.02)
        np.testing.assert_allclose(serve("serving_xla", frames=frames, fps=25), exact, atol=1e-5)
        for inputs, fps, message in [(frames[:0], 25, "empty"), (frames, 0, "fps"), (frames, np.nan, "fps")]:
            with pytest.raises(tf.errors.InvalidArgumentError, match=message):
                serve("serving_default", frames=inputs, fps=fps)


def test_the_default_signatures_answer_where_xla_is_off(trained):
    """It throws the switch that TensorFlow Serving throws, which cannot be undone, in a process of its own."""
    code = """
import ctypes, pathlib, sys, tensorflow as tf
library = ctypes.CDLL(str(pathlib.Path(tf.__file__).parent / "libtensorflow_framework.so.2"))
other = ctypes.CDLL(str(pathlib.Path(tf.__file__).parent / "libtensorflow_cc.so.2"))
name = "_ZN10tensorflow21DisableXlaCompilationEv"
(getattr(library, name, None) or getattr(other, name))()
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    graph = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    for name in ("serving_default", "serving_xla"):
        signature = graph.signature_def[name]
        feeds = {signature.inputs["frames"].name: [[[[0, 0, 0]]]] * 2, signature.inputs["fps"].name: 25}
        try:
            print(name, "sums to", round(float(session.run(signature.outputs["probabilities"].name, feeds).sum()), 3))
        except tf.errors.OpError as error:
            print(name, "needs XLA" if "XLA compilation disabled" in error.message else error.message)
"""
    printed = making.finish(making.start(trained.run_dir / "saved_model", code=code))
    assert "serving_default sums to 1.0" in printed
    assert "serving_xla needs XLA" in printed


def test_each_weight_is_stored_once(trained):
    stored = tf.train.list_variables(str(trained.run_dir / "saved_model/variables/variables"))
    saved = [tensorfile.read(path)[0] for path in (trained.run_dir / "model").glob("*.safetensors")]
    values = sum(array.size for each in saved for name, array in each.items() if not name.startswith("fingerprints"))
    assert 0.99 * values < sum(np.prod(shape) for _, shape in stored) <= values + 1  # One is the object graph.


def test_export_without_xla(trained, recognizer, tmp_path, command):
    assert command("export", "--noxla", output=tmp_path / "plain")[0] == 0
    graph = tf.compat.v1.saved_model.load
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        loaded = graph(session, ["serve"], str(tmp_path / "plain"))
        assert not any(f.attr["_XlaMustCompile"].b for f in loaded.graph_def.library.function)
        signature, frames = loaded.signature_def["serving_default"], scene("across", 304)
        feeds = {signature.inputs["frames"].name: frames, signature.inputs["fps"].name: 25}
        found = session.run(signature.outputs["probabilities"].name, feeds)
    np.testing.assert_allclose(found, scores(recognizer.predict(frames)), atol=0.01)
    assert "something other than a SavedModel" in command("export", output=trained.run_dir)[1]


@pytest.mark.parametrize("motion", MOTIONS)
def test_container_rate_and_rotation_do_not_change_the_label(recognizer, tmp_path, motion):
    turned = np.rot90(scene(motion, 400), -1, (1, 2))
    paths = [
        write(tmp_path / "a.mov", turned, prepare=lambda _, stream: stream.set_display_rotation(90)),
        write(tmp_path / "b.webm", scene(motion, 400, fps=240), 240, "libvpx"),
        write(tmp_path / "c.avi", scene(motion, 400, fps=5, size=200), 5, "mpeg4"),
    ]
    assert [recognizer.predict(path).label for path in paths] == [NAMES[motion]] * 3


def test_predict_goes_on_past_a_bad_file(command, data, tmp_path):
    status, text = command("predict", data / "across", data / NAMES["still"] / "p0.mp4", output=tmp_path / "a.json")
    rows = json.loads((tmp_path / "a.json").read_text())
    assert status == 1
    assert "not a video" in text
    assert [row.get("label") for row in rows].count("across") == 8
    assert {frozenset(row) for row in rows} == {
        frozenset(["path", "error"]),
        frozenset(["path", "label", "probability", "probabilities", "unknown", "unknown_reason"]),
    }
    assert command("predict", data / NAMES["still"] / "p0.mp4", output=tmp_path / "a.csv")[0] == 0
    assert next(csv.DictReader((tmp_path / "a.csv").open()))["label"] == f"'{NAMES['still']}"


def test_evaluate_matches_classes_by_name_and_flags_training_clips(command, trained, data, tmp_path):
    write(tmp_path / "new/across/new.mp4", scene("across", 500))
    tested = {row["clip"] for row in csv.DictReader((trained.run_dir / "predictions.csv").open())}
    old = next(f"across/p{i}.mp4" for i in range(8) if f"across/p{i}.mp4" not in tested)
    shutil.copy(data / old, tmp_path / "new/across/renamed.mp4")
    status, text = command("evaluate", data_dir=tmp_path / "new", output=tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (status, metrics["top1"], metrics["trained_on"]) == (0, 1, ["across/renamed.mp4"])
    assert "trained on 1 of these clips" in text
    (tmp_path / "new/across").rename(tmp_path / "new/acros")
    assert "Did you mean across?" in command("evaluate", data_dir=tmp_path / "new")[1]


def test_evaluate_knows_copies_and_the_runs_group_pattern(command, trained, data, tmp_path):
    tested = {row["clip"] for row in csv.DictReader((trained.run_dir / "predictions.csv").open())}
    person = next(f"p{i}" for i in range(8) if f"across/p{i}.mp4" not in tested)
    frames = harrec.read_video(data / f"across/{person}.mp4")[0]
    write(tmp_path / "across/copy.mkv", [cv2.resize(frame, (96, 96)) for frame in frames])
    write(tmp_path / f"across/{person}_later.mp4", scene("across", 501))
    text = command("evaluate", data_dir=tmp_path)[1]
    assert "trained on 1 of these clips" in text
    assert "1 new clips belong to groups" in text


def test_timeline(command, recognizer, long_video, tmp_path):
    assert command("timeline", long_video, "--annotate", output=tmp_path, hop=0.16)[0] == 0
    found = json.loads((tmp_path / "long.timeline.json").read_text())
    assert [s["label"] for s in found["segments"]] == ["unknown", NAMES["down"], "unknown", "across", "unknown"]
    np.testing.assert_allclose([s["end"] for s in found["segments"]], np.array([32, 48, 80, 96, 128]) / 25, atol=0.33)
    assert all(bool(each["unknown_reason"]) == each["unknown"] for each in found["segments"] + found["windows"])
    (window,) = harrec.find_actions(recognizer, scene("across", 202)).windows
    np.testing.assert_allclose(scores(window.prediction), scores(recognizer.predict(scene("across", 202))), atol=0.005)
    assert found["video"] == str(long_video)
    subtitles = (tmp_path / "long.timeline.vtt").read_text()
    assert subtitles.startswith("WEBVTT\n\n00:00:00.000 --> ")
    assert "<" not in subtitles
    assert len(list(csv.DictReader((tmp_path / "long.timeline.csv").open()))) == 5
    assert cv2.imread(str(tmp_path / "long.timeline.png")).std() > 0
    with av.open(str(tmp_path / "long.timeline.mp4")) as annotated:
        stream = annotated.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.frames) == ("h264", "yuv420p", 128)
    assert "would replace the input" in command("timeline", long_video, output=long_video)[1]


def test_each_frame_is_decoded_and_embedded_once_whatever_the_hop(recognizer, tmp_path, decoded):
    path, computed = write(tmp_path / "a.mp4", making.panning(4)), recognizer.cache.computed
    before = computed["features"]
    coarse = harrec.find_actions(recognizer, path, hop=0.5)
    assert len(decoded) <= 100 + OPENING
    assert computed["features"] - before == 4 * 3  # Four blocks, for three streams.
    decoded.clear()
    assert len(harrec.find_actions(recognizer, path, window=0.72, hop=0.08).windows) > 3 * len(coarse.windows)
    assert (decoded, computed["features"] - before) == ([], 4 * 3)


@pytest.mark.parametrize("count", [1, 2, 15, 16, 17, 101])
def test_windows_reach_from_the_first_frame_to_the_last(recognizer, count):
    found = harrec.extract_features(recognizer, [scene("down", seconds=count / 25)], window=0.64)
    assert (found["start"][0], found["end"][-1]) == pytest.approx((0, count / 25))
    np.testing.assert_allclose(found["end"] - found["start"], min(count, 16) / 25)


def test_live_keeps_a_files_pace_and_ends(command, tmp_path):
    path = write(tmp_path / "a.ts", np.concatenate([scene("across", 601)] * 3))
    with serving(tmp_path) as (url, _):
        for source in (path, f"{url}/a.ts"):
            began = time.monotonic()
            status, text = command("live", source, hop=0.64)
            lines = [json.loads(line) for line in text.splitlines()]
            assert time.monotonic() - began > 1.8
            assert (status, lines[-1]["label"], lines[-1]["end"]) == (0, "across", pytest.approx(1.92))
        status, text = command("live", url.replace("//", "//me:secret@") + "/absent.ts")
    assert status == 1
    assert "secret" not in text


def test_live_drops_what_a_slow_model_cannot_keep_up_with(recognizer, monkeypatch):
    def camera(source, stop):
        for i in range(3000):
            time.sleep(0.0002)
            yield i / 25, av.VideoFrame.from_ndarray(np.full((16, 16, 3), [255, 0, 0], np.uint8), format="rgb24")

    class Slow:
        window, sequence, sizes = 1.0, None, []

        def predict(self, video):
            if not isinstance(video, np.ndarray):
                assert next(video.frames([0]))[0, 0].tolist() == [255, 0, 0]
                self.sizes.append(len(video.times))
            time.sleep(0.2)
            return answer

    answer = recognizer.predict(scene("down"))
    monkeypatch.setattr(live, "live_frames", camera)
    lines = list(live.watch(Slow(), "0"))
    assert max(Slow.sizes) == 25
    assert len(lines) < 100  # Keeping up would take 240.
    assert lines[-1]["end"] == pytest.approx(120)


def test_explain_and_features(command, recognizer, long_video, data, tmp_path):
    clip = data / "across/p0.mp4"
    assert (
        command("explain", clip, output=tmp_path / "a.png")[0]
        == command("explain", clip, output=tmp_path / "a.mp4")[0]
        == 0
    )
    assert cv2.imread(str(tmp_path / "a.png")).std() > 0
    assert len(FileVideo(tmp_path / "a.mp4").times) == 9
    assert command("features", clip, output=tmp_path / "b.npz")[0] == 0
    assert command("features", clip, long_video, output=tmp_path / "a.npz", window=2, hop=2)[0] == 0
    found = np.load(tmp_path / "a.npz")
    np.testing.assert_allclose([found["start"], found["end"]], [[0, 0, 2, 3.12], [0.64, 2, 4, 5.12]])
    voted = recognizer.voters[0].head.classify(np.load(tmp_path / "b.npz")["rgb"])
    np.testing.assert_allclose(voted, list(recognizer.predict(clip).streams["rgb"].values()), atol=1e-6)
    assert found["resnet"].shape == (4, 256 + 125)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", '{"format": 99}', "newer harrec"),
        ("run.json", "{", "damaged"),
        ("model/flow.safetensors", "", "flow.safetensors is missing or damaged"),
    ],
)
def test_damaged_and_newer_runs_are_refused(trained, tmp_path, name, content, message):
    copy = shutil.copytree(trained.run_dir, tmp_path / "run")
    (copy / name).write_text(content)
    with pytest.raises(harrec.HarrecError, match=message):
        harrec.load(copy)
