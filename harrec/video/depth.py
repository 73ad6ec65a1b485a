"""Laboratory cameras store 10 to 14 bits in the low end of 16, which looks black unless it is scaled."""

from collections.abc import Iterable

import av
import numpy as np
from av.video.reformatter import ColorTrc

SENSOR_BITS = (10, 12, 14)
WIDENING_FACTORS = (256, 257)  # What turns 8-bit values into 16-bit ones.


def has_16_bits(frame: av.VideoFrame) -> bool:
    """True for 16-bit grey and RGB. YUV always uses its whole range."""
    is_grey_or_rgb = frame.format.is_rgb or len(frame.format.components) < 3
    return is_grey_or_rgb and frame.format.components[0].bits == 16


def sensor_bits(frames: Iterable[av.VideoFrame]) -> int | None:
    """The fewest bits that hold every value of these 16-bit frames, or None if they use the whole range."""
    brightest, common_factor = 0, 0
    for frame in frames:
        if frame.color_trc != ColorTrc.UNSPECIFIED:  # A file that states its gamma means its values as they are.
            return None
        values = np.flatnonzero(np.bincount(_values(frame).ravel()))
        brightest, common_factor = max(brightest, values[-1]), np.gcd.reduce(values, initial=common_factor)
    if any(common_factor % factor == 0 for factor in WIDENING_FACTORS):
        return None
    return next((bits for bits in SENSOR_BITS if brightest < 1 << bits), None)


def to_8_bits(frame: av.VideoFrame, bits: int) -> av.VideoFrame:
    """Gives an RGB frame in which the largest value of `bits` bits is white."""
    if not has_16_bits(frame):
        return frame
    result = frame.reformat(format="rgb24")  # This keeps the frame's rotation. Its pixels are then replaced.
    result.to_ndarray()[:] = np.minimum(_values(frame) >> (bits - 8), 255)
    return result


def _values(frame: av.VideoFrame) -> np.ndarray:
    """uint16 `[H, W, 1 or 3]`."""
    return np.atleast_3d(frame.to_ndarray(format="rgb48le" if frame.format.is_rgb else "gray16le"))
