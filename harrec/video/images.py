"""A folder of numbered images as a video."""

import re
from pathlib import Path

import av

from harrec.core.errors import VideoError
from harrec.video import decoding
from harrec.video.container import REMEDY, open_video
from harrec.video.tiff import TIFF_SUFFIXES, is_stack, is_tiff, read_pages

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".webp", *TIFF_SUFFIXES})
IMAGE_FPS = 25.0


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def is_numbered_image(name: str) -> bool:
    path = Path(name)
    return path.suffix.lower() in IMAGE_SUFFIXES and not name.startswith(".") and bool(re.search(r"\d", path.stem))


def numbered_images(folder: Path) -> list[Path]:
    try:
        images = [path for path in folder.iterdir() if is_numbered_image(path.name)]
    except OSError as error:
        raise VideoError(f"{folder}: {error.strerror}. Check the path and its permissions.") from error
    return sorted(images, key=lambda path: natural_order(path.name))


def count_images(folder: Path) -> int:
    """The number of frames in a folder that is one recording."""
    images = numbered_images(folder)
    if not images:
        raise VideoError(f"{folder}: the folder holds no numbered images. {REMEDY}")
    if is_stack(images[0]):
        raise VideoError(f"{folder}: {images[0].name} has many pages, so it is a video itself. Give its path.")
    return len(images)


def read_image(path: Path) -> av.VideoFrame:
    if is_tiff(path):
        (page,) = read_pages(path, [0])
        return page
    with open_video(path) as (container, stream):
        stream.codec_context.options |= {"err_detect": "explode"}
        for frame in container.decode(stream):
            return decoding.checked(path, frame)
    raise VideoError(f"{path}: the image is damaged. {REMEDY}")
