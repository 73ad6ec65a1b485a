"""Run folders from earlier releases: `format1/` was written by 0.1.0 and `format2/` by 0.2.0."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import harrec
from harrec.runs import folder as run_folder
from tests.making import scene


@pytest.fixture
def old(tmp_path, monkeypatch):
    def unpack(number):
        monkeypatch.chdir(shutil.copytree(Path(__file__).parent / f"format{number}", tmp_path / "old"))
        return Path("run")

    return unpack


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.safetensors")}


def answers(run):
    return [(row["predicted"], row["rgb_probability"]) for row in csv.DictReader((run / "predictions.csv").open())]


@pytest.mark.parametrize("number", [1, 2])
def test_an_old_run_gives_its_answers_exports_and_resumes(old, number):
    run = old(number)
    recognizer = harrec.load(run, precision="float32")
    for motion, expected in json.loads(Path("answers.json").read_text()).items():
        found = recognizer.predict(scene(motion, 50))
        for name in ("rgb", "resnet") if number == 1 else ("rgb", "flow", "resnet"):  # 0.1.0 had another flow solver.
            assert found.streams[name] == pytest.approx(expected[name], abs=1e-3)
        assert max(found.streams["flow"], key=found.streams["flow"].get) == motion
        assert number == 1 or found.unknown == expected["unknown"]

    serve = tf.saved_model.load(str(harrec.export_run(run, xla=False))).signatures["serving_default"]
    served = serve(frames=scene("down", 50), fps=tf.constant(25.0))["probabilities"]
    np.testing.assert_allclose(served, list(recognizer.predict(scene("down", 50)).probabilities.values()), atol=1e-3)

    before = answers(run), contents(run / "model")
    harrec.train(flagfile=run / "flags.txt")
    assert (answers(run), contents(run / "model")) == before
    assert json.loads((run / "run.json").read_text())["format"] == number


def test_a_half_finished_format_1_run_mixes_no_heads(old, monkeypatch):
    run = old(1)
    for name in ("model/recognizer.safetensors", "model/flow.safetensors", "metrics.json", "predictions.csv"):
        (run / name).unlink()
    shutil.rmtree(run / "work/flow")
    harrec.train(flagfile=run / "flags.txt")
    afresh = {"flagfile": run / "flags.txt", "run_dir": "afresh", "flow_weights": "from_rgb_grey"}
    with pytest.raises(harrec.HarrecError, match="Use from_rgb"):
        harrec.train(**afresh)
    monkeypatch.setattr("harrec.runs.migration.require_offered", lambda _: None)
    harrec.train(**afresh)
    assert answers(run) == answers(Path("afresh"))


def test_flags_keep_their_meaning_in_an_old_run(old):
    def meant(**flags):
        settings = run_folder.settings_for(flags)
        return settings.flow_weights, settings.flip, settings.alpha

    run = old(1)
    assert meant(run_dir=run, flow_weights="from_rgb") == ("from_rgb_grey", True, 0.1)
    assert meant(run_dir=run) == ("flow_imagenet", True, 0.1)
    assert meant(run_dir=run, overwrite=True) == meant(run_dir="new") == ("from_rgb", None, None)


def test_overwriting_a_copy_of_an_old_run_spares_the_original_and_foreign_files(old):
    run = old(2)
    copy, before = shutil.copytree(run, Path("copy")), contents(run / "model")
    foreign = [copy / name for name in ("model/mine.safetensors", "work/rgb/notes.txt", "tables/README.md")]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    harrec.train(flagfile=copy / "flags.txt", overwrite=True, streams="rgb")
    assert contents(run / "model") == before
    assert set(contents(copy / "model")) == {"rgb.safetensors", "recognizer.safetensors", "mine.safetensors"}
    assert all(path.read_text() == "mine" for path in foreign)
