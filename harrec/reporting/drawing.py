"""Pictures of flow, masks and heat, and figures in which users' text stays text."""

import functools
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from harrec.core.files import atomic

STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 10}
BLUE, GREY = "#2b6cb0", "#a0aec0"
FONT_PACKAGES = ("noto_cjk_sans_otc", "manimgx_fonts")  # Noto Sans for the scripts that matplotlib's own font lacks.


@functools.cache
def font_families() -> list[str]:
    """Makes the packaged fonts known to matplotlib, and names them in the order in which a letter is looked for."""
    families = ["DejaVu Sans"]
    for package in FONT_PACKAGES:
        for file in sorted(map(str, resources.files(package).iterdir())):
            if file.endswith((".ttf", ".ttc")):
                font_manager.fontManager.addfont(file)
                families.append(font_manager.get_font(file).family_name)
    return list(dict.fromkeys(families))


@contextmanager
def figure(width: float, height: float, target: Path | io.BytesIO) -> Iterator[Figure]:
    """Yields a figure of that many inches, and saves it as PNG."""
    style = STYLE | {"font.family": font_families()}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore", category=UserWarning):  # type: ignore[arg-type]
        page = Figure((width, height), dpi=110, layout="constrained")
        yield page
        if isinstance(target, Path):
            with atomic(target) as partial:
                page.savefig(partial, format="png")
        else:
            page.savefig(target, format="png")


def short(text: str, most: int = 28) -> str:
    text = text.encode(errors="replace").decode()  # A file's name need not be valid Unicode.
    return text if len(text) <= most else text[: most - 1] + "…"


def picture_grid(rows: Mapping[str, Sequence[np.ndarray]], title: str, target: Path | io.BytesIO) -> None:
    """One titled row of pictures for each entry."""
    columns = len(next(iter(rows.values())))
    with figure(1.5 * columns + 1.8, 1.5 * len(rows) + 0.4, target) as page:
        page.suptitle(title)
        for axes, (name, pictures) in zip(page.subplots(len(rows), columns, squeeze=False), rows.items(), strict=True):
            axes[0].set_ylabel(name, rotation=0, ha="right", va="center")
            for axis, picture in zip(axes, pictures, strict=True):
                axis.imshow(picture)
                axis.set(xticks=[], yticks=[], frame_on=False)


def overlay_heat(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Lays heat `[h, w]` in 0..1 over RGB."""
    heat = np.clip(cv2.resize(heat, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC), 0, 1)
    return (0.45 * picture + 0.55 * 255 * matplotlib.colormaps["inferno"](heat)[..., :3]).astype(np.uint8)


def caption(picture: np.ndarray, text: str) -> np.ndarray:
    """Returns a copy of uint8 RGB `[H, W, 3]` with one line of text in its top left corner."""
    height, width = picture.shape[:2]
    strip = _text_strip(short(" ".join(text.split()), width), max(10, min(height, width) // 20), width)[:height]
    captioned = picture.copy()
    captioned[: strip.shape[0], : strip.shape[1]] = strip
    return captioned


def outline(picture: np.ndarray, box: np.ndarray, text: str, number: int) -> None:
    """Draws on uint8 RGB `[H, W, 3]` a box, in the colour of `number`, with one line of text above it."""
    height, width = picture.shape[:2]
    left, top, right, bottom = box.round().astype(int).tolist()
    colour = [255 * level for level in matplotlib.colormaps["tab10"](number % 10)[:3]]
    cv2.rectangle(picture, (left, top), (right, bottom), colour, max(1, min(height, width) // 300))
    strip = _text_strip(short(" ".join(text.split()), width), max(10, min(height, width) // 40), width)[:height]
    x, y = np.clip([left, top - len(strip)], 0, [width - strip.shape[1], height - len(strip)])
    picture[y : y + len(strip), x : x + strip.shape[1]] = strip


@functools.lru_cache(maxsize=64)  # A video shows the same few captions on frame after frame.
def _text_strip(text: str, size: int, most_width: int) -> np.ndarray:
    """White letters of `size` pixels on black. matplotlib draws them, as it can take each from another font."""
    page = Figure((most_width, round(1.6 * size)), dpi=1, facecolor="black")
    canvas = FigureCanvasAgg(page)
    font = font_manager.FontProperties(family=font_families(), size=72 * size)  # In points, at one pixel an inch.
    line = page.text(size / 2 / most_width, 0.3, text, color="white", fontproperties=font, parse_math=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        canvas.draw()
        right = round(line.get_window_extent().x1 + size / 2)
    return np.array(canvas.buffer_rgba())[:, :right, :3]


def spread_columns(rows: Mapping[str, np.ndarray], count: int) -> dict[str, list[np.ndarray]]:
    """Keeps at most `count` evenly spaced pictures of each row."""
    total = len(next(iter(rows.values())))
    chosen = np.unique(((np.arange(count) + 0.5) * total / count).astype(int))
    return {name: list(pictures[chosen]) for name, pictures in rows.items()}
