"""Show what each stream saw, where it looked, and how it voted."""

import dataclasses
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf

from harrec import drawing
from harrec.inputs import framing
from harrec.recognizer import Recognizer
from harrec.streams import windows
from harrec.streams.base import Stream
from harrec.video.reader import Video
from harrec.video.writer import write_video

COLUMNS, PANEL, PANELS_A_ROW, FPS = 6, 256, 4, 8


def explain(recognizer: Recognizer, video: Video, output: Path) -> None:
    """The votes are for the whole clip. Of a clip too long for one pass, the pictures show the middle."""
    found = recognizer.predict(video)
    views = middle_chunks(recognizer, video)
    moments = max((view.frames for view in views.values()), key=len)
    rows: dict[str, np.ndarray] = {}
    for stream in sorted(recognizer.streams, key=lambda stream: stream.name != "flow"):
        view, votes = views[stream.name], found.streams[stream.name]
        nearest = np.abs(view.frames - moments[:, None]).argmin(1)
        if not rows:
            seen = {"frame": view.pictures}
            if stream.name == "flow":
                seen = drawing.motion_rows(view.pictures, view.prepared, [stream.settings.enhancement])
            rows |= {name: pictures[nearest] for name, pictures in seen.items()}
        vote = max(votes, key=votes.__getitem__)
        heat = grad_cam(stream, view.prepared, recognizer.classes.index(vote))
        title = f"{stream.name} votes\n{drawing.short(vote, 20)}\n{votes[vote]:.0%}"
        rows[title] = np.stack([drawing.overlay_heat(view.pictures[i], heat[i]) for i in nearest])
    title = drawing.short(found.in_words(), 100)
    if output.suffix.lower() == ".png":
        drawing.picture_grid(drawing.spread_columns(rows, COLUMNS), title, output)
    else:
        write_video(output, ((i / FPS, _tile(rows, i, title)) for i in range(len(moments))), FPS)


@dataclasses.dataclass(frozen=True)
class View:
    frames: np.ndarray  # Each step's index in the video.
    pictures: np.ndarray  # Its frame, and what `prepare` made of it, both cut to what the network sees.
    prepared: np.ndarray


def middle_chunks(recognizer: Recognizer, video: Video) -> dict[str, View]:
    """All streams' frames come from one pass over the video."""
    plans = (windows.plan([stream], video, [(0, len(video.times))]) for stream in recognizer.streams)
    chunks, size, views = [plan[len(plan) // 2] for plan in plans], recognizer.settings.frame_size, {}
    for chunk, frames in zip(chunks, windows.frames_for(video, chunks), strict=True):
        pair = frames[:, 0], chunk.stream.graph.prepare(frames, video.times[chunk.steps])
        views[chunk.stream.name] = View(chunk.steps[:, 0], *(np.asarray(framing.centre(x, size, size)) for x in pair))
    return views


def grad_cam(stream: Stream, prepared: np.ndarray, label: int) -> np.ndarray:
    """`[steps, h, w]` in 0..1: where the features speak for `label` rather than the others (Selvaraju et al., 2017)."""
    inputs = stream.graph.normalize(prepared)
    maps = {name: tf.cast(each, tf.float32) for name, each in stream.activations(inputs).items()}
    with tf.GradientTape() as tape:
        tape.watch(maps)
        evidence = stream.evidence(stream.pool(maps))
        lead = evidence[label] - tf.reduce_mean(evidence)
    size = max(each.shape[1] for each in maps.values())
    heat = 0
    for name, gradient in tape.gradient(lead, maps).items():
        cam = tf.reduce_sum(maps[name] * tf.reduce_mean(gradient, (1, 2), keepdims=True), -1, keepdims=True)
        cam = tf.image.resize(cam * np.prod(cam.shape[:3]), [size, size])[..., 0].numpy()
        heat += cam[np.arange(len(prepared)) * len(cam) // len(inputs)]
    return np.maximum(heat, 0) / max(np.max(heat), 1e-12)


def _tile(rows: dict[str, np.ndarray], moment: int, title: str) -> np.ndarray:
    panels = [drawing.caption(cv2.resize(pictures[moment], (PANEL, PANEL)), name) for name, pictures in rows.items()]
    panels.append(drawing.caption(np.zeros_like(panels[0]), title))
    panels += [np.zeros_like(panels[0])] * (-len(panels) % PANELS_A_ROW)
    return np.vstack([np.hstack(panels[i : i + PANELS_A_ROW]) for i in range(0, len(panels), PANELS_A_ROW)])
