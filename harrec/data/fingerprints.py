"""A clip's fingerprint: tiny grey pictures at a steady rate, which re-encoding and rescaling hardly change.

Takes before one still camera share their background, so two fingerprints are compared mainly by what moves in them.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

# Saved runs hold fingerprints, so a change to these needs a new run format.
ROWS, COLUMNS = 16, 4  # A picture's cells. People cross a scene alike, and differ more from head to foot.
CELLS = ROWS * COLUMNS
RATE = 12  # Pictures a second.
TICKS = 4  # Frames are interpolated to this many ticks a picture, so that the video's own rate does not matter.
BLEND = np.bartlett(2 * TICKS + 1)[1:-1] / TICKS  # The weights of the ticks round a picture's time.
LONGEST_GAP = 5.0  # A longer wait for a frame counts as these seconds, so that a time-lapse stays small.

FEWEST_PICTURES = 5  # A shorter overlap proves nothing.
ENOUGH_SECONDS = 1.0  # Clips are copies if they share this much footage, or half of the shorter one.
CONVINCING_SECONDS = 1.5  # Takes may agree for less by chance, so a shorter overlap must agree more closely.
# Changing the frame rate repeats or drops frames, so each picture may be this share of a picture early or late.
JITTER = 0.3
# How far two copies' motion may differ, as a share of it. Two runs of one person along one path differ by 0.18 or more.
MOTION_TOLERANCE = 0.14
NOISE = 0.4  # Compression makes copies differ by this many grey levels besides.
FAINT_TOLERANCE = 0.4  # However faint the motion, they may not differ by more than this share of it.
LEAST_MOTION = 0.3  # In grey levels. Less may be the encoder's own doing, and so alike in every take.
MOTIONLESS_SHARE = 0.05  # Compression changes the cells of a still picture by up to this share of its contrast.
COLUMN_WEIGHT = 0.25  # What changes in a whole column counts less: it tells where someone is, and not how they move.
SCENE_TOLERANCE = 0.08  # How far their mean pictures may differ, as a share of the contrast.
CLOCK_CELLS = 2  # A burnt-in clock changes this many cells alike in every take.
LEAST_CORRELATION = 0.35  # The motion in the other cells must correlate by this much.


def cells_of(frame: np.ndarray) -> np.ndarray:
    """Upright uint8 RGB `[H, W, 3]` of any size to float32 grey levels `[CELLS]`."""
    grey = cv2.cvtColor(frame.astype(np.float32), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).ravel()


def fingerprint(frames: Iterable[tuple[float, np.ndarray]]) -> np.ndarray:
    """From each frame's seconds and `cells_of` to float16 grey levels `[pictures, CELLS]`, 1.5 KB a second.

    The seconds are on any clock that never goes back. A very short clip has no pictures.
    """
    pictures: list[np.ndarray] = []
    ticks: list[np.ndarray] = []  # Those that the next picture blends.
    for (last_time, last_cells), (time, cells) in itertools.pairwise(frames):
        if not ticks:
            ticks, next_tick = [last_cells], last_time
        next_tick = max(next_tick, time - LONGEST_GAP)
        while next_tick < time:
            share = np.float32((next_tick - last_time) / (time - last_time))
            ticks.append(last_cells + share * (cells - last_cells))
            next_tick += 1 / (RATE * TICKS)
            if len(ticks) == len(BLEND):
                pictures.append((BLEND @ ticks).astype(np.float16))
                del ticks[:TICKS]
    return np.array(pictures, np.float16).reshape(-1, CELLS)


def pack(fingerprints: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Any number of fingerprints as two arrays, to be saved."""
    pictures = np.concatenate([np.empty((0, CELLS), np.float16), *fingerprints])
    return {"pictures": pictures, "edges": np.cumsum([0, *map(len, fingerprints)])}


def unpack(arrays: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The fingerprints that `pack` was given."""
    return [arrays["pictures"][start:stop] for start, stop in itertools.pairwise(arrays["edges"])]


def is_enough(shared: float, shorter: float) -> bool:
    """Whether clips that share `shared` seconds of footage count as copies, if the shorter lasts `shorter` seconds."""
    return shared >= min(ENOUGH_SECONDS, shorter / 2)


def same_footage(first: np.ndarray, second: np.ndarray, offset: int) -> bool:
    """Whether two fingerprints agree wherever they overlap, with `second` starting near picture `offset` of `first`."""
    a, b = _overlap(first, second, offset)
    if len(a) < FEWEST_PICTURES or not same_scene(a.mean(0), b.mean(0)):
        return False
    a, b = _motion(a), _motion(b)
    slope = np.gradient(a + b, axis=0) / 2
    shift = np.vdot(b - a, slope) / (np.vdot(slope, slope) + 1e-6)
    a, b = _overlap(first, second, offset + float(np.clip(shift, -2, 2)))
    if len(a) < FEWEST_PICTURES or not is_enough(len(a) / RATE, min(len(first), len(second)) / RATE):
        return False
    certainty = min(1.0, len(a) / (CONVINCING_SECONDS * RATE))
    if not same_scene(a.mean(0), b.mean(0), certainty * SCENE_TOLERANCE):
        return False
    motion, error = _motion_and_error(_stress_rows(_motion(a)), _stress_rows(_motion(b)))
    allowed = min(math.hypot(MOTION_TOLERANCE * motion, NOISE), certainty * FAINT_TOLERANCE * motion)
    return motion > LEAST_MOTION and error < allowed and _agree_beyond_a_clock(a, b)


def same_scene(first: np.ndarray, second: np.ndarray, tolerance: float = SCENE_TOLERANCE) -> bool:
    """Whether two pictures agree, apart from their brightness."""
    return bool(np.std(first - second) <= NOISE + tolerance * np.std(first))


def is_motionless(fingerprint: np.ndarray) -> bool:
    """Whether no cell changes by more than compression would change it."""
    pictures = fingerprint.astype(np.float32)
    return bool(np.ptp(pictures, 0).max() < MOTIONLESS_SHARE * pictures.std())


def _overlap(first: np.ndarray, second: np.ndarray, offset: float) -> tuple[np.ndarray, np.ndarray]:
    """The pictures that both have, in float32. Those of `first` are interpolated to the times of `second`."""
    times = np.arange(max(0, math.ceil(-offset)), min(len(second), math.floor(len(first) - offset)))
    whole, share = math.floor(offset), offset % 1
    before, after = (first.take(times + whole + step, 0, mode="clip").astype(np.float32) for step in (0, 1))
    return before + share * (after - before), second[times].astype(np.float32)


def _motion(pictures: np.ndarray) -> np.ndarray:
    """Takes away the background, and changes of exposure, which may be alike in every take."""
    pictures = pictures - pictures.mean(1, keepdims=True)
    scene = pictures.mean(0)
    change = pictures - scene
    return change - np.outer(change @ scene, scene) / (scene @ scene + 1)


def _stress_rows(motion: np.ndarray) -> np.ndarray:
    grid = motion.reshape(-1, ROWS, COLUMNS)
    return (grid - (1 - COLUMN_WEIGHT) * grid.mean(1, keepdims=True)).reshape(motion.shape)


def _agree_beyond_a_clock(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the pictures' motion is still fairly alike without the busiest cells."""
    others = np.argsort(_motion(a + b).std(0))[:-CLOCK_CELLS]
    a, b = _motion(a[:, others]), _motion(b[:, others])
    return bool(np.vdot(a, b) > LEAST_CORRELATION * np.linalg.norm(a) * np.linalg.norm(b))


def _motion_and_error(a: np.ndarray, b: np.ndarray) -> tuple[float, float]:
    """How much moves in both, and how much they differ, in grey levels."""
    mean, difference = (a + b) / 2, a - b
    activity = np.mean(mean**2, 0) + 1e-6
    weights = activity / activity.sum()  # The cells count by how much moves in them, so a small actor is not lost.
    slope = np.gradient(mean, axis=0)
    jitter = (difference * slope) @ weights / (slope**2 @ weights + 1e-6)
    difference -= np.clip(jitter, -JITTER, JITTER)[:, None] * slope
    return math.sqrt(activity @ weights), math.sqrt(np.mean(difference**2, 0) @ weights)
