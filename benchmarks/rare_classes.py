"""Recordings in which some classes are rare, made from a data set's trimmed clips.

Each group gets one recording of all its clips, and a second of further takes of the common classes. A further take
shows a clip again at another speed, zoom, place and brightness, as when a person does the same thing again.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.assets import all_frames
from benchmarks.joining import join_by_group
from harrec.data.clips import Clip
from harrec.video.writer import write_video

FURTHER_TAKES = 3
WHOLE, COMMON = "all", "common"  # A group's two recordings.


def record(clips: Sequence[Clip], folder: Path, fps: int, size: tuple[int, int], seed: int) -> Path:
    """Half of the classes, drawn by lot, are common. Returns the manifest of "GROUP all.mp4" and the like."""
    if (folder / "spans.csv").exists():
        return folder / "spans.csv"
    random, classes = np.random.default_rng(seed), sorted({clip.label for clip in clips})
    common = set(random.permutation(classes)[: len(classes) // 2])
    takes = [dataclasses.replace(clip, group=f"{clip.group} {WHOLE}") for clip in clips]
    for number, clip in enumerate(clip for clip in clips if clip.label in common):
        frames = all_frames(clip.path)
        for take in range(1, FURTHER_TAKES + 1):
            path = folder.with_name(f"{folder.name} clips") / f"{number} {take}.mp4"
            write_video(path, ((i / fps, frame) for i, frame in enumerate(_varied(frames, random))), fps)
            takes.append(dataclasses.replace(clip, path=path, group=f"{clip.group} {COMMON}"))
    return join_by_group(takes, folder, fps, size, seed)


def _varied(frames: np.ndarray, random: np.random.Generator) -> np.ndarray:
    speed, zoom, gain = random.uniform([0.85, 0.8, 0.8], [1.2, 1, 1.2])
    height, width = (round(zoom * side) for side in frames.shape[1:3])
    top, left = random.integers([frames.shape[1] - height + 1, frames.shape[2] - width + 1])
    shown = frames[np.arange(0, len(frames) - 0.5, speed).astype(int), top : top + height, left : left + width]
    return np.clip(shown * np.float32(gain), 0, 255).astype(np.uint8)
