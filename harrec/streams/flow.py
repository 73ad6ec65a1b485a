"""Paper 1's second stream: I3D on optical flow that is enhanced inside foreground masks."""

import functools
from typing import TYPE_CHECKING

from harrec.core.settings import FROM_RGB, Settings
from harrec.core.tensorfile import Arrays
from harrec.networks import sources
from harrec.streams import rgb
from harrec.streams.kind import Cost, Needs, stored_pixels

if TYPE_CHECKING:
    from harrec.streams.backbones import I3DBackbone
    from harrec.streams.sources import Masks
    from harrec.streams.stream import Stream
    from harrec.streams.views import View

SEES = "only its motion"
PUBLISHED_FPS, PUBLISHED_SIZE = 25, 224  # DeepMind's flow is between consecutive frames, in a crop of this size.
OWN_GAP = 2 / 25  # Seconds. For weights that never saw flow: it fills more of their input range.
PAINTED_SHARE, LEAST_PAINTED = 3 / 7, 96  # Painted flow has few details, so it is shown smaller: 96 pixels for 224.
MASK_EVERY = 4  # For a frozen network, DeepLab looks at one step in this many.
SOLVER_SECONDS = {"tvl1": 0.007, "tvl1_quick": 0.004, "opencv": 0.45, "dis": 0.005}  # For one pair of 224x224.
DEEPLAB_SECONDS = 0.012


def describe(settings: Settings) -> "Stream":
    from harrec.perception.flow import GAIN, require_solver
    from harrec.perception.framing import Framing
    from harrec.streams.sources import FlowAndMasks
    from harrec.streams.stream import Stream
    from harrec.streams.views import FlowField, PaintedFlow

    require_solver(settings.flow)
    settings, origin = _with_published_input(settings), _origin(settings)
    size, alpha, gap, shrink = settings.frame_size, settings.enhancement, OWN_GAP, _shrink(settings)
    view: View
    if origin == "from_rgb":
        side = max(round(size * PAINTED_SHARE), min(size, LEAST_PAINTED))
        view = PaintedFlow(
            size // shrink, alpha, side, PUBLISHED_SIZE / size if _is_frozen_and_painted(settings) else None
        )
    elif settings.has_published_flow:
        view, gap = FlowField(size, alpha, gain=PUBLISHED_SIZE / size), 1 / PUBLISHED_FPS
    else:
        view = FlowField(size, alpha, GAIN)
    return Stream(
        name="flow",
        sampling=rgb.i3d_sampling(settings),
        source=FlowAndMasks(
            Framing.of(settings), gap, settings.flow, _masks(settings), shrink, _is_frozen_and_painted(settings)
        ),
        view=view,
        backbone=_backbone(settings, 3 if origin == "from_rgb" else 2),
        pretrained=origin != "none",
        tuned=settings.tunes_i3d,
        mirror_use="both_views" if _is_frozen_and_painted(settings) else "examples",  # At its size that costs little.
    )


def needs(settings: Settings) -> Needs:
    if settings.flow_weights in FROM_RGB:
        found = rgb.needs(settings)
    else:
        found = rgb.i3d_needs(settings.flow_weights, "--flow_weights", settings)
    if _uses_deeplab(settings):
        found["segmenter"] = functools.partial(sources.deeplab_file, settings)
    return found


def read_weights(settings: Settings) -> Arrays | None:
    from harrec.networks import i3d_weights

    if settings.has_published_flow:
        return i3d_weights.load(settings.flow_weights, "--flow_weights", settings.cache).backbone
    arrays = None if settings.flow_weights == "none" else rgb.read_weights(settings)
    if arrays and settings.flow_weights == "from_rgb_grey":
        return i3d_weights.on_grey(arrays)
    return arrays


def cost(settings: Settings, seconds: float, frames: int) -> Cost:
    settings = _with_published_input(settings)
    share = 0.2 if settings.flow_weights == "from_rgb" else 1
    network, steps = rgb.i3d_cost(settings, seconds, share * rgb.SECONDS_A_FRAME), rgb.i3d_steps(settings, seconds)
    pixels = stored_pixels(settings) / _shrink(settings) ** 2
    preparing = SOLVER_SECONDS[settings.flow] * pixels / 224**2
    if _uses_deeplab(settings):
        preparing += DEEPLAB_SECONDS / _mask_every(settings)
    return Cost(network.preparing + steps * preparing, network.training, steps * pixels * 3 * 0.15)


def _backbone(settings: Settings, channels: int) -> "I3DBackbone":
    from harrec.streams.backbones import I3DBackbone

    if settings.tunes_i3d or _origin(settings) == "none":
        return rgb.plain_backbone(settings, channels)
    counts_motion = _is_frozen_and_painted(settings)
    return I3DBackbone(channels, settings.width, ("Mixed_5c",), attended=("Mixed_4f",), counts_motion=counts_motion)


def _origin(settings: Settings) -> str:
    """What --flow_weights comes to: there is nothing to take from an RGB network that has no weights."""
    if settings.flow_weights in FROM_RGB and settings.rgb_weights == "none":
        return "none"
    return settings.flow_weights


def _with_published_input(settings: Settings) -> Settings:
    """DeepMind's weights get what they were trained on, whatever the other streams see."""
    if not settings.has_published_flow:
        return settings
    return settings.replace(framing="crop", zoom=False, sample_fps=settings.sample_fps or PUBLISHED_FPS)


def _is_frozen_and_painted(settings: Settings) -> bool:
    return _origin(settings) == "from_rgb" and not settings.tunes_i3d


def _shrink(settings: Settings) -> int:
    """Flow that is to be shown at under half size is solved at half size."""
    return 2 if _is_frozen_and_painted(settings) and settings.frame_size >= 2 * LEAST_PAINTED else 1


def _mask_every(settings: Settings) -> int:
    return MASK_EVERY if _is_frozen_and_painted(settings) else 1


def _needs_masks(settings: Settings) -> bool:
    """An --alpha of 0 that is given still gets them, so that all of paper 1's alphas share their prepared steps."""
    return settings.segmenter != "none" and (settings.alpha is not None or settings.enhancement > 0)


def _uses_deeplab(settings: Settings) -> bool:
    return _needs_masks(settings) and settings.segmenter != "motion"


def _masks(settings: Settings) -> "Masks | None":
    from harrec.streams.sources import Masks

    if _uses_deeplab(settings):
        return Masks("deeplab", tuple(sorted(settings.mask_classes)), _mask_every(settings))
    return Masks("motion") if _needs_masks(settings) else None
