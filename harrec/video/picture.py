"""A decoded frame as a viewer would see it."""

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type


def to_rgb(frame: av.VideoFrame) -> np.ndarray:
    """Gives upright uint8 RGB `[H, W, 3]`: rotation and mirroring applied, and one field of an interlaced frame."""
    picture = frame.to_ndarray(format="rgb24")
    if frame.interlaced_frame:
        picture = picture[np.arange(frame.height) // 2 * 2]
    a, b, c, d = _display_matrix(frame)
    if is_sideways(frame):
        picture, a, d = picture.transpose(1, 0, 2), c, b
    return np.ascontiguousarray(picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def is_sideways(frame: av.VideoFrame) -> bool:
    a, b, _, _ = _display_matrix(frame)
    return abs(b) > abs(a)


def _display_matrix(frame: av.VideoFrame) -> list[int]:
    """The stored pixel (x, y) is shown at (a x + c y, b x + d y)."""
    # `frame.side_data` would tie the frame into a reference cycle, and keep its pixels until a garbage collection.
    data = SideDataContainer(frame).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    return [1, 0, 0, 1] if data is None else np.frombuffer(bytes(data), np.int32)[[0, 1, 3, 4]].tolist()
