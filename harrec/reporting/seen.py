"""Pictures of what the streams see: frames, masks, flow, enhanced flow and Grad-CAM."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from harrec.core.cache import Cache
from harrec.data.clips import Clip
from harrec.extraction.clips import prepared_steps, stored_pictures
from harrec.extraction.extractor import Extractor
from harrec.inference.explanation import Explanation
from harrec.perception import flow
from harrec.perception.enhancement import enhance_flow
from harrec.perception.framing import centre
from harrec.reporting import drawing
from harrec.streams.stream import Stream
from harrec.streams.views import FlowField, PaintedFlow
from harrec.video.writer import write_video

COLUMNS = 6  # Of an explanation as a picture.
PANEL, PANELS_A_ROW, FPS = 256, 4, 8  # Of an explanation as a video.


def alpha_of(stream: Stream) -> float | None:
    """Equation 1's alpha, or None for a stream that sees no flow."""
    return stream.view.alpha if isinstance(stream.view, FlowField | PaintedFlow) else None


def write_explanation(explanation: Explanation, path: Path) -> None:
    """The suffix chooses between a picture, .png, and a video, .mp4."""
    moments = max((each.frames for each in explanation.seen), key=len)
    rows: dict[str, np.ndarray] = {}
    for each in sorted(explanation.seen, key=lambda each: alpha_of(each.stream) is None):
        nearest, alpha = np.abs(each.frames - moments[:, None]).argmin(1), alpha_of(each.stream)
        pictures = _middle(each.pictures, each.stream.source.framing.size)
        if not rows:
            first = (
                {"frame": pictures} if alpha is None else _motion_rows(each.stream, pictures, each.prepared, [alpha])
            )
            rows |= {name: row[nearest] for name, row in first.items()}
        title = f"{each.stream.name} votes\n{drawing.short(each.vote, 20)}\n{each.probability:.0%}"
        rows[title] = np.stack([drawing.overlay_heat(pictures[i], each.heat[i]) for i in nearest])
    title = drawing.short(explanation.prediction.in_words(), 100)
    if path.suffix.lower() == ".png":
        drawing.picture_grid(drawing.spread_columns(rows, COLUMNS), title, path)
    else:
        write_video(path, ((i / FPS, _tile(rows, i, title)) for i in range(len(moments))), FPS)


def enhancement_figure(
    extractor: Extractor, clip: Clip, alphas: Sequence[float], cache: Cache, target: Path | io.BytesIO
) -> None:
    """Paper 1's figure 4, for one clip of a stream that sees flow."""
    stream = extractor.loaded.stream
    steps, pictures = stored_pictures(clip, extractor, cache)
    prepared = prepared_steps(clip, extractor, cache, steps.tolist())
    rows = _motion_rows(stream, _middle(pictures, stream.source.framing.size), prepared, alphas)
    drawing.picture_grid({name: list(row) for name, row in rows.items()}, drawing.short(clip.name, 60), target)


def _motion_rows(
    stream: Stream, frames: np.ndarray, prepared: np.ndarray, alphas: Sequence[float]
) -> dict[str, np.ndarray]:
    """Frame, mask, flow, and flow enhanced by each alpha."""
    size = frames.shape[2:0:-1]
    steps = np.stack(
        [cv2.resize(step, size, interpolation=cv2.INTER_NEAREST) for step in _middle(prepared, stream.view.crop)]
    )
    motion, mask = steps[..., :2], steps[..., 2] > 0
    rows = {"frame": frames, "mask": np.where(mask[..., None], frames, frames // 5), "flow": _coloured(motion)}
    return rows | {f"enhanced,\nalpha {alpha:g}": _coloured(enhance_flow(motion, mask, alpha)) for alpha in alphas}


def _coloured(motion: np.ndarray) -> np.ndarray:
    """uint8 flow `[..., 2]` to uint8 RGB."""
    return (127.5 * (1 + flow.paint(flow.dequantize(motion) * flow.GAIN).numpy())).astype(np.uint8)


def _middle(images: np.ndarray, side: int) -> np.ndarray:
    return np.asarray(centre(images, side, side))


def _tile(rows: dict[str, np.ndarray], moment: int, title: str) -> np.ndarray:
    panels = [drawing.caption(cv2.resize(pictures[moment], (PANEL, PANEL)), name) for name, pictures in rows.items()]
    panels.append(drawing.caption(np.zeros_like(panels[0]), title))
    panels += [np.zeros_like(panels[0])] * (-len(panels) % PANELS_A_ROW)
    return np.vstack([np.hstack(panels[i : i + PANELS_A_ROW]) for i in range(0, len(panels), PANELS_A_ROW)])
