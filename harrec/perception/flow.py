"""Optical flow between pairs of frames, by our solver or one of OpenCV's, and its forms as bytes and as a picture."""

import functools
import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import tensorflow as tf

from harrec.core.errors import HarrecError
from harrec.core.runtime import Machine
from harrec.core.settings import OWN_SOLVERS

Solver = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # Two grey float32 `[N, H, W]` to flow `[N, H, W, 2]` in pixels.

LUMA = (0.299, 0.587, 0.114)
BOUND, ZERO, LEVELS = 20, 128, 127
GAIN = 3.0  # Most flow is far below its bound, so it is multiplied by this for networks that never saw flow.
STILL, COLOUR, HUES = 0.5, 0.6, (0, math.tau / 3, -math.tau / 3)  # How `paint` draws.
# Each side is padded to one of these, so XLA compiles for few shapes whatever the clips' sizes are.
SIDES = (32, 64, 112, 128, 160, 224, 256, 344, 352, 512, 768, 1088, 1536, 2176, 4096, 8192)
PAIRS_A_CALL = {"cpu": 1, "gpu": 16, "onnx": 16}  # On a CPU one pair's fields stay in the cache.


def require_solver(name: str) -> None:
    if name == "opencv" and not hasattr(cv2, "optflow"):
        raise HarrecError(
            "--flow=opencv needs cv2.optflow. Install opencv-contrib-python-headless as the only OpenCV package, "
            "or use --flow=tvl1."
        )


def make_solver(name: str, machine: Machine) -> Solver:
    if name in OWN_SOLVERS:
        return functools.partial(solve_tvl1, machine=machine, quick=name == "tvl1_quick")
    require_solver(name)
    create: dict[str, Callable[[], Any]] = {
        "opencv": lambda: cv2.optflow.DualTVL1OpticalFlow.create(),
        "dis": lambda: cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
    }
    return functools.partial(_solve_opencv, create[name])


def solve_tvl1(first: tf.Tensor, second: tf.Tensor, machine: Machine, quick: bool) -> tf.Tensor:
    count, height, width = tf.unstack(tf.shape(first), 3)
    batch = PAIRS_A_CALL[machine.device]
    padded = tf.gather(SIDES, tf.searchsorted(SIDES, tf.stack([height, width])))
    size = tf.cast(tf.stack([height, width]), tf.float32)

    def solve(start: tf.Tensor) -> tf.Tensor:
        pair = (_repeat_edges(x[start : start + batch], [batch, padded[0], padded[1]]) for x in (first, second))
        return _compiled(batch, machine.xla, quick)(*pair, size)[:, :height, :width]

    flows = tf.map_fn(solve, tf.range(0, count, batch), fn_output_signature=tf.float32, parallel_iterations=8)
    return tf.reshape(flows, [-1, height, width, 2])[:count]


@functools.cache
def traced_solver(name: str, machine: Machine) -> Solver:
    return tf.function(make_solver(name, machine), [tf.TensorSpec([None, None, None])] * 2, autograph=False)


def to_grey(frames: tf.Tensor, shrink: int = 1) -> tf.Tensor:
    """uint8 RGB `[N, H, W, 3]` to float32 luma `[N, H / shrink, W / shrink]` in 0..255."""
    count, height, width = tf.shape(frames)[0], tf.shape(frames)[1] // shrink, tf.shape(frames)[2] // shrink
    levels = tf.cast(frames, tf.float32)
    if shrink > 1:  # Whole rows are added first, which is quick and leaves less to do.
        rows = tf.reshape(levels[:, : height * shrink, : width * shrink], [count * height, shrink, -1])
        levels = tf.reduce_sum(rows, 1)
    weights = np.tile(LUMA, shrink).astype(np.float32)[:, None] / shrink**2
    return tf.reshape(tf.matmul(tf.reshape(levels, [-1, 3 * shrink]), weights), [count, height, width])


def quantize(flow: tf.Tensor) -> tf.Tensor:
    """Pixels to uint8: -20 is 1 and 20 is 255. No motion, give or take 0.08 pixels, is 128, as equation 1 assumes."""
    return tf.cast(tf.round(tf.clip_by_value(flow, -BOUND, BOUND) * (LEVELS / BOUND)) + ZERO, tf.uint8)


def dequantize(flow: tf.Tensor) -> tf.Tensor:
    """uint8 to float32 in units of the bound, about -1..1."""
    return (tf.cast(flow, tf.float32) - ZERO) / LEVELS


def paint(flow: tf.Tensor) -> tf.Tensor:
    """Flow `[..., 2]` as a picture `[..., 3]` in -1..1: on light grey, speed darkens and direction colours."""
    x, y = tf.unstack(flow, 2, axis=-1)
    grey = STILL - tf.sqrt(x * x + y * y)
    colours = [grey + COLOUR * (math.cos(hue) * x + math.sin(hue) * y) for hue in HUES]
    return tf.clip_by_value(tf.stack(colours, -1), -1, 1)


@functools.cache
def _compiled(batch: int, xla: bool, quick: bool) -> Callable[..., tf.Tensor]:
    from harrec.perception import tvl1  # It imports Keras, which a stored graph does not need.

    image = tf.TensorSpec([batch, None, None])
    solve = functools.partial(tvl1.solve, levels=tvl1.QUICK_LEVELS if quick else tvl1.LEVELS)
    return tf.function(solve, [image, image, tf.TensorSpec([2])], jit_compile=xla, autograph=False)


def _repeat_edges(images: tf.Tensor, shape: list[Any]) -> tf.Tensor:
    for axis, side in enumerate(shape):
        last = images[(slice(None),) * axis + (slice(-1, None),)]
        times = [side - tf.shape(images)[axis] if each == axis else 1 for each in range(3)]
        images = tf.concat([images, tf.tile(last, times)], axis)
    return tf.ensure_shape(images, [shape[0], None, None])


def _solve_opencv(create: Callable[[], Any], first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    def solve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        solver = create()  # One a call: it keeps state, and is not thread-safe.
        pairs = zip(*(np.rint(x).astype(np.uint8) for x in (first, second)), strict=True)
        return np.stack([solver.calc(a, b, None) for a, b in pairs])

    return tf.ensure_shape(tf.numpy_function(solve, [first, second], tf.float32), [None, None, None, 2])
