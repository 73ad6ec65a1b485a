"""Frames as they happen, from a camera, a stream URL, or a file played at its own pace."""

import itertools
import re
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from harrec.errors import VideoError
from harrec.video.container import ANY_METADATA, open_video, video_stream
from harrec.video.decoding import decode, with_times
from harrec.video.picture import is_sideways, to_rgb
from harrec.video.reader import Video

Timed = tuple[float, av.VideoFrame]

TIMEOUT = 10.0  # Seconds of silence after which a stream has failed.
NETWORK = "http,https,tcp,tls,udp,rtp,srtp,rtmp,rtmps,srt,crypto"
CAMERAS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}:none")}


class RecentFrames(Video):
    """A live source's latest frames. Only those that are sampled get converted."""

    def __init__(self, frames: Sequence[Timed]) -> None:
        self._frames = [frame for _, frame in frames]
        self.times = np.array([time for time, _ in frames]) - frames[0][0]
        self.duration = float(self.times[-1] * len(frames) / max(len(frames) - 1, 1)) or 1 / 25
        first = self._frames[0]
        self.height, self.width = (first.width, first.height) if is_sideways(first) else (first.height, first.width)

    def _pictures(self, indices: Iterable[int]) -> Iterator[np.ndarray]:
        return (to_rgb(self._frames[i]) for i in indices)


def live_frames(source: str, stop: threading.Event) -> Iterator[Timed]:
    """Ends with the source, or when `stop` is set."""
    if re.match(r"\w\w+://", source):
        frames = _remote(source, re.sub(r"//[^/]*@|\?.*", lambda m: "//" * (m[0][0] == "/"), source), None)
    elif re.fullmatch(r"(/dev/video)?\d+", source) and not Path(source).is_file():
        if sys.platform not in CAMERAS:
            raise VideoError("Cameras are opened by number on Linux and macOS only. Give a stream URL.")
        kind, pattern = CAMERAS[sys.platform]
        frames = _remote(pattern.format(source.removeprefix("/dev/video")), f"Camera {source}", kind)
    else:
        frames = _file(Path(source))
    began = None
    for moment, frame in frames:  # Whatever arrives faster than it plays is held back.
        began = time.monotonic() - moment if began is None else began
        if stop.wait(began + moment - time.monotonic()):
            return
        yield moment, frame


def _file(path: Path) -> Iterator[Timed]:
    with open_video(path) as (container, stream):
        yield from decode(path, container, stream)


def _remote(address: str, name: str, kind: str | None) -> Iterator[Timed]:
    """`name` is for messages, and holds no password."""
    options = {"framerate": "30"} if kind else {"protocol_whitelist": NETWORK}
    try:
        with av.open(address, format=kind, options=options, timeout=TIMEOUT, **ANY_METADATA) as container:
            stream = video_stream(container, name)
            frames = _surviving(container.demux(stream))
            for first in frames:
                yield from with_times(itertools.chain([first], frames), stream, first.pts or 0)
    except av.FFmpegError as error:
        raise VideoError(f"{name} cannot be read: {error.strerror}. Check that it is on and reachable.") from error


def _surviving(packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """Networks lose packets, and the picture recovers at the next key frame."""
    for packet in packets:
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue
