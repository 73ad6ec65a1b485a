"""A recogniser that knows near, bright clips, on the same actions far away and in the dark."""

import numpy as np
import pytest
import tensorflow as tf

import harrec
from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from tests.making import MOTIONS, OPENING, TINY, far_away, scene, write


def near(motion, seed, seconds=0.64):
    return scene(motion, seed, seconds=seconds, size=160)


def bordered(frames):
    return np.pad(frames, [(0, 0), (40, 160), (400, 80), (0, 0)], constant_values=128)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("near")
    for number, motion in enumerate(MOTIONS):
        for person in range(4):
            write(folder / "clips" / motion / f"p{person}.mp4", near(motion, 10 * person + number))
    flags = TINY | {"frame_size": 96, "streams": "rgb", "group_pattern": r"(p\d+)", "xla": False}
    return harrec.train(data_dir=folder / "clips", run_dir=folder / "run", precision="float32", **flags)


def test_predict_and_the_saved_model_close_in_and_brighten_alike(run):
    recognizer = run.load("float32")
    serve = tf.saved_model.load(str(run.run_dir / "saved_model")).signatures["serving_default"]
    large = far_away(near("down", 50), (500, 900), (900, 1600))
    for frames, is_known in ((bordered(near("down", 50)), True), (near("down", 50) // 3, True), (large, False)):
        found, served = recognizer.predict(frames), serve(frames=frames, fps=tf.constant(25.0))
        np.testing.assert_allclose(served["probabilities"], list(found.probabilities.values()), atol=1e-4)
        assert found.unknown == served["unknown"]
        assert (found.label, found.unknown) == ("down", False) or not is_known


def test_a_timeline_closes_in_with_one_decode_and_stores_its_windows(run, tmp_path, decoded):
    video = write(tmp_path / "far.mp4", bordered(near("down", 50, seconds=1)))
    recognizer = harrec.load(run.run_dir, cache_dir=tmp_path)
    first = harrec.find_actions(recognizer, video)
    assert [segment.label for segment in first.segments] == ["down"]
    assert harrec.find_actions(recognizer, video).segments == first.segments
    assert 25 <= len(decoded) <= 25 + OPENING


@pytest.mark.parametrize("flags", [{"framing": "crop"}, {"finetune": "all"}, {"streams": "resnet"}])
def test_the_papers_recipes_see_the_frames_as_they_are(flags):
    assert (Settings().zooms, Settings().brightens) == (True, True)
    assert (Settings.create(**flags).zooms, Settings.create(**flags).brightens) == (False, False)


def test_a_users_crop_is_taken_as_it_is():
    assert not Settings.create(crop="0,0,0.5,1").zooms
    with pytest.raises(HarrecError, match="--zoom"):
        Settings.create(crop="0,0,0.5,1", zoom=True)
