"""Synthetic clips of jointed figures, rendered on the spot."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from harrec.core.progress import track
from harrec.data.clips import Clip
from harrec.data.listing import Listing
from harrec.video.writer import write_video

CAVEAT = "These clips are synthetic: the score shows that the pipeline works, not how it does on real video."
FOLDER = "demo-1"  # Number it anew when the drawing changes.
ACTORS, TAKES, FRAMES, FPS, SIZE = 15, 2, 24, 12, 96

# A pose is the angle of the upper arm, forearm, thigh and shin on each side: 0 hangs down, and pi/2 points outwards.
Pose = tuple[tuple[float, float, float, float], tuple[float, float, float, float]]
REST = (0.25, 0.15, 0.12, 0.05)


def _crouch(progress: float) -> Pose:
    depth = float(np.clip(2 * progress - 0.5, 0, 1))
    limbs = (0.25 + 0.5 * depth, 0.15, 0.12 + 1.35 * depth, 0.05 - 0.6 * depth)
    return limbs, limbs


# Each maps progress through the clip and a swing, both 0..1, to a pose. The last two differ only in their direction.
ACTIONS: dict[str, Callable[[float, float], Pose]] = {
    "wave": lambda progress, swing: ((2.0, 2.0 + 1.5 * swing, *REST[2:]), REST),
    "kick": lambda progress, swing: ((*REST[:2], 0.1 + 1.4 * swing, 0.1 + 1.5 * swing), REST),
    "jumping_jack": lambda progress, swing: ((0.3 + 2.4 * swing, 0.3 + 2.6 * swing, 0.5 * swing, 0.5 * swing),) * 2,
    "crouch_down": lambda progress, swing: _crouch(progress),
    "stand_up": lambda progress, swing: _crouch(1 - progress),
}


def read_demo(cache: Path) -> Listing:
    clips = []
    for actor, (number, action), take in itertools.product(range(ACTORS), enumerate(ACTIONS), range(TAKES)):
        name = f"{action}/actor{actor:02}_{take}.mp4"
        clip = Clip(path=cache / FOLDER / name, name=name, label=action, group=f"actor{actor:02}")
        clips.append((clip, actor, (actor, number, take)))
    if absent := [entry for entry in clips if not entry[0].path.exists()]:
        for clip, actor, seed in track(absent, "Rendering synthetic clips"):
            write_video(clip.path, zip(np.arange(FRAMES) / FPS, render(clip.label, actor, seed), strict=True), FPS)
    return Listing([clip for clip, _, _ in clips])


def render(action: str, actor: int, seed: tuple[int, ...]) -> Iterator[np.ndarray]:
    """Yields uint8 RGB frames. Build and clothes follow `actor`; scene, pace and camera shake follow `seed`."""
    body, scene = np.random.default_rng(actor), np.random.default_rng(seed)
    limb, thickness = SIZE * body.uniform(0.15, 0.19), int(body.integers(4, 7))
    colours = [
        tuple(body.permutation(np.array([255, body.integers(256), body.integers(60)])).tolist()) for _ in range(3)
    ]
    background = _clutter(scene)
    feet = np.array([SIZE * scene.uniform(0.42, 0.58), SIZE * scene.uniform(0.9, 0.96)])
    cycles, phase, side = scene.uniform(1.5, 2.5), scene.uniform(0, 2 * np.pi), int(scene.choice([-1, 1]))
    sway = scene.uniform(0, 2 * np.pi, 2)
    for progress in np.linspace(0, 1, FRAMES):
        picture = background.copy()
        swing = 0.5 + 0.5 * np.sin(phase + 2 * np.pi * cycles * progress)
        _draw(picture, ACTIONS[action](progress, swing), feet, limb, side, thickness, colours)
        shake = np.column_stack([np.eye(2), np.sin(sway + 2 * np.pi * progress) + scene.normal(0, 0.15, 2)])
        yield cv2.warpAffine(picture, shake, (SIZE, SIZE), borderMode=cv2.BORDER_REFLECT)


def _clutter(random: np.random.Generator) -> np.ndarray:
    picture = cv2.resize(random.integers(60, 150, (8, 8, 3), np.uint8), (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    for _ in range(14):
        corner = random.integers(0, SIZE, 2)
        colour = random.integers(50, 170, 3).tolist()
        cv2.rectangle(picture, corner.tolist(), (corner + random.integers(-20, 20, 2)).tolist(), colour, -1)
    return picture


def _draw(
    picture: np.ndarray, pose: Pose, feet: np.ndarray, limb: float, side: int, thickness: int, colours: list[tuple]
) -> None:
    def line(a: np.ndarray, b: np.ndarray, colour: tuple, width: int) -> None:
        cv2.line(picture, (a * 16).astype(int).tolist(), (b * 16).astype(int).tolist(), colour, width, cv2.LINE_AA, 4)

    shirt, trousers, skin = colours
    hip = feet - [0, limb * max(np.cos(thigh) + np.cos(shin) for _, _, thigh, shin in pose)]
    neck = hip - [0, 1.4 * limb]
    for angles, outwards in zip(pose, (side, -side), strict=True):
        for joint, pair, length, colour in ((neck, angles[:2], 0.8 * limb, shirt), (hip, angles[2:], limb, trousers)):
            for angle in pair:
                start, joint = joint, joint + length * np.array([outwards * np.sin(angle), np.cos(angle)])
                line(start, joint, colour, thickness)
    line(hip, neck, shirt, thickness + 3)
    line(neck - [0, 0.45 * limb], neck - [0, 0.55 * limb], skin, thickness + 6)
