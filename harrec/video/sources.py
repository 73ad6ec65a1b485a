"""Frames as they happen, from a camera, a stream URL, or a file played at its own pace."""

import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from harrec.core.errors import VideoError
from harrec.video.clock import LEAP_SECONDS
from harrec.video.container import ANY_METADATA, frame_rate, video_stream
from harrec.video.picture import Convert, converters, upright_size
from harrec.video.reader import Video
from harrec.video.recording import open_recording

Timed = tuple[float, av.VideoFrame]

TIMEOUT = 10.0  # Seconds of silence after which a stream has failed.
NETWORK = "http,https,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt,crypto"
CAMERAS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}:none")}
# MJPEG over HTTP carries no times, and FFmpeg would invent 25 frames a second.
WITHOUT_CLOCK = ("mpjpeg", "mjpeg", "jpeg_pipe")
POLL_SECONDS = 0.005  # How long to wait before asking a camera again for a frame that was not ready.


class RecentFrames(Video):
    """A live source's latest frames. Only those that are sampled get converted."""

    def __init__(self, frames: Sequence[Timed]) -> None:
        self._frames = [frame for _, frame in frames]
        self.origin = frames[0][0]
        self.times = np.array([time for time, _ in frames]) - self.origin
        self.duration = float(self.times[-1] * len(frames) / max(len(frames) - 1, 1)) or 1 / 25
        self.height, self.width = upright_size(self._frames[0])

    def _fetch(self, indices: Iterable[int]) -> Iterator[Convert]:
        return converters(self._frames[i] for i in indices)


def live_frames(source: str, stop: threading.Event) -> Iterator[Timed]:
    """Yields (seconds, frame) until the source ends or `stop` is set. A file keeps the player's clock."""
    began = None
    for moment, frame in _frames(source):  # Whatever arrives faster than it plays is held back.
        began = time.monotonic() - moment if began is None else began
        if stop.wait(began + moment - time.monotonic()):
            return
        yield moment, frame


def _frames(source: str) -> Iterator[Timed]:
    if re.match(r"\w\w+://", source):
        without_secrets = re.sub(r"//[^/]*@", "//", source, count=1).partition("?")[0]
        # RTSP tries UDP first unless told otherwise, and behind NAT its packets never arrive.
        return _remote(source, without_secrets, None, {"protocol_whitelist": NETWORK, "rtsp_flags": "prefer_tcp"})
    if re.fullmatch(r"(/dev/video)?\d+", source) and not Path(source).is_file():
        if sys.platform not in CAMERAS:
            raise VideoError("Cameras are opened by number on Linux and macOS only. Give a stream URL.")
        kind, pattern = CAMERAS[sys.platform]
        return _remote(pattern.format(source.removeprefix("/dev/video")), f"Camera {source}", kind, {"framerate": "30"})
    recording = open_recording(source)
    return zip(map(float, recording.times), recording.decode(range(len(recording.times))), strict=True)


def _remote(address: str, name: str, kind: str | None, options: dict[str, str]) -> Iterator[Timed]:
    """`name` is for messages, and holds no password."""
    try:
        with av.open(address, format=kind, options=options, timeout=TIMEOUT, **ANY_METADATA) as container:
            stream = video_stream(container, name)
            frames = _surviving(_packets(container, stream))
            if container.format.name in WITHOUT_CLOCK:
                yield from _timed_by_arrival(frames)
            else:
                yield from _timed_by_stamps(frames, stream)
    except av.FFmpegError as error:
        raise VideoError(f"{name} cannot be read: {error.strerror}. Check that it is on and reachable.") from error


def _packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """A macOS camera answers "try again" between frames, which PyAV raises as an error."""
    last_heard = time.monotonic()
    while True:
        try:
            for packet in container.demux(stream):
                yield packet
                last_heard = time.monotonic()
            return
        except av.BlockingIOError:
            if time.monotonic() - last_heard > TIMEOUT:
                raise
            time.sleep(POLL_SECONDS)


def _surviving(packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """Networks lose packets, and the picture recovers at the next key frame."""
    for packet in packets:
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue


def _timed_by_arrival(frames: Iterable[av.VideoFrame]) -> Iterator[Timed]:
    began = None
    for frame in frames:
        now = time.monotonic()
        began = now if began is None else began
        yield now - began, frame


def _timed_by_stamps(frames: Iterable[av.VideoFrame], stream: av.VideoStream) -> Iterator[Timed]:
    """Times count from 0. Where a stamp is absent, goes back or leaps, the frame follows the one before it."""
    step, unit = 1 / frame_rate(stream), float(stream.time_base or 0)
    moment, last_stamp = -step, None
    for frame in frames:
        gap = step
        if frame.pts is not None and last_stamp is not None:
            gap = (frame.pts - last_stamp) * unit
        moment += gap if 0 <= gap <= LEAP_SECONDS else step
        last_stamp = frame.pts
        yield moment, frame
