"""Make a stream with the weights that the settings name."""

from typing import Any

from harrec.networks.deeplab import DeepLabV3
from harrec.runtime import Machine
from harrec.settings import FROM_RGB, Settings
from harrec.streams.base import Stream
from harrec.streams.i3d import FlowStream, RGBStream
from harrec.streams.resnet import ResNetStream
from harrec.weights import deeplab, i3d, resnet, tensors

KINDS: dict[str, type[Stream]] = {"rgb": RGBStream, "flow": FlowStream, "resnet": ResNetStream}

LAST_BLOCK = {"blocks": ["Mixed_5c"]}
FROZEN_BLOCKS = LAST_BLOCK | {"attended": ["Mixed_4f"]}
EARLY_BLOCKS = {"blocks": ["Mixed_3b", "Mixed_3c", "Mixed_4c"]}  # For a network that stays random.
PUBLISHED_FLOW = {"gap": 1 / 25, "gain": 1.0}  # What DeepMind's flow checkpoints were trained on.
OWN_FLOW = {"gap": 2 / 25, "gain": 3.0}  # For weights that never saw flow: it fills more of their input range.
PAINTED_SIZE = 112  # Painted flow has few details, so it is halved, but not to below this.


def start_stream(name: str, settings: Settings, machine: Machine) -> Stream:
    source = getattr(settings, f"{name}_weights")
    if source in FROM_RGB and settings.rgb_weights == "none":
        source = "none"
    traits: dict[str, Any]
    if name == "resnet":
        arrays, convention = (None, "huggingface") if source == "none" else resnet.load(settings)
        traits = {"convention": convention}
    else:
        arrays = None if source == "none" else i3d.load(name, settings).backbone
        traits = LAST_BLOCK if settings.tunes(name) else EARLY_BLOCKS if arrays is None else FROZEN_BLOCKS
        if name == "flow":
            traits = traits | (OWN_FLOW if source in (*FROM_RGB, "none") else _published_flow(settings))
        if source == "from_rgb":
            traits = traits | {"size": max(settings.frame_size // 2, min(settings.frame_size, PAINTED_SIZE))}
            traits["symmetric"] = not settings.tunes(name)  # At this size it costs little.
    stream = KINDS[name](settings, traits | {"pretrained": arrays is not None}, machine)
    if arrays is None:
        tensors.randomize(stream.backbone, settings.seed)
    else:
        tensors.assign(stream.backbone, arrays, f"--{name}_weights={source}")
    if isinstance(segmenter := stream.networks.get("segmenter"), DeepLabV3):
        deeplab.load_into(segmenter, settings)
    return stream


def _published_flow(settings: Settings) -> dict[str, Any]:
    """DeepMind's input: consecutive frames at 25 fps, with flow measured at a short side of 256 and cropped to 224."""
    own: dict[str, Any] = {"framing": "crop", "sample_fps": settings.sample_fps or 25}
    if settings.alpha is None and not settings.enhancement:  # Then nothing reads the masks.
        own |= {"segmenter": "none", "mask_classes": []}
    return PUBLISHED_FLOW | {"gain": 224 / settings.frame_size, "input": own}
