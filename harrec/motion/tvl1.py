"""TV-L1 optical flow (Zach, Pock and Bischof, 2007) in `keras.ops`, written to be compiled by XLA.

The updates are those of OpenCV's DualTVL1. For speed it departs from OpenCV in this: the pyramid halves, iteration
counts are fixed, the dual field is carried up the pyramid, warping is bilinear, and the median has 3 taps an axis.
Neighbours are reached by slicing and padding, which XLA fuses, and never by concatenation, which it does not.
"""

from collections.abc import Callable
from typing import Any

from keras import ops

Tensor = Any
State = tuple[Tensor, ...]  # Flow u and v, then the x and y parts of each one's dual field. All are `[B, H, W]`.

TAU, LAMBDA, THETA = 0.25, 0.15, 0.27
SCHEDULE = ((1, 36), (3, 24), (4, 20), (4, 20))  # (warps, iterations a warp) at each level, finest first.
MULTIPLE = 2 ** (len(SCHEDULE) - 1)
Y, X = 1, 2


def solve(first: Tensor, second: Tensor, size: Tensor) -> Tensor:
    """Grey float32 images `[B, H, W]` in 0..255 to flow `[B, H, W, 2]` in pixels, x then y.

    `first(p)` is close to `second(p + flow)`. H and W are multiples of `MULTIPLE`. `size` is the float32 height and
    width of the real picture, at the top left; the rest is padding, and has no say.
    """
    pyramid = [(first, second)]
    for _ in SCHEDULE[1:]:
        pyramid.append((_halve(pyramid[-1][0]), _halve(pyramid[-1][1])))
    state: State = (ops.zeros_like(pyramid[-1][0]),) * 6
    for level in reversed(range(len(SCHEDULE))):
        state = _solve_level(*pyramid[level], size / 2**level, state, *SCHEDULE[level])
        if level:
            state = (*(2 * _filter(_double(u), _blur) for u in state[:2]), *map(_double, state[2:]))
    return ops.stack(state[:2], axis=-1)


def _solve_level(first: Tensor, second: Tensor, size: Tensor, state: State, warps: int, iterations: int) -> State:
    def warp(_: Tensor, state: State) -> State:
        warped, inside = _sample(second, size, *state[:2])
        gx, gy = (_pad(_cut(warped, a, 2, None) - _cut(warped, a, 0, -2), a, 1, 1) * (0.5 * inside) for a in (X, Y))
        scale = -1 / (gx * gx + gy * gy + 1e-6)
        offset = warped - first - gx * state[0] - gy * state[1]

        def threshold(u: Tensor, v: Tensor) -> Tensor:
            return ops.clip((offset + gx * u + gy * v) * scale, -LAMBDA * THETA, LAMBDA * THETA)

        def iterate(_: Tensor, state: State) -> State:
            u, v, ux, uy, vx, vy, step = state  # With the step carried along, XLA updates every field in place.
            u = u + step * gx + THETA * _divergence(ux, uy)
            v = v + step * gy + THETA * _divergence(vx, vy)
            return (u, v, *_ascend(u, ux, uy), *_ascend(v, vx, vy), threshold(u, v))

        u, v, *dual, _ = ops.fori_loop(0, iterations, iterate, (*state, threshold(*state[:2])))
        return (_filter(u, _median), _filter(v, _median), *dual)

    return ops.fori_loop(0, warps, warp, state)


def _ascend(u: Tensor, px: Tensor, py: Tensor) -> tuple[Tensor, Tensor]:
    dx, dy = (_pad(_cut(u, a, 1, None) - _cut(u, a, 0, -1), a, 0, 1) * (TAU / THETA) for a in (X, Y))
    shrink = 1 / (1 + ops.sqrt(dx * dx + dy * dy))
    return (px + dx) * shrink, (py + dy) * shrink


def _divergence(px: Tensor, py: Tensor) -> Tensor:
    return px - _pad(_cut(px, X, 0, -1), X, 1, 0) + py - _pad(_cut(py, Y, 0, -1), Y, 1, 0)


def _sample(image: Tensor, size: Tensor, u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Reads `image` at each pixel plus (u, v). Also gives 1 where both places are in the picture, else 0."""
    batch, height, width = ops.shape(image)
    columns, rows = ops.cast(ops.arange(width), "float32"), ops.cast(ops.arange(height), "float32")[:, None]
    x = ops.clip(columns + u, 0, ops.maximum(size[1] - 1.001, 0))
    y = ops.clip(rows + v, 0, ops.maximum(size[0] - 1.001, 0))
    inside = (ops.abs(columns + u - x) + ops.abs(rows + v - y) < 1) & (columns < size[1]) & (rows < size[0])
    left, top = ops.floor(x), ops.floor(y)
    index = (ops.arange(batch)[:, None, None] * height + ops.cast(top, "int32")) * width + ops.cast(left, "int32")
    flat = ops.reshape(image, (-1,))
    a, b, c, d = (ops.take(flat, index + shift) for shift in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return upper + (lower - upper) * (y - top), ops.cast(inside, "float32")


def _filter(x: Tensor, taps: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
    """Applies a function of three neighbours along each axis in turn. The border stays as it is."""
    for axis in (Y, X):
        middle = _cut(x, axis, 1, -1)
        x = x + _pad(taps(_cut(x, axis, 0, -2), middle, _cut(x, axis, 2, None)) - middle, axis, 1, 1)
    return x


def _median(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return ops.maximum(ops.minimum(a, c), ops.minimum(ops.maximum(a, c), b))


def _blur(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """After `_double`, this gives bilinear enlargement."""
    return 0.25 * (a + c) + 0.5 * b


def _halve(x: Tensor) -> Tensor:
    x = x[:, ::2] + x[:, 1::2]
    return (x[:, :, ::2] + x[:, :, 1::2]) * 0.25


def _double(x: Tensor) -> Tensor:
    batch, height, width = ops.shape(x)
    cells = ops.broadcast_to(x[:, :, None, :, None], (batch, height, 2, width, 2))
    return ops.reshape(cells, (batch, 2 * height, 2 * width))


def _cut(x: Tensor, axis: int, start: int, stop: int | None) -> Tensor:
    return x[(slice(None),) * axis + (slice(start, stop),)]


def _pad(x: Tensor, axis: int, before: int, after: int) -> Tensor:
    return ops.pad(x, [(before, after) if i == axis else (0, 0) for i in range(3)])
