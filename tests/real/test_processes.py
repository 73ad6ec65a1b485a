"""Other hosts, other engines, other installations and the notebooks."""

import importlib.util
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import harrec
from tests.making import TINY, finish, flags, panning, scene, start, write
from tests.training.test_training import TUNING

ROOT = Path(__file__).parents[2]
WORKERS = "--beam_args=--runner=FnApiRunner --direct_num_workers=2 --direct_running_mode=multi_processing"


def isolated(*commands):
    """Runs commands side by side in a network of their own, since workers listen on every interface."""
    unshare = ["unshare", "--net", "--map-root-user"]
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs unshare and ip")
    script = "ip link set lo up; " + "".join(f"{shlex.join(map(str, c))} & p{i}=$!; " for i, c in enumerate(commands))
    script += " && ".join(f"wait $p{i}" for i in range(len(commands)))
    command = [*unshare, "--pid", "--kill-child", "--mount-proc", "bash", "-c", script]
    return finish(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))


def test_two_devices_learn_from_scratch_with_an_uneven_last_batch(clips, tmp_path):
    code = """
import harrec.main, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from harrec.training.distribution import strategy
assert strategy().num_replicas_in_sync == 2
harrec.main.run()
"""
    changes = {"epochs": 52, "patience": 0, "batch_size": 5, "accumulate": 1, "learning_rate": 0.02}
    finish(start(*flags(**TUNING | changes, data_dir=clips, run_dir=tmp_path), code=code, TF_CONFIG=""))
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    losses = [epoch["loss"] for epoch in metrics["streams"]["rgb"]["history"]]
    assert np.mean(losses[-5:]) < 0.6 * losses[0]
    assert np.sum(metrics["confusion"]) == metrics["clips"] == 3
    # Batch norm's stored statistics serve, even after so short a run.
    assert harrec.evaluate(tmp_path, data_dir=clips)["top1"] >= 0.8


def test_two_devices_clip_and_overflow_as_one():
    """Each device gets one example. The second device's alone is large, and then overflows."""
    code = """
import json, sys, harrec, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(sys.argv[1]))
from tests.training.test_optimization import batch, new_trainer
trainer = new_trainer("mixed_float16")
for second in (100.0, 1e6, 1.0):
    trainer.update(batch(second=second), 0.001)
print(json.dumps({name: array.tolist() for name, array in trainer.state().items()}))
"""
    one, two = (json.loads(finish(start(devices, code=code)).splitlines()[-1]) for devices in (1, 2))
    assert two["loss_scale"] == 2**13
    for name in one:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-2)


def test_two_workers_train_as_one_and_write_one_run(clips, tmp_path):
    settings = TUNING | {"data_dir": clips, "batch_size": 4, "accumulate": 1, "epochs": 2, "learning_rate": 1e-4}
    cluster = {"worker": ["127.0.0.1:23451", "127.0.0.1:23452"]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}}) for i in (0, 1)]
    program = [sys.executable, "-m", "harrec.main", "--trusted_network", *flags(**settings, run_dir=tmp_path / "two")]
    assert isolated(*(["env", f"TF_CONFIG={config}", *program] for config in configs)).count("Top-1") == 1
    finish(start(*flags(**settings, run_dir=tmp_path / "one")))
    one, two = (json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("one", "two"))
    assert np.sum(two["confusion"]) == two["clips"] == 3
    np.testing.assert_allclose(*([e["loss"] for e in m["streams"]["rgb"]["history"]] for m in (one, two)), rtol=0.02)


def test_nothing_listens_because_tf_config_is_set(clips, tmp_path):
    """TensorFlow's server never stops, so it would still be listening at the end."""
    code = """
import json, os, signal, subprocess, sys, harrec.main
signal.alarm(200)  # A worker would wait for the other one for ever.
def status(command, *ports):
    cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    os.environ["TF_CONFIG"] = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": 0}})
    return harrec.main.main([command, *sys.argv[2:]] + ([sys.argv[1]] if command == "train" else []))
assert status("train", 23451, 23452) == 1
assert not os.path.exists(sys.argv[1].split("=")[1])
assert status("prepare", 23451, 23452) == 0
assert status("train", 23451) == 0
assert not subprocess.check_output(["ss", "--no-header", "--listening", "--tcp"])
"""
    arguments = flags(run_dir=tmp_path / "run", data_dir=clips, **TINY, streams="rgb", export=False)
    assert isolated([sys.executable, "-c", code, *arguments]).count("add --trusted_network") == 1


DIES_WHILE_STORING = """
import os, pathlib, harrec.main
write = pathlib.Path.write_bytes
def die(path, content):
    if "features" in path.parts and len(list(path.parents[1].glob("*/*.zst"))) == 15:
        write(path, content[:20])
        os.kill(os.getpid(), 9)
    return write(path, content)
pathlib.Path.write_bytes = die
harrec.main.run()
"""


def entries(cache):
    """A traced graph's bytes differ from process to process."""
    return {path.name: path.read_bytes() for path in cache.rglob("[!.]*.zst") if "programs" not in path.parts}


def test_beam_divides_a_long_recording_between_workers(clips, tmp_path, decoded):
    if not importlib.util.find_spec("apache_beam"):
        pytest.skip("needs the beam extra")
    run = harrec.train(
        data_dir=clips, run_dir=tmp_path / "run", cache_dir=tmp_path, streams="rgb", export=False, **TINY
    )
    video = write(tmp_path / "long.mp4", scene("down", fps=2, seconds=130), fps=2)
    arguments = ["prepare", video, "--beam", WORKERS, *flags(run_dir=run.run_dir, cache_dir=tmp_path)]
    isolated([sys.executable, "-m", "harrec.main", *arguments])
    assert len(list(tmp_path.glob("entries/outlines/*/*.zst"))) == 2
    decoded.clear()
    assert harrec.find_actions(run.load(), video).segments[-1].end == 130
    assert not decoded


def test_a_killed_timeline_carries_on_to_the_same_result(clips, tmp_path):
    run = harrec.train(data_dir=clips, run_dir=tmp_path / "run", streams="rgb", export=False, **TINY)
    video = write(tmp_path / "long.mp4", panning(24))

    def timeline(name, **how):
        given = flags(run_dir=run.run_dir, cache_dir=tmp_path / name, output=tmp_path / f"{name}.csv")
        return start("timeline", video, *given, **how)

    finish(timeline("killed", code=DIES_WHILE_STORING), -9)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("killed/entries/features/*/[!.]*.zst")}
    finish(timeline("killed"))
    finish(timeline("unbroken"))
    assert kept
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    assert (tmp_path / "killed.csv").read_text() == (tmp_path / "unbroken.csv").read_text()


def test_beam_and_a_killed_prepare_give_the_same_cache(clips, tmp_path):
    if not importlib.util.find_spec("apache_beam"):
        pytest.skip("needs the beam extra")
    arguments = ["prepare", *flags(**TINY, data_dir=clips)]
    isolated([sys.executable, "-m", "harrec.main", *arguments, "--beam", WORKERS, f"--cache_dir={tmp_path / 'beam'}"])
    finish(start(*arguments, f"--cache_dir={tmp_path / 'here'}", code=DIES_WHILE_STORING), -9)
    kept = {path: path.stat().st_mtime_ns for path in (tmp_path / "here").rglob("[!.]*.zst")}
    finish(start(*arguments, f"--cache_dir={tmp_path / 'here'}"))
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items())
    beam, here = (entries(tmp_path / name) for name in ("beam", "here"))
    assert len(here) > len(kept)
    assert beam == here
