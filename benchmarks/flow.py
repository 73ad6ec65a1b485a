"""Time against error for our TV-L1, OpenCV's TV-L1 and OpenCV's DIS, each on one thread.

python -m benchmarks.flow PLOT.png
"""

import functools
import itertools
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

import harrec
from benchmarks.flow_pairs import SIZE, distance, other_videos, pairs_of, warping_error, with_known_motion
from harrec.core import runtime
from harrec.reporting import drawing

Solve = Callable[[np.ndarray], np.ndarray]  # From a pair to its flow.
KNOWN_PIXELS = (1, 4, 8)
# OpenCV's scales, warps and iterations. Each is run with a pyramid that halves, and without the median filter.
QUICK_SETTINGS = ((4, 1, 3), (4, 1, 5), (4, 1, 10), (4, 2, 5), (4, 3, 3), (4, 3, 5), (4, 3, 10), (5, 2, 3), (5, 3, 3))


class Result(NamedTuple):
    milliseconds: float
    warping: float
    known: float  # The error in pixels on known motion.
    flows: list[np.ndarray]


def ours(pair: np.ndarray, quick: bool = False) -> np.ndarray:
    return harrec.tvl1(pair, quick)[0]


def ours_at_half_size(pair: np.ndarray) -> np.ndarray:
    """As the default flow stream runs it. DIS medium also stops at half size."""
    halves = [cv2.resize(np.float32(frame), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for frame in pair]
    return cv2.resize(2 * ours(np.stack(halves)), SIZE)


def by_opencv(solver: Any) -> Solve:
    return lambda pair: solver.calc(*pair, None)


def quick_tvl1(scales: int, warps: int, iterations: int) -> Solve:
    counts = {"nscales": scales, "warps": warps, "innnerIterations": iterations, "outerIterations": 1}
    return by_opencv(cv2.optflow.DualTVL1OpticalFlow.create(**counts, scaleStep=0.5, medianFiltering=1))


def dis(preset: int, finest_scale: int | None = None) -> Solve:
    solver = cv2.DISOpticalFlow.create(preset)
    if finest_scale is not None:
        solver.setFinestScale(finest_scale)
    return by_opencv(solver)


def measure(solve: Solve, pairs: Sequence[np.ndarray]) -> Result:
    solve(pairs[0])
    began = time.process_time()
    flows = [solve(pair) for pair in pairs]
    milliseconds = 1000 * (time.process_time() - began) / len(pairs)
    known = map(with_known_motion, pairs, itertools.cycle(KNOWN_PIXELS))
    error = np.mean([distance(solve(pair), truth) for pair, truth in known])
    return Result(milliseconds, np.mean(list(map(warping_error, pairs, flows))), error, flows)


def plot(families: dict[str, dict[str, Result]], path: Path) -> None:
    with drawing.figure(6.4, 3.6, path) as page:
        axis = page.subplots()
        for (family, results), marker in zip(families.items(), "os^", strict=True):
            axis.plot(*zip(*(each[:2] for each in results.values()), strict=True), marker, label=family)
        axis.set(xscale="log", xlabel="CPU-milliseconds a pair", ylabel="warping error, grey levels")
        axis.xaxis.set_major_formatter("{x:g}")
        axis.legend(frameon=False)


def main(plot_path: Path) -> None:
    runtime.start()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    cv2.setNumThreads(1)
    solvers = {
        "harrec": {
            "tvl1": ours,
            "tvl1_quick": functools.partial(ours, quick=True),
            "tvl1 at half size": ours_at_half_size,
        },
        "OpenCV's TV-L1": {"defaults": by_opencv(cv2.optflow.DualTVL1OpticalFlow.create())}
        | {str(settings): quick_tvl1(*settings) for settings in QUICK_SETTINGS},
        "OpenCV's DIS": {name: dis(preset) for preset, name in enumerate(("ultrafast", "fast", "medium"))}
        | {"medium, at full size": dis(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM, finest_scale=0)},
    }
    pairs = [pair for path in other_videos() for pair in pairs_of(path)]
    families = {family: {name: measure(each, pairs) for name, each in own.items()} for family, own in solvers.items()}
    reference = families["OpenCV's TV-L1"]["defaults"].flows
    print(f"== {len(pairs)} pairs, whose mean flow is {distance(np.array(reference), 0):.2f} px")
    for family, results in families.items():
        for name, found in results.items():
            apart = distance(np.array(found.flows), np.array(reference))
            print(
                f"== {family}, {name}: {found.milliseconds:.1f} ms; warping {found.warping:.2f}; known motion "
                f"{found.known:.2f} px; {apart:.2f} px from OpenCV's TV-L1"
            )
    plot(families, plot_path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
