"""Paper 2's stream: ResNet-50's GAP and FC features of single frames, after a contrast step."""

import functools
from typing import TYPE_CHECKING

from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.networks import sources
from harrec.streams.kind import Cost, Needs, network_cost

if TYPE_CHECKING:
    from harrec.streams.stream import Stream

SEES = "its frames one by one"
SECONDS_A_FRAME = 0.05


def describe(settings: Settings) -> "Stream":
    from harrec.perception.framing import Framing
    from harrec.streams.backbones import ResNetBackbone
    from harrec.streams.sampling import Stills
    from harrec.streams.sources import Pictures
    from harrec.streams.stream import Stream
    from harrec.streams.views import Contrasted

    pretrained = settings.resnet_weights != "none"
    is_keras = pretrained and sources.resnet_file(settings).suffix == ".h5"
    return Stream(
        name="resnet",
        sampling=Stills(settings.frames_per_clip or None),
        source=Pictures(Framing.of(settings)),
        view=Contrasted(
            settings.frame_size, settings.contrast, settings.equalize, "keras" if is_keras else "huggingface"
        ),
        backbone=ResNetBackbone(stride_on_3x3=not is_keras, width=settings.width),
        pretrained=pretrained,
        tuned=settings.tunes_resnet,
        mirror_use="examples" if settings.tunes_resnet else "none",
    )


def needs(settings: Settings) -> Needs:
    if settings.resnet_weights == "none":
        return {}
    return {"resnet": functools.partial(sources.resnet_file, settings)}


def read_weights(settings: Settings) -> Arrays | None:
    from harrec.networks import resnet_weights

    return None if settings.resnet_weights == "none" else resnet_weights.load(sources.resnet_file(settings))


def cost(settings: Settings, seconds: float, frames: int) -> Cost:
    steps = min(settings.frames_per_clip or frames, frames)
    return network_cost(settings, steps, SECONDS_A_FRAME, steps if settings.tunes_resnet else None)
