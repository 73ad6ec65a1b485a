"""What seeking in a video file needs: the frame that each packet holds, and where decoding can begin."""

from dataclasses import dataclass

import av
import numpy as np

from harrec.video.packets import Packets

NOT_SHOWN = -1
MOST_B_FRAMES = 16  # In a row. No common encoder writes more.
# In these formats timestamps may repeat or be absent, but reading can begin at any byte.
SOUGHT_BY_BYTE = ("mpegts", "mpeg", "mpegvideo", "h264", "hevc", "m4v")


@dataclass(frozen=True)
class Index:
    # One entry for each packet, in the file's order.
    frames: np.ndarray  # The number of the frame that it holds, or NOT_SHOWN.
    positions: np.ndarray
    fingerprints: np.ndarray
    # One entry for each key frame.
    key_packets: np.ndarray
    key_frames: np.ndarray  # Decoding that begins here is right from this frame on.
    key_targets: np.ndarray  # What to seek to: a byte or a timestamp, as the format needs. NaN if there is none.

    def key_for(self, frame: int) -> int:
        """The last key from which `frame` can be decoded."""
        return int(np.searchsorted(self.key_frames, frame, side="right")) - 1


def build_index(packets: Packets, first_key: int, shown: np.ndarray, stream: av.VideoStream) -> Index:
    """`shown` holds the number of each frame's packet."""
    frames = np.full(len(packets.pts), NOT_SHOWN, np.int32)
    frames[shown] = np.arange(len(shown))
    later_keys = np.flatnonzero(packets.is_key & (frames > 0))
    later_keys = later_keys[later_keys > first_key]
    key_frames = np.maximum.accumulate(frames[later_keys])
    if stream.codec_context.has_b_frames and np.all(np.diff(shown) > 0):
        # The file does not say how frames are reordered, so those just after a key frame may need the key before it.
        key_frames = key_frames + MOST_B_FRAMES + 1
    keys = np.append(first_key, later_keys)
    if stream.container.format.name in SOUGHT_BY_BYTE:
        targets = np.fmax.accumulate(packets.positions)[keys]
    else:
        seconds = packets.dts if stream.container.format.name == "avi" else np.fmax(packets.pts, packets.dts)
        targets = np.round(seconds[keys] / float(stream.time_base or 1))
    return Index(frames, packets.positions, packets.fingerprints, keys, np.append(0, key_frames), targets)
