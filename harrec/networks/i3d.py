"""Inception I3D (Carreira and Zisserman, 2017), for RGB or flow, at any clip length and frame size."""

import functools
from typing import Any, Literal

import keras
from keras import ops

from harrec.networks import winograd
from harrec.networks.unit import Network, Tensor, Unit, apply
from harrec.networks.widths import I3D_BLOCKS, scaled

# The size and stride of the max pool that comes before a block.
POOLS = {"Mixed_3b": ((1, 3, 3), (1, 2, 2)), "Mixed_4b": ((3, 3, 3), (2, 2, 2)), "Mixed_5b": ((2, 2, 2), (2, 2, 2))}
STEM = ("Conv3d_1a_7x7", "Conv3d_2b_1x1", "Conv3d_2c_3x3")
BRANCHES = (
    *("Branch_0/Conv3d_0a_1x1", "Branch_1/Conv3d_0a_1x1", "Branch_1/Conv3d_0b_3x3"),
    *("Branch_2/Conv3d_0a_1x1", "Branch_2/Conv3d_0b_3x3", "Branch_3/Conv3d_0b_1x1"),
)

EARLY = ("Conv3d", "Mixed_3")  # Later maps have too few frames for Winograd's method to pay.
Path = Literal["plain", "cpu", "gpu", "onnx"]


class I3D(Network):
    """Maps clips `[B, T, H, W, channels]` in -1..1 to each block's activations, by name.

    Every `path` computes the same function from the same weights. All but "plain" fold batch norm into the kernels.
    "cpu" also runs large convolutions by Winograd's method. "gpu" joins a block's three 1x1x1 convolutions, runs the
    stem on 2x2x2 cells, and pools by maxima of shifted slices.
    """

    def __init__(self, channels: int, width: float = 1.0, path: Path = "cpu", dtype: Any = None) -> None:
        super().__init__(dtype=dtype)
        self.fast_path, self.pools_by_slices = path, path == "gpu"
        first, second = scaled(64, width), scaled(192, width)
        shapes = dict(zip(STEM, [(7, channels, first), (1, first, first), (3, first, second)], strict=True))
        inputs = second
        for block, table in I3D_BLOCKS.items():
            a, b1, b2, c1, c2, d = (scaled(n, width) for n in table)
            branches = [(1, inputs, a), (1, inputs, b1), (3, b1, b2), (1, inputs, c1), (3, c1, c2), (1, inputs, d)]
            shapes |= {f"{block}/{name}": shape for name, shape in zip(BRANCHES, branches, strict=True)}
            inputs = a + b2 + c2 + d
        self.units = {name: Unit((k, k, k, i, o), False, 1e-3, dtype) for name, (k, i, o) in shapes.items()}
        self.built = True

    def tensors(self) -> dict[str, keras.Variable]:
        return {name: tensor for prefix, unit in self.units.items() for name, tensor in unit.tensors(prefix).items()}

    def call(self, clips: Tensor, training: bool = False) -> dict[str, Tensor]:
        stem = (
            _stem_on_cells if self.fast_path == "gpu" else functools.partial(self.convolve, strides=2, padding="same")
        )
        x = self._pool(self._run(STEM[:1], clips, training, stem)[0], *POOLS["Mixed_3b"])
        for name in STEM[1:]:
            (x,) = self._run([name], x, training)
        outputs = {}
        for block in I3D_BLOCKS:
            x = outputs[block] = self._block(block, self._pool(x, *POOLS[block]) if block in POOLS else x, training)
        return outputs

    def _block(self, block: str, x: Tensor, training: bool) -> Tensor:
        a, b1, b2, c1, c2, d = (f"{block}/{name}" for name in BRANCHES)
        together = [[a, b1, c1]] if self.fast_path == "gpu" else [[a], [b1], [c1]]
        first, b, c = (y for names in together for y in self._run(names, x, training))
        rest = ((b2, b), (c2, c), (d, self._pool(x, (3, 3, 3), (1, 1, 1))))
        return ops.concatenate([first, *(self._run([name], y, training)[0] for name, y in rest)], -1)

    def _run(self, names: Any, x: Tensor, training: bool, convolve: Any = None) -> list[Tensor]:
        if convolve is None:
            convolve = (
                self._convolve_early if names[0].startswith(EARLY) else functools.partial(self.convolve, padding="same")
            )
        return apply([self.units[name] for name in names], x, convolve, training, fold=self.fast_path != "plain")

    def _convolve_early(self, x: Tensor, kernel: Tensor) -> Tensor:
        convolve = functools.partial(self.convolve, padding="same")
        if self.fast_path == "cpu" and winograd.pays(x, kernel):
            return winograd.convolve(x, kernel, convolve)
        return convolve(x, kernel)

    def _pool(self, x: Tensor, size: tuple[int, ...], strides: tuple[int, ...]) -> Tensor:
        if self.pools_by_slices:
            return _pool_by_slices(x, size, strides)
        return ops.max_pool(x, size, strides, "same")


def average(activations: Tensor) -> Tensor:
    """DeepMind's pooling, `[B, T, H, W, C]` to `[B, C]`: the mean over space and over neighbouring pairs of times.

    The first and last times so count half. A single time, for which DeepMind's head gives NaN, stands for itself.
    """
    x = ops.mean(ops.cast(activations, "float32"), (2, 3))
    pairs = ops.cast(ops.shape(x)[1] - 1, "float32")
    total = ops.sum(x, 1) - (x[:, 0] + x[:, -1]) / 2 * ops.minimum(pairs, 1)
    return total / ops.maximum(pairs, 1)


def _stem_on_cells(x: Tensor, kernel: Tensor) -> Tensor:
    """A 7x7x7 convolution of stride 2, as a 4x4x4 one on 2x2x2 cells. The sizes must be static.

    The kernel is padded on each call, so training cannot move its padding from zero.
    """

    def to_cells(y: Tensor, before: int) -> Tensor:
        lead, sides, rest = y.shape[:before], y.shape[before : before + 3], y.shape[before + 3 :]
        lead = (-1,) * len(lead)
        y = ops.reshape(y, (*lead, *(n for side in sides for n in (side // 2, 2)), *rest))
        order = [*range(before), *(before + i for i in (0, 2, 4, 1, 3, 5)), *range(before + 6, len(y.shape))]
        return ops.reshape(ops.transpose(y, order), (*lead, *(side // 2 for side in sides), 8 * rest[0], *rest[1:]))

    x = ops.pad(x, [(0, 0), *((2 + side % 2, 4) for side in x.shape[1:4]), (0, 0)])
    return ops.conv(to_cells(x, 1), to_cells(ops.pad(kernel, [(0, 1)] * 3 + [(0, 0)] * 2), 0), padding="valid")


def _pool_by_slices(x: Tensor, size: tuple[int, ...], strides: tuple[int, ...]) -> Tensor:
    """SAME max pooling of values that are not negative, one axis at a time. The sizes must be static."""
    for axis, (window, stride) in enumerate(zip(size, strides, strict=True), start=1):
        span = (x.shape[axis] - 1) // stride * stride + 1
        extra = max(span - 1 + window - x.shape[axis], 0)
        padded = ops.pad(x, [(extra // 2, extra - extra // 2) if i == axis else (0, 0) for i in range(5)])
        slices = (padded[(slice(None),) * axis + (slice(i, i + span, stride),)] for i in range(window))
        x = functools.reduce(ops.maximum, slices)
    return x
