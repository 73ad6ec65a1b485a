"""Paper 1's first stream: I3D on RGB frames."""

import functools
from typing import TYPE_CHECKING

from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.networks import sources
from harrec.streams.kind import Cost, Needs, network_cost

if TYPE_CHECKING:
    from harrec.streams.backbones import I3DBackbone
    from harrec.streams.sampling import Sampling
    from harrec.streams.stream import Stream

SEES = "its frames as a video"
MOST_FPS = 25.0  # Closer frames would mostly be repeats.
SECONDS_A_FRAME = 0.018
SOFT_ATTENTION = 0.5  # Change between frames is a rough guide to motion, so its root weights the cells.
LAST_SHARE = 0.1  # The network's last time sees much padding, which makes its activations large.
# The settings under which DeepMind's own class layer works.
AS_PUBLISHED = {"streams": ("rgb",), "framing": "crop", "sample_fps": 25, "clip_frames": 64}


def describe(settings: Settings) -> "Stream":
    from harrec.perception.framing import Framing
    from harrec.streams.sources import Pictures
    from harrec.streams.stream import Stream
    from harrec.streams.views import Colour

    return Stream(
        name="rgb",
        sampling=i3d_sampling(settings),
        source=Pictures(Framing.of(settings)),
        view=Colour(settings.frame_size),
        backbone=_backbone(settings),
        pretrained=settings.rgb_weights != "none",
        tuned=settings.tunes_i3d,
        mirror_use="examples",
    )


def needs(settings: Settings) -> Needs:
    return i3d_needs(settings.rgb_weights, "--rgb_weights", settings)


def read_weights(settings: Settings) -> Arrays | None:
    from harrec.networks import i3d_weights

    if settings.rgb_weights == "none":
        return None
    return i3d_weights.load(settings.rgb_weights, "--rgb_weights", settings.cache).backbone


def cost(settings: Settings, seconds: float, frames: int) -> Cost:
    return i3d_cost(settings, seconds, SECONDS_A_FRAME)


def i3d_sampling(settings: Settings) -> "Sampling":
    from harrec.streams.sampling import FixedRate, Spread

    if settings.sample_fps:
        return FixedRate(settings.clip_frames, settings.sample_fps)
    return Spread(settings.clip_frames, None if settings.tunes_i3d else MOST_FPS)  # A batch needs clips of one length.


def plain_backbone(settings: Settings, channels: int) -> "I3DBackbone":
    """For a network that is fine-tuned, or that stays at random weights, whose early blocks do best."""
    from harrec.streams.backbones import I3DBackbone

    blocks = ("Mixed_5c",) if settings.tunes_i3d else ("Mixed_3b", "Mixed_3c", "Mixed_4c")
    return I3DBackbone(channels, settings.width, blocks)


def i3d_needs(source: str, flag: str, settings: Settings) -> Needs:
    if source == "none":
        return {}
    return {source: functools.partial(sources.i3d_checkpoint, source, flag, settings.cache)}


def i3d_steps(settings: Settings, seconds: float) -> float:
    return seconds * settings.sample_fps or settings.clip_frames * max(1, seconds / 10)


def i3d_cost(settings: Settings, seconds: float, seconds_a_frame: float) -> Cost:
    if settings.tunes_i3d:
        return network_cost(settings, i3d_steps(settings, seconds), seconds_a_frame, settings.clip_frames)
    views = {True: 2, None: 1.5, False: 1}[settings.flip]
    return network_cost(settings, views * i3d_steps(settings, seconds), seconds_a_frame, None)


def _backbone(settings: Settings) -> "I3DBackbone":
    from harrec.streams.backbones import I3DBackbone

    if settings.tunes_i3d or settings.rgb_weights == "none":
        return plain_backbone(settings, 3)
    attended = ("Mixed_4c", "Mixed_4e")
    return I3DBackbone(3, settings.width, ("Mixed_5c",), attended, attention=SOFT_ATTENTION, last_share=LAST_SHARE)
