"""The recogniser that needs no training: DeepMind's RGB network with its own Kinetics classes."""

from harrec.errors import HarrecError
from harrec.recognizer import Recognizer
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Head
from harrec.streams.factory import LAST_BLOCK
from harrec.streams.i3d import RGBStream
from harrec.weights import i3d, tensors
from harrec.weights.fetching import fetch_weights

PUBLISHED = {"streams": ("rgb",), "framing": "crop", "sample_fps": 25, "clip_frames": 64}


def kinetics_recognizer(settings: Settings, machine: Machine) -> Recognizer:
    if settings.rgb_weights == "none":
        raise HarrecError("--rgb_weights=none knows no classes. Name real weights, or a run with --run_dir.")
    settings = settings.replace(**PUBLISHED)
    fetch_weights(settings, label_map=True)
    checkpoint = i3d.load("rgb", settings)
    classes = i3d.kinetics_classes(settings, len(checkpoint.bias))
    stream = RGBStream(settings, LAST_BLOCK, machine)
    tensors.assign(stream.backbone, checkpoint.backbone, f"--rgb_weights={settings.rgb_weights}")
    stream.set_head(Head({"kernel": checkpoint.kernel, "bias": checkpoint.bias}))
    return Recognizer(settings, classes, (stream,), (1.0,), None, settings.clip_frames / settings.sample_fps)
