"""Jointed figures before a cluttered background, for the demos."""

from collections.abc import Callable

import cv2
import numpy as np

SIZE = 96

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


class Stage:
    """Build and clothes follow `actor`. The background, the figure's place and the camera's shake follow `random`."""

    def __init__(self, actor: int, random: np.random.Generator) -> None:
        body = np.random.default_rng(actor)
        self._limb, self._thickness = SIZE * body.uniform(0.15, 0.19), int(body.integers(4, 7))
        self._colours = [
            tuple(body.permutation(np.array([255, body.integers(256), body.integers(60)])).tolist()) for _ in range(3)
        ]
        self._random, self._background = random, _clutter(random)
        self._feet = np.array([SIZE * random.uniform(0.42, 0.58), SIZE * random.uniform(0.9, 0.96)])

    def show(self, pose: Pose, side: int, sway: np.ndarray) -> np.ndarray:
        """uint8 RGB. `side` is 1 or -1 for the way that the figure faces, and `sway` the camera's two phases."""
        picture = self._background.copy()
        _draw(picture, pose, self._feet, self._limb, side, self._thickness, self._colours)
        shake = np.column_stack([np.eye(2), np.sin(sway) + self._random.normal(0, 0.15, 2)])
        return cv2.warpAffine(picture, shake, (SIZE, SIZE), borderMode=cv2.BORDER_REFLECT)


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
