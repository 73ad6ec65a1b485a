"""List a file's video packets without decoding them."""

import array
import math
import zlib
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from harrec.core.errors import VideoError
from harrec.video.container import REMEDY, check_whole, demux

FINGERPRINT_BYTES = 4096


@dataclass(frozen=True)
class Packets:
    """One entry for each packet, in the file's order. Times are in seconds as stored, and NaN where there is none."""

    pts: np.ndarray  # When it is shown.
    dts: np.ndarray  # When it is decoded.
    durations: np.ndarray
    positions: np.ndarray  # In bytes, and NaN where the format does not say.
    fingerprints: np.ndarray
    is_key: np.ndarray
    is_hidden: np.ndarray  # It has to be decoded, but shows no new picture.


def fingerprint(packet: av.Packet) -> int:
    """With its position, this tells which packet a seek has landed on. Timestamps cannot: they repeat or are absent."""
    return zlib.crc32(memoryview(packet)[:FINGERPRINT_BYTES], packet.size)


def list_packets(path: Path, container: InputContainer, stream: av.VideoStream) -> Packets:
    """Reads through the file once, and refuses it if it is cut short."""
    numbers, flags, fingerprints = array.array("d"), array.array("B"), array.array("I")
    reached: dict[int, float] = {}
    units = [float(each.time_base or 0) for each in container.streams]
    video_index, ends_broken = stream.index, False
    for packet in demux(container):
        source, pts, dts, duration = packet.stream_index, packet.pts, packet.dts, packet.duration or 0
        stamp = dts if pts is None else pts
        if stamp is not None:
            reached[source] = max((stamp + (duration or 1)) * units[source], reached.get(source, -math.inf))
        if source == video_index:
            numbers.extend([math.nan if value is None else value for value in (pts, dts, duration, packet.pos)])
            # Edit lists hide frames, and DivX marks a dropped one with a single byte.
            flags.extend((packet.is_keyframe, packet.is_discard or packet.size == 1))
            fingerprints.append(fingerprint(packet))
            ends_broken = packet.is_corrupt
    check_whole(path, container, stream, reached)
    if ends_broken:
        raise VideoError(f"{path}: the file is cut short, inside its last frame. Copy or download it again.")
    if not fingerprints:
        raise VideoError(f"{path}: no frame can be decoded. {REMEDY}")
    columns = np.asarray(numbers).reshape(-1, 4).T
    shown_at, decoded_at, durations = columns[:3] * units[video_index]
    is_key, is_hidden = np.asarray(flags, bool).reshape(-1, 2).T
    return Packets(shown_at, decoded_at, durations, columns[3].copy(), np.asarray(fingerprints), is_key, is_hidden)
