"""Pictures of flow, masks and heat, and figures in which users' text stays text."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from harrec.files import atomic
from harrec.motion.enhancement import enhance_flow
from harrec.motion.flow import dequantize, paint

STYLE = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "font.size": 10}
BLUE, GREY = "#2b6cb0", "#a0aec0"
FLOW_GAIN = 3  # Most flow is far below its bound.


@contextmanager
def figure(width: float, height: float, target: Path | io.BytesIO) -> Iterator[Figure]:
    """Yields a figure of that many inches, and saves it as PNG."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):  # type: ignore[arg-type]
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


def motion_rows(frames: np.ndarray, prepared: np.ndarray, alphas: Sequence[float]) -> dict[str, np.ndarray]:
    """From frames and the flow stream's prepared steps: frame, mask, flow, and flow enhanced by each alpha."""
    flow, mask = prepared[..., :2], prepared[..., 2] > 0
    rows = {"frame": frames, "mask": np.where(mask[..., None], frames, frames // 5), "flow": colour_flow(flow)}
    return rows | {
        f"enhanced,\nalpha {alpha:g}": colour_flow(enhance_flow(flow, mask, alpha).numpy()) for alpha in alphas
    }


def colour_flow(flow: np.ndarray) -> np.ndarray:
    """uint8 flow `[..., 2]` to uint8 RGB."""
    return (127.5 * (1 + paint(dequantize(flow) * FLOW_GAIN).numpy())).astype(np.uint8)


def overlay_heat(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Lays heat `[h, w]` in 0..1 over RGB."""
    heat = np.clip(cv2.resize(heat, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC), 0, 1)
    return (0.45 * picture + 0.55 * 255 * matplotlib.colormaps["inferno"](heat)[..., :3]).astype(np.uint8)


def caption(picture: np.ndarray, text: str) -> np.ndarray:
    """Writes one line in the top left corner. Pillow comes with matplotlib, and draws letters that OpenCV 4 cannot."""
    from matplotlib import font_manager
    from PIL import Image, ImageDraw, ImageFont

    image, size = Image.fromarray(picture), max(10, min(picture.shape[:2]) // 20)
    font, pen = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), size), ImageDraw.Draw(image)
    text = " ".join(text.split())
    pen.rectangle((0, 0, font.getlength(text) + size, 1.6 * size), fill="black")
    pen.text((size / 2, size / 5), text, "white", font)
    return np.asarray(image)


def spread_columns(rows: Mapping[str, np.ndarray], count: int) -> dict[str, list[np.ndarray]]:
    """Keeps at most `count` evenly spaced pictures of each row."""
    total = len(next(iter(rows.values())))
    chosen = np.unique(((np.arange(count) + 0.5) * total / count).astype(int))
    return {name: list(pictures[chosen]) for name, pictures in rows.items()}
