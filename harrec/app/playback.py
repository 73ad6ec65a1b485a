"""Frames for the page, as JPEGs from harrec's own reader. So it plays all that harrec reads, frame for frame."""

import io
import itertools
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from harrec.video.reader import FileVideo
from harrec.video.recording import Recording

OPEN_DECODERS = 3
QUALITY = 85
WIDEST = 1920


class Place(NamedTuple):
    recording: Recording
    first: int  # A frame's number.
    stride: int  # At high speeds, only every second frame is shown, or every fourth.
    height: int  # In pixels. Smaller videos are not enlarged.


class Playback:
    def __init__(self) -> None:
        # Playing asks for one run of frames after another. A decoder that stays open need not seek for each.
        self._waiting: dict[Place, Iterator[np.ndarray]] = {}
        self._lock = threading.Lock()

    def frames(self, place: Place, count: int) -> bytes:
        """Each frame's length, as four little-endian bytes, and then its JPEG. At the end there may be fewer."""
        with self._lock:
            pictures = self._waiting.pop(place, None) or _decode(place)
        jpegs = [_jpeg(picture) for picture in itertools.islice(pictures, count)]
        with self._lock:
            self._waiting[place._replace(first=place.first + count * place.stride)] = pictures
            while len(self._waiting) > OPEN_DECODERS:
                del self._waiting[next(iter(self._waiting))]
        return b"".join(len(jpeg).to_bytes(4, "little") + jpeg for jpeg in jpegs)


def _decode(place: Place) -> Iterator[np.ndarray]:
    recording = place.recording
    shown_width = recording.width * recording.stretch
    scale = min(1, place.height / recording.height, WIDEST / shown_width)
    size = max(1, round(scale * recording.height)), max(1, round(scale * shown_width))
    return FileVideo(recording).frames(range(place.first, len(recording.times), place.stride), size=size)


def _jpeg(picture: np.ndarray) -> bytes:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "JPEG", quality=QUALITY)
    return content.getvalue()
