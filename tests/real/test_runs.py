import csv

import numpy as np
import onnxruntime
import pytest

import harrec
from benchmarks.joining import join_by_group
from harrec.core import tensorfile
from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.networks import i3d_weights
from harrec.video.reader import FileVideo
from tests.making import TINY, served_without_harrec


@pytest.fixture(scope="module")
def data(assets, tmp_path_factory):
    """Three of Weizmann's actions, by five people."""
    path = tmp_path_factory.mktemp("weizmann") / "clips.csv"
    rows = [
        f"{label}/{person}_{label}.avi,{label},{person}\n"
        for label in ("bend", "jack", "walk")
        for person in ("daria", "denis", "eli", "ido", "ira")
    ]
    path.write_text("".join(["path,label,group\n", *rows]))
    return {"dataset": path, "data_dir": assets / "datasets/weizmann", "precision": "float32"}


def test_three_real_streams_agree_by_every_route(data, weights, assets, tmp_path):
    run = harrec.train(run_dir=tmp_path / "run", streams="rgb,flow,resnet", protocol="holdout", **data, **weights)
    assert run.metrics["top1"] == 1
    recognizer = harrec.load(run.run_dir, precision="float32")
    row = next(csv.DictReader((run.run_dir / "predictions.csv").open()))
    paths = [data["data_dir"] / row["clip"], assets / "datasets/ut-interaction/segmented_set1/11_2_3.avi"]
    videos = [FileVideo(path) for path in (*paths, assets / "videos/testsrc2_odd_height_and_width_444.mp4")]
    clips = [(np.stack(list(v.frames(range(len(v.times))))), len(v.times) / v.duration) for v in videos]
    first = clips[0][0]
    clips = [(np.resize(first, (1000, *first.shape[1:])), 25), (first[:1], 25), *clips]
    expected = [recognizer.predict(*clip) for clip in clips]
    for place in (2, 4):  # The other file has dropped frames, of which a frame rate cannot tell the SavedModel.
        expected[place] = recognizer.predict(videos[place - 2].path)
    served = served_without_harrec(run.run_dir / "saved_model", clips, tmp_path)
    np.testing.assert_allclose(served["probabilities"], [list(e.probabilities.values()) for e in expected], atol=1e-3)
    assert served["unknown"].tolist() == [each.unknown for each in expected]
    assert served["unknown"][4]
    model = onnxruntime.InferenceSession(harrec.export_run(run.run_dir, tmp_path / "m.onnx"))
    for (frames, fps), wanted in zip(clips, expected, strict=True):
        probabilities, unknown, _ = model.run(None, {"frames": frames, "fps": np.array(fps, np.float32)})
        np.testing.assert_allclose(probabilities, list(wanted.probabilities.values()), atol=0.01)
        assert unknown == wanted.unknown
    assert served["probabilities"][2].max() == pytest.approx(float(row["probability"]), abs=1e-3)
    (window,) = harrec.find_actions(recognizer, first).windows
    assert window.prediction.label == expected[2].label


def test_fine_tuning_from_a_block_leaves_the_rest_and_the_statistics(data, weights, tmp_path):
    flags = {"finetune": "Mixed_5b", "epochs": 4, "batch_size": 2, "clip_frames": 16, "frame_size": 112}
    run = harrec.train(run_dir=tmp_path, streams="rgb", export=False, **flags, **data, **weights)
    history = run.metrics["streams"]["rgb"]["history"]
    assert history[-1]["loss"] < history[0]["loss"]
    after = tensorfile.below("backbone", tensorfile.read(tmp_path / "model/rgb.safetensors")[0])
    for name, before in i3d_weights.load(str(weights["rgb_weights"]), "--rgb_weights", tmp_path).backbone.items():
        assert np.array_equal(before, after[name]) != (name.startswith("Mixed_5") and "moving" not in name), name


def test_bfloat16_trains(clips, tmp_path):
    flags = TINY | {"streams": "rgb,resnet", "finetune": "all", "epochs": 1, "learning_rate": 1e-4, "export": False}
    run = harrec.train(data_dir=clips, run_dir=tmp_path, precision="bfloat16", **flags)
    assert all(0 < stream["history"][0]["loss"] < 2 for stream in run.metrics["streams"].values())


def test_recordings_with_default_settings(assets, weights, tmp_path):
    """Three people's actions, each person's joined by dissolves."""
    clips = layouts.read_weizmann(assets / "datasets/weizmann", Settings()).clips
    chosen = [c for c in clips if c.group in ("daria", "denis", "eli") and c.label in ("bend", "jack", "walk", "wave2")]
    table = join_by_group(chosen, tmp_path, 25, (180, 144), seed=0)
    run = harrec.train(dataset=table, run_dir=tmp_path / "run", export=False, **weights)
    assert run.metrics["timeline"]["frame_accuracy"] > 0.85
    assert run.load().predict(assets / "datasets/weizmann/jack/ido_jack.avi").label == "jack"


def test_the_rendered_recordings(tmp_path):
    metrics = harrec.train(dataset="demo_recordings", run_dir=tmp_path, export=False).metrics
    assert metrics["timeline"]["segment_f1"]["0.5"] >= 0.9
