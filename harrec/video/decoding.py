"""Decode the frames of a video file by number, seeking where that saves work."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import av
import numpy as np

from harrec.core.errors import VideoError
from harrec.video.container import REMEDY, demux, open_video
from harrec.video.index import MOST_B_FRAMES, NOT_SHOWN, SOUGHT_BY_BYTE, Index
from harrec.video.packets import fingerprint

Numbered = tuple[int, av.VideoFrame]

MIN_SIDE = 8
THREADED_PIXELS = 640 * 480  # Threads slow down smaller frames.
SEEK_SAVING = 8  # A seek has to skip this many packets to pay.
SEEK_ATTEMPTS = (0, 1, 4, 32)  # A seek may overshoot, so it is tried again this many key frames earlier.
LANDING_PACKETS = 256  # A seek has failed if none of this many packets is recognised.


def checked(path: Path, frame: av.VideoFrame) -> av.VideoFrame:
    """Refuses a tiny frame. Every frame decoded from a file or an image passes here, so a test can count them."""
    if min(frame.height, frame.width) < MIN_SIDE:
        raise VideoError(f"{path}: {frame.width}x{frame.height} pixels are too few to show an action. {REMEDY}")
    return frame


def first_frame(path: Path, index: Index) -> Numbered:
    """The first frame that decodes, and its number, which is above 0 if the file begins with frames that do not."""
    with ExitStack() as files:
        for numbered in _Decoder(path, index, files, threaded=False).from_key(0):
            return numbered
    raise VideoError(f"{path}: no frame can be decoded. {REMEDY}")


def decode(path: Path, index: Index, numbers: Iterable[int]) -> Iterator[av.VideoFrame]:
    """Yields a frame for each number. Numbers never go back. Where a packet gives no picture, the last one stays."""
    with ExitStack() as files:
        decoder = _Decoder(path, index, files, threaded=True)
        latest: Numbered | None = None
        ahead: Numbered | None = None
        for number in numbers:
            key = index.key_for(number)
            if latest is None or index.key_packets[key] > decoder.next_packet + SEEK_SAVING:
                latest, frames = decoder.reach(number, key)
                ahead = None
            while latest[0] < number:
                ahead = ahead or next(frames, None)
                if ahead is None or ahead[0] > number:
                    break
                latest, ahead = ahead, None
            yield latest[1]


class _Decoder:
    """An open file, and the place in it. `files` closes it, and turns FFmpeg's errors into `VideoError`."""

    def __init__(self, path: Path, index: Index, files: ExitStack, threaded: bool) -> None:
        self._path, self._index, self._threaded, self._files = path, index, threaded, files
        self._open()

    def _open(self) -> None:
        self._files.close()
        self._container, self._stream = self._files.enter_context(open_video(self._path))
        self._codec = self._stream.codec_context
        if self._threaded and self._codec.width * self._codec.height > THREADED_PIXELS:
            self._codec.thread_type = "AUTO"
        self._packets, self.next_packet = self._video_packets(), 0

    def _video_packets(self) -> Iterator[av.Packet]:
        wanted = self._stream.index
        return (packet for packet in demux(self._container) if packet.stream_index == wanted)

    def reach(self, number: int, key: int) -> tuple[Numbered, Iterator[Numbered]]:
        """Gives a frame at or before `number`, and those that follow. Not all that is marked as a key frame is one."""
        back = 1
        while True:
            frames = self.from_key(key)
            for found, frame in frames:
                if key == 0:
                    return (found, frame), frames
                if found > number:
                    break
                if frame.key_frame or self._codec.name == "h264":  # That decoder holds back unfinished pictures.
                    return (found, frame), frames
            if key == 0:
                raise VideoError(f"{self._path}: no frame can be decoded. {REMEDY}")
            key, back = max(key - back, 0), 2 * back

    def from_key(self, key: int) -> Iterator[Numbered]:
        """Yields frames with rising numbers, from a key frame to the end of the file."""
        if key > 0 or self.next_packet > 0:
            self._seek(key)
        first_packet = int(self._index.key_packets[key])
        while self.next_packet < first_packet:
            self._read_packet()
        return _in_order(self._labelled_frames(), max(int(self._index.frames[first_packet]), 0))

    def _seek(self, key: int) -> None:
        """Goes to the key's packet or an earlier one. Reading from the start is the way that always works."""
        if self._codec.name == "mpeg4" and self.next_packet == 0:
            self._learn_encoder()
        targets = [self._index.key_targets[key - back] for back in SEEK_ATTEMPTS if back < key]
        by_byte = self._container.format.name in SOUGHT_BY_BYTE
        for target in filter(np.isfinite, targets):
            with suppress(av.FFmpegError, OverflowError):
                self._container.seek(int(target), stream=self._stream, unsupported_byte_offset=by_byte)
                if self._find_place() and self.next_packet <= self._index.key_packets[key]:
                    return
        self._open()

    def _learn_encoder(self) -> None:
        """DivX and Xvid name themselves in the first packet only, and the decoder has to allow for their quirks."""
        with suppress(av.InvalidDataError):
            for frame in self._stream.decode(self._read_packet()):
                checked(self._path, frame)

    def _find_place(self) -> bool:
        """Reads on to a packet that the index knows beyond doubt, and makes it the next one."""
        packets = self._video_packets()
        for packet in itertools.islice(packets, LANDING_PACKETS):
            if packet.pos is None:
                continue
            same = (self._index.positions == packet.pos) & (self._index.fingerprints == fingerprint(packet))
            if np.count_nonzero(same) == 1:
                self._packets, self.next_packet = itertools.chain([packet], packets), int(same.argmax())
                return True
        return False

    def _read_packet(self) -> av.Packet:
        packet = next(self._packets, None)
        if packet is None or fingerprint(packet) != self._index.fingerprints[self.next_packet]:
            raise VideoError(f"{self._path}: the file is damaged, or changed since it was opened. {REMEDY}")
        packet.pts = packet.dts = self.next_packet  # The decoder copies this to the packet's frame.
        self.next_packet += 1
        return packet

    def _labelled_frames(self) -> Iterator[Numbered]:
        """Yields frames as they leave the decoder, each with the frame number that the index gives its packet."""
        numbers, begun, ended = self._index.frames, False, False
        while not ended:
            ended = self.next_packet == len(numbers)
            try:
                frames = self._stream.decode(None if ended else self._read_packet())
            except av.InvalidDataError:
                if begun:
                    raise
                continue  # The first packets may refer to frames before them.
            for frame in frames:
                begun = True
                checked(self._path, frame)
                if frame.pts is None or numbers[frame.pts] == NOT_SHOWN:
                    continue
                if frame.is_corrupt and frame.pts == len(numbers) - 1:
                    raise VideoError(
                        f"{self._path}: the file is cut short, inside its last frame. Copy or download it again."
                    )
                yield int(numbers[frame.pts]), frame


def _in_order(frames: Iterable[Numbered], expected: int) -> Iterator[Numbered]:
    """Sorts the numbers and leaves the frames as they come, because a decoder gives frames in the order of showing.

    That matters where a file does not say how its B-frames are reordered. Frames numbered below `expected` lack the
    pictures that they refer to, or are a packet's second, and are dropped.
    """
    waiting: deque[av.VideoFrame] = deque()
    numbers: list[int] = []
    for number, frame in frames:
        if number >= expected and number not in numbers:
            waiting.append(frame)
            heapq.heappush(numbers, number)
        while numbers and (numbers[0] == expected or len(numbers) > MOST_B_FRAMES):
            expected = numbers[0] + 1
            yield heapq.heappop(numbers), waiting.popleft()
    yield from zip(sorted(numbers), waiting, strict=True)
