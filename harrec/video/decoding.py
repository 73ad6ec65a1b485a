"""Decode a file in order, giving each frame its time."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
from av.container import InputContainer

from harrec.errors import VideoError
from harrec.video.container import REMEDY, check_whole, frame_rate

REORDER = 4  # How many frames an AVI's timestamps may be out of order, or ahead of the frame count.
SEEK_MARGIN = 1.0  # Seconds.


def decode(
    path: Path, container: InputContainer, stream: av.VideoStream, start: float = 0.0
) -> Iterator[tuple[float, av.VideoFrame]]:
    """Yields (seconds since the file's first frame, frame), from `start` or earlier. Times never go back."""
    if stream.codec_context.width * stream.codec_context.height > 640 * 480:
        stream.codec_context.thread_type = "AUTO"
    frames = _frames(path, container, stream)
    first = next(frames, None)
    if first is None:
        raise VideoError(f"{path}: no frame can be decoded. {REMEDY}")
    origin = first.pts
    if start > 2 * SEEK_MARGIN and origin is not None and stream.time_base:
        for back in (SEEK_MARGIN, 30 * SEEK_MARGIN, start + SEEK_MARGIN):  # Without an index, a seek may overshoot.
            container.seek(origin + int((start - back) / stream.time_base), stream=stream)
            frames = _frames(path, container, stream)
            first = next(frames, None)
            if first and first.pts is not None and (first.pts - origin) * stream.time_base <= start:
                break
    if first:
        yield from with_times(itertools.chain([first], frames), stream, origin or 0)


def with_times(
    frames: Iterable[av.VideoFrame], stream: av.VideoStream, origin: int
) -> Iterator[tuple[float, av.VideoFrame]]:
    """AVI stores no presentation times, so there frames are counted, unless the guessed times show a real gap."""
    step, unit = 1 / frame_rate(stream), float(stream.time_base or 0)
    counted = stream.container.format.name == "avi"
    last, shift = None, 0.0
    for stamp, frame in _sorted_stamps(frames, REORDER if counted else 0):
        time = None if stamp is None else (stamp - origin) * unit + shift
        if last is None:
            time = time or 0.0
        elif time is None:
            time = last + step
        elif counted:
            time = max(last + step, time - REORDER * step)
        elif time < last:  # Joined recordings start their clocks again.
            shift, time = shift + last + step - time, last + step
        last = time
        yield time, frame


def _sorted_stamps(frames: Iterable[av.VideoFrame], depth: int) -> Iterator[tuple[int | None, av.VideoFrame]]:
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[int] = []
    for frame in itertools.chain(frames, [None] * depth):
        if frame is not None:
            waiting.append(frame)
            if frame.pts is not None:
                heapq.heappush(stamps, frame.pts)
        if waiting and (frame is None or len(waiting) > depth):
            oldest = waiting.popleft()
            yield (None if oldest.pts is None else heapq.heappop(stamps)), oldest


def _frames(path: Path, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    reached: dict[int, float] = {}
    last, broken = None, False
    packets = container.demux()
    while True:
        try:
            packet = next(packets)
        except (StopIteration, IndexError):  # PyAV cannot flush a stream that appeared after the header.
            break
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is not None and packet.time_base:
            end = float((stamp + (packet.duration or 1)) * packet.time_base)
            reached[packet.stream.index] = max(end, reached.get(packet.stream.index, end))
        if packet.stream.index == stream.index:
            broken = packet.is_corrupt if packet.size else broken
            try:
                frames = stream.decode(packet)
            except av.InvalidDataError:
                if last is not None:
                    raise
                continue  # A recording may begin between key frames.
            for last in frames:
                yield last
    check_whole(path, container, stream, reached)
    if broken or (last is not None and last.is_corrupt):
        raise VideoError(f"{path}: the file is cut short, inside its last frame. Copy or download it again.")
