"""Open a video file safely, and notice when it is cut short."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from harrec.core.errors import VideoError

MAX_PIXELS = 8192 * 8192
VIDEO_SUFFIXES = frozenset(
    f".{name}"
    for name in (
        *("3g2", "3gp", "asf", "avi", "dav", "divx", "dv", "flv", "gif", "h264", "hevc", "m2ts", "m4v", "mkv"),
        *("mov", "mp4", "mpeg", "mpg", "mts", "mxf", "nut", "ogv", "qt", "ts", "vob", "webm", "wmv", "y4m"),
    )
)
# Playlist formats (HLS, DASH, concat, SDP) are left out: they make FFmpeg open other files and addresses.
FORMATS = (
    "mov,matroska,avi,mpeg,mpegts,mpegvideo,gif,asf,flv,ogg,mxf,dv,dhav,h264,hevc,m4v,nut,yuv4mpegpipe,"
    "mp3,wav,flac,aac,jpeg_pipe,png_pipe,bmp_pipe,webp_pipe"
)
# Good videos may have titles that are not UTF-8. From version 19 PyAV takes them unasked.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
REMEDY = "Replace the file or leave it out."


class _NamelessFile:
    """A file as FFmpeg reads it. Without a name, FFmpeg goes by the content alone.

    A descriptor would do the same, but on Windows FFmpeg and Python have different C libraries and share none.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.read, self.tell = file, file.read, file.tell

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:  # FFmpeg tries impossible offsets, and expects a negative answer.
            return -errno.EINVAL


@contextmanager
def open_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a file that is not empty. Inside the block, a failure of the system or FFmpeg becomes a `VideoError`."""
    try:
        if not path.is_file():
            raise VideoError(f"{path}: there is no such file. Check the path.")
        if not path.stat().st_size:
            raise VideoError(f"{path}: the file is empty. {REMEDY}")
        with path.open("rb") as file:
            yield file
    except av.FFmpegError as error:
        raise VideoError(f"{path}: not a video, damaged or cut short ({error.strerror}). {REMEDY}") from error
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}. {REMEDY}") from error


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yields a file's container and its video stream. Any failure inside the block becomes a `VideoError`."""
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
    with open_file(path) as file, av.open(_NamelessFile(file), "r", options=options, **ANY_METADATA) as container:
        yield container, video_stream(container, str(path))


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """Picks the stream that a player would show. Cover art does not count."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise VideoError(f"{name}: it holds no video stream. {REMEDY}")
    stream = max(streams, key=lambda s: bool(s.disposition & av.stream.Disposition.default))
    context = stream.codec_context
    if context is None:
        raise VideoError(f"{name}: its codec is unknown. Convert it to H.264.")
    if not 0 < context.width * context.height <= MAX_PIXELS:
        raise VideoError(f"{name}: its frame size is unreadable or past the limit of 8192x8192 pixels. {REMEDY}")
    context.options = {"max_pixels": str(MAX_PIXELS)}
    return stream


def frame_rate(stream: av.VideoStream) -> float:
    return float(stream.guessed_rate or stream.average_rate or 25)


def demux(container: InputContainer) -> Iterator[av.Packet]:
    """Yields the packets of all streams that hold data, from wherever the container stands."""
    with suppress(IndexError):  # At the very end, PyAV trips over a stream that appeared after the header.
        yield from (packet for packet in container.demux() if packet.size)


def check_whole(path: Path, container: InputContainer, stream: av.VideoStream, reached: dict[int, float]) -> None:
    """Compares what the header promises with `reached`, the time at which each stream's packets ended."""
    kind = container.format.name
    promised, found = 0.0, reached.get(stream.index, 0.0)
    if kind == "avi":  # FFmpeg shortens a cut AVI's duration, but not its frame count.
        promised = stream.frames * float(stream.time_base or 0)
    elif kind.startswith("mov"):
        promised = float(((stream.start_time or 0) + (stream.duration or 0)) * (stream.time_base or 0))
        if max((entry.pos + entry.size for entry in stream.index_entries), default=0) > path.stat().st_size:
            promised = float("inf")
    elif kind.startswith(("flv", "asf")):  # One duration serves all their streams.
        promised, found = (container.duration or 0) / av.time_base, max(reached.values(), default=0.0)
    slack = 1.5 / frame_rate(stream) if kind == "avi" else max(0.25, 3 / frame_rate(stream))
    if found < promised - slack or not _ends_properly(path, kind):
        raise VideoError(f"{path}: the file is cut short, at {found:.1f} s. Copy or download it again.")


def _ends_properly(path: Path, kind: str) -> bool:
    """For formats whose bytes tell more than their times."""
    if kind.startswith("matroska"):
        with path.open("rb") as file:
            before, marker, after = file.read(256).partition(b"\x18\x53\x80\x67")  # The segment, then its size.
        width = 9 - after[0].bit_length() if after else 0
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(after[:width]) & unknown
        return size == unknown or len(before + marker) + width + size <= path.stat().st_size
    if kind == "asf":  # The header and then the data each begin with a name of 16 bytes and their size.
        with path.open("rb") as file:
            header_size = int.from_bytes(file.read(24)[16:], "little")
            file.seek(min(header_size, path.stat().st_size))
            return header_size + int.from_bytes(file.read(24)[16:], "little") <= path.stat().st_size
    if kind == "mpegts":
        return any(path.stat().st_size % packet == 0 for packet in (188, 192, 204))
    if kind == "gif":
        with path.open("rb") as file:
            file.seek(-1, io.SEEK_END)
            return file.read() == b";"
    return True
