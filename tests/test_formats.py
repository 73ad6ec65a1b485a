"""Run folders from earlier releases. `format1/` was written by 0.1.0, from `making.class_folders`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import harrec
from harrec import run_folder
from harrec.settings import Settings
from tests.making import scene


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "format1", tmp_path / "old"))
    return Path("run")


def test_format_1_gives_its_answers_exports_and_resumes(old):
    answers = json.loads(Path("answers.json").read_text())
    recognizer = harrec.load(old, precision="float32")
    for motion, expected in answers.items():
        found = recognizer.predict(scene(motion, 50)).streams
        for name in ("rgb", "resnet"):
            assert found[name] == pytest.approx(expected[name], abs=1e-3)
        assert max(found["flow"], key=found["flow"].get) == motion  # The flow solver has changed since.

    serve = tf.saved_model.load(str(harrec.export_run(old))).signatures["serving_default"]
    served = serve(frames=scene("down", 50), fps=tf.constant(25.0))["probabilities"]
    np.testing.assert_allclose(served, list(recognizer.predict(scene("down", 50)).probabilities.values()), atol=1e-4)

    before = (old / "predictions.csv").read_text()
    harrec.train(flagfile=old / "flags.txt")
    assert (old / "predictions.csv").read_text() == before
    assert json.loads((old / "run.json").read_text())["format"] == 1


def test_from_rgb_keeps_its_meaning_in_a_format_1_run(old):
    def meant(**flags):
        return run_folder.continued(Settings.create(flow_weights="from_rgb", **flags)).flow_weights

    assert meant(run_dir=old) == "from_rgb_grey"
    assert meant(run_dir=old, overwrite=True) == meant(run_dir="new") == "from_rgb"
