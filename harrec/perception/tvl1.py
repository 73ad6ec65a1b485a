"""TV-L1 optical flow (Zach, Pock and Bischof, 2007) in `keras.ops`, written to be compiled by XLA.

The updates are those of OpenCV's DualTVL1. For speed it departs from OpenCV in this: the pyramid halves, iteration
counts are fixed, the dual field is carried up the pyramid, variation is summed along each axis apart, warping is
bilinear and then sharpened, and a slight blur takes the median's place.

Neighbours are reached by slicing and padding, which XLA fuses, and never by concatenation, which it does not.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from keras import ops

Tensor = Any
State = tuple[Tensor, ...]  # Flow u and v, then the x and y parts of each one's dual field. All are `[B, H, W]`.


class Level(NamedTuple):
    warps: int
    iterations: int  # For each warp.
    tau: float
    theta: float
    lam: float
    blur: float  # The weight of each neighbour in the smoothing that ends a warp.


# Finest first. The values were fitted to OpenCV's flow on real video and to known motion: see benchmarks/fit_flow.py.
LEVELS = (
    Level(1, 20, 0.30, 0.163, 0.15, 0.125),
    Level(2, 40, 0.26, 0.17, 0.23, 0.2),
    Level(5, 16, 0.30, 0.19, 0.23, 0.22),
    Level(3, 14, 0.30, 0.8, 0.016, 0.24),  # So stiff that it finds the camera's motion, and smears no subject's.
)
QUICK_LEVELS = (
    Level(1, 6, 0.35, 0.158, 0.233, 0.164),
    Level(1, 20, 0.297, 0.227, 0.227, 0.25),
    Level(3, 12, 0.294, 0.251, 0.318, 0.213),
    Level(3, 12, 0.35, 0.776, 0.0157, 0.241),
)
FLAT = 0.2  # Added to each squared gradient, so that noise in flat regions moves nothing.
CARRIED = 0.6  # The share of the dual field that starts the next level.
Y, X = 1, 2
DUAL_AXES = (X, Y, X, Y)


def solve(first: Tensor, second: Tensor, size: Tensor, levels: Sequence[Level] = LEVELS) -> Tensor:
    """Grey float32 images `[B, H, W]` in 0..255 to flow `[B, H, W, 2]` in pixels, x then y.

    `first(p)` is close to `second(p + flow)`. H and W are multiples of 8. `size` is the float32 height and width of the
    real picture, at the top left; the rest is padding, and has no say.
    """
    pyramid = [(first, second)]
    for _ in levels[1:]:
        pyramid.append((_halve(pyramid[-1][0]), _halve(pyramid[-1][1])))
    state: State = (ops.zeros_like(pyramid[-1][0]),) * 6
    for depth in reversed(range(len(levels))):
        state = _solve_level(*pyramid[depth], size / 2**depth, state, levels[depth])
        if depth:
            state = tuple(_double(x * (2 if i < 2 else CARRIED)) for i, x in enumerate(state))
    return ops.stack(state[:2], axis=-1)


def _solve_level(first: Tensor, second: Tensor, size: Tensor, state: State, level: Level) -> State:
    reach = level.lam * level.theta

    def ascend(dual: Tensor, flow: Tensor, axis: int) -> Tensor:
        slope = _slope(flow, axis)
        return (dual + slope * level.tau) / (1 + ops.abs(slope) * (level.tau / level.theta))

    def warp(_: Tensor, state: State) -> State:
        gx, gy, difference = _linearize(first, second, size, *state[:2])
        offset, scale = difference - gx * state[0] - gy * state[1], -1 / (gx * gx + gy * gy + FLAT)

        def threshold(u: Tensor, v: Tensor) -> Tensor:
            return ops.clip((offset + gx * u + gy * v) * scale, -reach, reach)

        def iterate(_: Tensor, state: State) -> State:
            u, v, ux, uy, vx, vy, step = state  # With the step carried along, XLA updates every field in place.
            u, v = u + step * gx + _divergence(ux, uy), v + step * gy + _divergence(vx, vy)
            return u, v, ascend(ux, u, X), ascend(uy, u, Y), ascend(vx, v, X), ascend(vy, v, Y), threshold(u, v)

        u, v, *dual, _ = ops.fori_loop(0, level.iterations, iterate, (*state, threshold(*state[:2])))
        return *(x + level.blur * _divergence(_slope(x, X), _slope(x, Y)) for x in (u, v)), *dual

    # The dual fields lie between pixels, so each is one short along its own axis.
    between = (_cut(dual, axis, 0, -1) for dual, axis in zip(state[2:], DUAL_AXES, strict=True))
    u, v, *duals = ops.fori_loop(0, level.warps, warp, (*state[:2], *between))
    return u, v, *(_pad(dual, axis, 0, 1) for dual, axis in zip(duals, DUAL_AXES, strict=True))


def _linearize(first: Tensor, second: Tensor, size: Tensor, u: Tensor, v: Tensor) -> State:
    """Warps `second` by the flow. Gives its gradient, which is zero outside the picture, and its lead over `first`."""

    def stored(values: Tensor) -> Tensor:
        """XLA works out a cheap expression again for each use, even inside a gather, but never a division."""
        return values / (size[0] / size[0])

    batch, height, width = ops.shape(second)
    columns, rows = ops.cast(ops.arange(width), "float32"), ops.cast(ops.arange(height), "float32")[:, None]
    x = ops.clip(columns + u, 0, ops.maximum(size[1] - 1.001, 0))
    y = ops.clip(rows + v, 0, ops.maximum(size[0] - 1.001, 0))
    left, top = ops.floor(x), ops.floor(y)
    row_starts = ops.reshape(ops.arange(batch * height) * width, (batch, height, 1))
    index = row_starts + ops.cast(stored((top - rows) * ops.cast(width, "float32") + left), "int32")
    a, b, c, d = (ops.take(ops.reshape(second, (-1,)), index + shift) for shift in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    warped = stored(upper + (lower - upper) * (y - top))

    seen = ops.cast(ops.abs(columns + u - x) + ops.abs(rows + v - y) < 1, "float32")
    inside = stored(seen * ops.clip(size[1] - 1 - columns, 0, 1) * ops.clip(size[0] - 1 - rows, 0, 1))
    gradient, difference = [], warped - first
    for axis, place, part in ((X, columns, x - left), (Y, rows, y - top)):
        (before, after), known = _neighbours(warped, axis), inside * ops.minimum(place, 1)
        gradient.append(stored((after - before) * known * 0.5))
        difference = difference - 0.5 * part * (1 - part) * (before + after - 2 * warped) * known
    return *gradient, difference


def _divergence(px: Tensor, py: Tensor) -> Tensor:
    return _pad(px, X, 0, 1) - _pad(px, X, 1, 0) + _pad(py, Y, 0, 1) - _pad(py, Y, 1, 0)


def _slope(x: Tensor, axis: int) -> Tensor:
    return _cut(x, axis, 1, None) - _cut(x, axis, 0, -1)


def _halve(x: Tensor) -> Tensor:
    x = x[:, ::2] + x[:, 1::2]
    return (x[:, :, ::2] + x[:, :, 1::2]) * 0.25


def _double(x: Tensor) -> Tensor:
    batch, height, width = ops.shape(x)
    cells = ops.broadcast_to(x[:, :, None, :, None], (batch, height, 2, width, 2))
    return ops.reshape(cells, (batch, 2 * height, 2 * width))


def _neighbours(x: Tensor, axis: int) -> State:
    """The pixels before and after each one. Beyond the border they are zero."""
    return _pad(_cut(x, axis, 0, -1), axis, 1, 0), _pad(_cut(x, axis, 1, None), axis, 0, 1)


def _cut(x: Tensor, axis: int, start: int, stop: int | None) -> Tensor:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def _pad(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    return ops.pad(x, [(before, after) if i == axis else (0, 0) for i in range(3)])
