"""Fit the flow solver's constants, starting from those that it has. It prints a table for `perception/tvl1.py`.

    python -m benchmarks.fit_flow [QUICK_LEVELS]

The numbers of warps and iterations decide the time, and stay as they are. The loss adds three errors, each as a share
of its value at the start: the warping error, the distance from OpenCV's TV-L1, and the error on known motion.
"""

import itertools
import sys

import cv2
import numpy as np
import tensorflow as tf
from scipy import optimize

from benchmarks.assets import asset
from benchmarks.flow_pairs import FITTED_ON, SIZE, distance, pairs_of, warping_error, with_known_motion
from harrec.perception import tvl1

TRIALS = 350
KNOWN_PIXELS = (1, 4, 8)
MOST_TAU, MOST_BLUR = 0.35, 0.25  # Past these the updates overshoot.


def main(start: tuple[tvl1.Level, ...]) -> None:
    pairs = [pair for name in FITTED_ON for pair in pairs_of(asset(name))]
    references = [cv2.optflow.DualTVL1OpticalFlow.create().calc(*pair, None) for pair in pairs]
    moved, truths = zip(*map(with_known_motion, pairs, itertools.cycle(KNOWN_PIXELS)), strict=True)
    frames = np.pad(np.float32([*pairs, *moved]), [(0, 0), (0, 0), (0, 0), (0, -SIZE[0] % 8)], "edge")

    def levels_of(constants: np.ndarray) -> list[tvl1.Level]:
        return [tvl1.Level(*level[:2], *tf.unstack(constants[depth])) for depth, level in enumerate(start)]

    @tf.function(jit_compile=True, autograph=False)
    def solve(pair: tf.Tensor, constants: tf.Tensor) -> tf.Tensor:
        return tvl1.solve(pair[:1], pair[1:], tf.constant(SIZE[::-1], tf.float32), levels_of(constants))[0]

    def constants_at(logs: np.ndarray) -> np.ndarray:
        constants = np.array([level[2:] for level in start]) * np.exp(logs.reshape(len(start), -1))
        return np.minimum(constants, [MOST_TAU, np.inf, np.inf, MOST_BLUR]).astype(np.float32)

    def errors(logs: np.ndarray) -> np.ndarray:
        real, known = np.split(np.array([solve(pair, constants_at(logs)) for pair in frames])[:, :, : SIZE[0]], 2)
        warping = np.mean(list(map(warping_error, pairs, real)))
        return np.array([warping, distance(real, np.array(references)), distance(known, np.array(truths))])

    origin = np.zeros(4 * len(start))
    before = errors(origin)
    options = {"maxiter": TRIALS, "rhobeg": 0.3}
    best = optimize.minimize(lambda logs: np.sum(errors(logs) / before), origin, method="COBYLA", options=options).x
    print(f"The errors went from {before.round(3)} to {errors(best).round(3)}")
    for level, constants in zip(start, constants_at(best), strict=True):
        print(f"    Level({level.warps}, {level.iterations}, {', '.join(f'{each:.3g}' for each in constants)}),")


if __name__ == "__main__":
    main(getattr(tvl1, sys.argv[1] if sys.argv[1:] else "LEVELS"))
