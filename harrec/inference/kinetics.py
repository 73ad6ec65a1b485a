"""The recogniser that needs no training: DeepMind's RGB network with its own Kinetics classes."""

import dataclasses
import functools

from harrec.core.errors import HarrecError
from harrec.core.runtime import Machine
from harrec.core.settings import HUB_HANDLE, Settings
from harrec.extraction.people import PeopleFinder
from harrec.heads.linear import LinearHead
from harrec.inference.people import with_finder
from harrec.inference.recognizer import Recognizer, Voter
from harrec.networks import i3d_weights, sources
from harrec.streams import rgb
from harrec.streams.backbones import I3DBackbone
from harrec.streams.catalog import fetch_weights, start_streams
from harrec.streams.kind import Needs


def kinetics_recognizer(settings: Settings, machine: Machine) -> Recognizer:
    if settings.rgb_weights == "none":
        raise HarrecError("--rgb_weights=none knows no classes. Name real weights, or a run with --run_dir.")
    settings = settings.replace(**rgb.AS_PUBLISHED)
    fetch_weights(settings, label_map_need(settings) | sources.detector_needs(settings))
    (loaded,) = start_streams(settings, machine)
    last_block = I3DBackbone(channels=3, width=1.0, blocks=("Mixed_5c",))
    loaded = dataclasses.replace(loaded, stream=dataclasses.replace(loaded.stream, backbone=last_block))
    checkpoint = i3d_weights.load(settings.rgb_weights, "--rgb_weights", settings.cache)
    classes = i3d_weights.kinetics_classes(settings, len(checkpoint.bias))
    voter = Voter(loaded, LinearHead({"kernel": checkpoint.kernel, "bias": checkpoint.bias}), weight=1.0)
    recognizer = Recognizer(settings, classes, (voter,), None, settings.clip_frames / settings.sample_fps, loaded.cache)
    if settings.subjects == "people":
        return with_finder(recognizer, PeopleFinder.start(settings, machine, loaded.cache))
    return recognizer


def label_map_need(settings: Settings) -> Needs:
    """How many classes published weights have is known beforehand. Of other weights, it is known once they are read."""
    source = settings.rgb_weights
    if source == "rgb_scratch_kin600" or "/i3d-kinetics-600/" in source:
        return {"label map": functools.partial(sources.label_map, settings, 600)}
    if source == HUB_HANDLE or source in sources.CHECKPOINTS:
        return {"label map": functools.partial(sources.label_map, settings, 400)}
    return {}
