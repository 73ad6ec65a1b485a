"""TIFF files, of one page or many. FFmpeg reads only the first page, and cannot tell when one is cut short."""

import struct
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
from PIL.TiffImagePlugin import BITSPERSAMPLE, TiffImageFile

from harrec.core.errors import VideoError
from harrec.video import decoding
from harrec.video.container import MAX_PIXELS, REMEDY, open_file

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
PILLOW_ERRORS = (OSError, EOFError, SyntaxError, ValueError, TypeError, KeyError, struct.error, UserWarning)
_FILTER_LOCK = threading.Lock()


def is_tiff(path: Path) -> bool:
    return path.suffix.lower() in TIFF_SUFFIXES


def is_stack(path: Path) -> bool:
    """Whether the file is a TIFF with a second page of the first one's size. A smaller one is a thumbnail."""
    if not is_tiff(path):
        return False
    try:
        with _warnings_as_errors(), _open_tiff(path) as image:
            return _has_second_page(image)
    except VideoError:
        return False


def count_pages(path: Path) -> int:
    with _warnings_as_errors(), _open_tiff(path) as image:
        return image.n_frames if _has_second_page(image) else 1


def read_pages(path: Path, numbers: Iterable[int]) -> Iterator[av.VideoFrame]:
    with _open_tiff(path) as image:
        for number in numbers:
            image.seek(number)
            yield decoding.checked(path, _page(path, image))


@contextmanager
def _warnings_as_errors() -> Iterator[None]:
    """Pillow only warns when the list of pages breaks off. Threads share the warning filters, so they take turns."""
    with _FILTER_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("error", "(Possibly )?corrupt EXIF|Truncated File", UserWarning)
        yield


@contextmanager
def _open_tiff(path: Path) -> Iterator[TiffImageFile]:
    with open_file(path) as file:
        try:
            yield TiffImageFile(file)
        except PILLOW_ERRORS as error:
            raise VideoError(f"{path}: not a TIFF, damaged or cut short ({error}). {REMEDY}") from error


def _has_second_page(image: TiffImageFile) -> bool:
    if not image.is_animated:
        return False
    size = image.size
    image.seek(1)
    return image.size == size


def _page(path: Path, image: TiffImageFile) -> av.VideoFrame:
    if image.width * image.height > MAX_PIXELS:
        raise VideoError(f"{path}: its frame size is past the limit of 8192x8192 pixels. {REMEDY}")
    if image.mode in ("F", "I"):
        raise VideoError(
            f"{path}: its pixels are signed or have 32 bits, so white is unknown. Save it in 8 or 16 bits."
        )
    if image.mode.startswith("I;16"):
        return av.VideoFrame.from_ndarray(np.asarray(image).astype(np.uint16), format="gray16le")
    if image.mode == "RGB" and 16 in image.tag_v2.get(BITSPERSAMPLE, ()):  # Pillow would keep the high bytes only.
        _, pages = cv2.imreadmulti(str(path), image.tell(), 1, flags=cv2.IMREAD_UNCHANGED)
        if not pages:
            raise VideoError(f"{path}: page {image.tell() + 1} cannot be read. {REMEDY}")
        return av.VideoFrame.from_ndarray(np.asarray(cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB), np.uint16), "rgb48le")
    return av.VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), format="rgb24")
