"""Pairs of grey frames at 340 x 256, and how well a flow explains them."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.assets import asset
from harrec.video.reader import FileVideo

SIZE = (340, 256)
GRID = np.stack(np.meshgrid(*map(np.arange, SIZE)), -1).astype(np.float32)
# The solver's constants were adjusted on these.
FITTED_ON = (
    "datasets/ucf101/UCF-101/CricketShot/v_CricketShot_g04_c01.avi",
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g24_c01.avi",
    "datasets/hmdb51/hmdb51_org/wave/TrumanShow_wave_f_nm_np1_fr_med_26.avi",
    "datasets/ut-interaction/segmented_set1/13_3_2.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
    "videos/mmaction2_test.mp4",
)
OTHER_SETS = ("skateboard", "cctv-fights", "ucf101-ten", "falls", "mot")
VIDEOS_A_SET = 3


def other_videos() -> list[Path]:
    """The constants have seen none of these."""
    sets = (sorted(asset(f"datasets/{name}").rglob("*.mp4")) for name in OTHER_SETS)
    return [videos[number * len(videos) // VIDEOS_A_SET] for videos in sets for number in range(VIDEOS_A_SET)]


def pairs_of(path: Path, places: tuple[float, ...] = (0.5,)) -> list[np.ndarray]:
    """uint8 `[2, H, W]`: the frame at each share of the video, and the next."""
    video = FileVideo(path)
    starts = (int(place * len(video.times)) for place in places)
    return [np.stack([_grey(frame) for frame in video.frames([start, start + 1])]) for start in starts]


def with_known_motion(pair: np.ndarray, pixels: float) -> tuple[np.ndarray, np.ndarray]:
    """A pair that is made by moving one frame smoothly by about so many pixels, and its true flow."""
    truth = (pixels * (np.sin(GRID[..., ::-1] / 60) * 0.5 + [0.8, -0.4])).astype(np.float32)
    return np.stack([np.rint(_warp(pair[0], truth)).astype(np.uint8), pair[0]]), truth


def warping_error(pair: np.ndarray, flow: np.ndarray) -> float:
    """In grey levels: how far the second frame, moved back by the flow, is from the first."""
    return float(np.abs(_warp(pair[1], flow) - pair[0]).mean())


def distance(flow: np.ndarray, other: np.ndarray) -> float:
    return float(np.linalg.norm(flow - other, axis=-1).mean())


def _grey(frame: np.ndarray) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), SIZE, interpolation=cv2.INTER_AREA)


def _warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return cv2.remap(image.astype(np.float32), GRID + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
