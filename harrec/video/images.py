"""A folder of numbered images as a video."""

import re
from pathlib import Path

import av

from harrec.errors import VideoError
from harrec.video import decoding
from harrec.video.container import REMEDY, open_video
from harrec.video.tiff import TIFF_SUFFIXES, is_tiff, read_pages

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".webp", *TIFF_SUFFIXES})
IMAGE_FPS = 25.0


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def is_numbered_image(name: str) -> bool:
    path = Path(name)
    return path.suffix.lower() in IMAGE_SUFFIXES and not name.startswith(".") and bool(re.search(r"\d", path.stem))


def numbered_images(folder: Path) -> list[Path]:
    images = (path for path in folder.iterdir() if is_numbered_image(path.name))
    return sorted(images, key=lambda path: natural_order(path.name))


def read_image(path: Path) -> av.VideoFrame:
    if is_tiff(path):
        (page,) = read_pages(path, [0])
        return page
    with open_video(path) as (container, stream):
        stream.codec_context.options |= {"err_detect": "explode"}
        for frame in container.decode(stream):
            return decoding.checked(path, frame)
    raise VideoError(f"{path}: the image is damaged. {REMEDY}")
