"""Getting all of a command's weights, and the one message when they cannot be had."""

import hashlib
import re
import socket
import time
from pathlib import Path

import pytest

from harrec.core import transfer
from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.inference import kinetics
from harrec.networks import sources
from harrec.streams.catalog import fetch_weights
from tests.core.test_downloads import pack
from tests.making import finish, run, serving, start

SCRATCH = ["rgb_scratch/model.ckpt.index", "rgb_scratch/model.ckpt.data-00000-of-00001"]


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Points every address at a loopback port that refuses connections. Yields its socket, and the flags to use."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{port.getsockname()[1]}"
        for module in (sources, kinetics):
            monkeypatch.setattr(module, "HUB_HANDLE", f"{url}/hub")
        monkeypatch.setattr(sources, "I3D_REPOSITORY", url)
        monkeypatch.setattr(sources, "DEEPLAB_URL", f"{url}/deeplab.tflite")
        monkeypatch.setattr("huggingface_hub.hf_hub_url", lambda name, file, revision: f"{url}/{name}/{revision}")
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hf"))
        monkeypatch.delenv("TFHUB_CACHE_DIR", raising=False)
        yield port, {"rgb_weights": f"{url}/hub", "cache_dir": tmp_path / "cache"}


def listed(text):
    """The places, below the weights' folder, of the files that a message says to fetch."""
    places = re.findall(r"Fetch http://127\S+\n +as (.*)", text)
    return [Path(place).as_posix().split("/weights/")[1] for place in places]


def test_one_message_lists_every_file_and_flag(offline):
    settings = Settings.create(**offline[1], streams="rgb,flow,resnet", flow_weights="flow_imagenet")
    with pytest.raises(HarrecError) as caught:
        fetch_weights(settings)
    assert "--segmenter" not in str(caught.value)  # These weights get plain flow.
    with pytest.raises(HarrecError) as caught:
        fetch_weights(settings.replace(alpha=0.1))
    flow = [name.replace("rgb_scratch", "flow_imagenet") for name in SCRATCH]
    assert listed(str(caught.value)) == [*SCRATCH, *flow, "deeplab.tflite", "microsoft/resnet-50/model.safetensors"]
    flags = re.findall(r"^--(\w+)=", str(caught.value), re.MULTILINE)
    assert flags == ["rgb_weights", "flow_weights", "segmenter", "resnet_weights"]
    assert "microsoft/resnet-50/34c2154c" in str(caught.value)


@pytest.mark.parametrize("command", ["train", "prepare", "reproduce", "features", "predict"])
def test_each_command_gives_that_message(offline, clips, tmp_path, capsys, monkeypatch, command):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    inputs, flags = [], {"rgb_weights": offline[1]["rgb_weights"]}
    if command in ("features", "predict"):
        inputs = [clips / "down/p0.mp4"]
    else:
        flags["data_dir"] = clips
    if command in ("train", "reproduce"):
        flags["run_dir"] = tmp_path / "run"
    status, text = run(capsys, command, *inputs, **flags)
    assert (status, text.count("Error:")) == (1, 1)
    assert listed(text) == [*SCRATCH, "label_map.txt" if command == "predict" else "deeplab.tflite"]


def test_silent_servers_are_waited_for_once_and_together(offline, monkeypatch):
    port, flags = offline
    port.listen(16)
    monkeypatch.setattr(transfer, "FIRST_ANSWER_SECONDS", 0.5)
    flow = {"flow_weights": "flow_imagenet", "alpha": 0.1}
    settings = Settings.create(**flags | {"rgb_weights": "rgb_imagenet"}, **flow)
    began = time.monotonic()
    with pytest.raises(HarrecError, match="cannot be reached"):
        fetch_weights(settings, kinetics.label_map_need(settings))
    assert time.monotonic() - began < 1.5  # One after another, the four would take 2 s.


def test_files_put_where_the_message_says_are_used(offline, tmp_path):
    archive = pack(tmp_path / "module.tgz", {"variables/variables.index": b"."})
    flags = offline[1] | {"rgb_weights": offline[1]["rgb_weights"] + "/other"}
    settings = Settings.create(**flags, streams="rgb,resnet")
    with pytest.raises(HarrecError) as caught:
        fetch_weights(settings)
    places = [settings.cache / "weights" / place for place in listed(str(caught.value))]
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(archive.read_bytes())
    fetch_weights(settings)
    assert [place.exists() for place in places] == [True, True]


def test_one_module_forms_both_streams_without_tensorflow_and_despite_a_stale_lock(tmp_path):
    pack(tmp_path / "1", {"variables/variables.index": b"."})
    code = """
import sys
sys.modules["tensorflow"] = sys.modules["tensorflow_hub"] = sys.modules["pkg_resources"] = None
from harrec.core.settings import Settings
from harrec.streams.catalog import fetch_weights
for _ in range(2):
    fetch_weights(Settings.create(rgb_weights=sys.argv[1], flow_weights="from_rgb", segmenter="motion"))
"""
    with serving(tmp_path) as (url, asked):
        module = tmp_path / hashlib.sha1(f"{url}/1".encode()).hexdigest()
        module.with_suffix(".lock").write_text("host.1.left-by-tensorflow-hub")
        finish(start(f"{url}/1", code=code, TFHUB_CACHE_DIR=str(tmp_path)), timeout=60)
    assert asked == ["/1?tf-hub-format=compressed"]
    assert (module / "variables/variables.index").exists()
