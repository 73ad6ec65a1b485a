"""Fine-tuning: learning, resuming and several devices."""

import shutil
import signal

import numpy as np
import pytest

import harrec
from harrec.core import tensorfile
from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.training.batches import Batches, Example
from harrec.workflows.check import inspect
from harrec.workflows.extract import start_extractors, start_jobs
from tests.making import TINY, finish, flags, start

TUNING = TINY | {
    **{"streams": "rgb", "finetune": "all", "epochs": 3, "batch_size": 2, "accumulate": 2, "export": False},
    **{"group_pattern": r"(p\d)", "framing": "crop", "sample_fps": 25, "precision": "float32"},
}
# Stops the program with a signal, just after a checkpoint in the middle of the second epoch.
STOPPED = """
import os, pathlib, signal, time, harrec.main
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.
from harrec.core import runtime
from harrec.core import tensorfile
runtime.start()
from harrec.training import loop
loop.CHECKPOINT_SECONDS, replace = 0, pathlib.Path.replace
def stop(draft, path):
    replace(draft, path)
    if path.name != "checkpoint.safetensors" or "draft" in path.parent.name:
        return
    record = tensorfile.read(path)[1]
    if record["epoch"] == int(os.environ["EPOCH"]) and record["batch"]:
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
        time.sleep(60)
pathlib.Path.replace = stop
harrec.main.run()
"""


def saved(folder):
    return tensorfile.read(folder / "model/rgb.safetensors")[0]


def test_a_killed_run_resumes_to_the_same_weights(clips, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    arguments = flags(**TUNING, data_dir=data, run_dir=tmp_path / "broken", cache_dir=tmp_path / "cache")
    finish(start(*arguments, code=STOPPED, EPOCH="1", SIGNAL=str(signal.SIGKILL.value)), -signal.SIGKILL)
    process = start(*arguments, code=STOPPED, EPOCH="2", SIGNAL=str(signal.SIGINT.value))
    unbroken = harrec.train(**TUNING, data_dir=clips, run_dir=tmp_path / "unbroken")
    output = finish(process, 130)
    assert "Resuming rgb at epoch 2, batch 3" in output
    assert "oneDNN" not in output
    assert "WARNING" not in output
    shutil.rmtree(tmp_path / "cache")
    resumed = harrec.train(**TUNING, data_dir=data.rename(tmp_path / "moved"), run_dir=tmp_path / "broken")
    np.testing.assert_equal(saved(resumed.run_dir), saved(unbroken.run_dir))
    assert resumed.metrics["streams"]["rgb"]["history"] == unbroken.metrics["streams"]["rgb"]["history"]
    assert list(resumed.run_dir.glob("work/rgb/*/logs/events.*"))


def test_batches_are_seeded_padded_weighted_and_read_from_the_cache(clips, monkeypatch):
    settings = Settings.create(**TUNING | {"batch_size": 4, "accumulate": 1}, data_dir=clips)
    examples = [Example(clip) for clip in (0, 1, 2, 3, 4)]
    dataset = inspect(settings).dataset
    (job,) = start_jobs(settings, start_extractors(settings, dataset), dataset, Cache(settings))
    monkeypatch.setattr("harrec.video.decoding.checked", lambda *_: pytest.fail("A video was decoded again."))
    batches = Batches(job, examples, 1, 3, True)
    first = list(batches.epoch(0))
    again, second = list(batches.epoch(0, 1)), list(batches.epoch(1))
    np.testing.assert_array_equal(first[1]["inputs"], again[0]["inputs"])
    assert not {clip.numpy().tobytes() for clip in first[0]["inputs"]} & {
        c.numpy().tobytes() for c in second[0]["inputs"]
    }
    assert [batch["inputs"].shape for batch in first] == [(6, 9, 32, 32, 3)] * 2
    labels, weights = (np.concatenate([batch[key] for batch in first]) for key in ("label", "weight"))
    assert np.count_nonzero(weights) == 5
    np.testing.assert_allclose(np.bincount(labels, weights), [5 / 8, 5 / 8])
