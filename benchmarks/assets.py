"""Real weights and videos, from HARREC_TEST_ASSETS."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import harrec
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.data.clips import Clip
from harrec.video.reader import FileVideo


def asset(name: str) -> Path:
    return Path(os.environ["HARREC_TEST_ASSETS"]).resolve() / name


def real_weights() -> dict[str, str]:
    return {
        "rgb_weights": str(asset("weights/i3d/rgb_scratch")),
        "flow_weights": "from_rgb",
        "segmenter": str(asset("weights/deeplabv3_257_mv_gpu.tflite")),
    }


def all_frames(path: Path) -> np.ndarray:
    video = FileVideo(path)
    return np.stack(list(video.frames(range(len(video.times)))))


def ut_clips(part: str) -> list[Clip]:
    return layouts.read_ut_interaction(asset(f"datasets/ut-interaction/segmented_{part}"), Settings()).clips


def trained_on(clips: Sequence[Clip], folder: Path, **flags: Any) -> Any:
    """The default run on these clips."""
    write_csv(folder / "clips.csv", ("path", "label", "group"), ((c.path, c.label, c.group) for c in clips))
    return harrec.train(dataset=folder / "clips.csv", run_dir=folder / "run", export=False, **real_weights() | flags)
