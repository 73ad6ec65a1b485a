"""DeepLabV3 on a narrow MobileNetV2, as Google publishes it for TFLite: batch norm is already folded in."""

import functools
import itertools
from typing import Any

import keras
from keras import ops

from harrec.networks.unit import Network, Tensor

SIZE = 257
CLASSES = 21  # PASCAL VOC's twenty, after the background.
# Each block's output width, stride and dilation.
BLOCKS = (
    *((8, 1, 1), (12, 2, 1), (12, 1, 1), (16, 2, 1), (16, 1, 1), (16, 1, 1), (32, 1, 1), (32, 1, 2), (32, 1, 2)),
    *((32, 1, 2), (48, 1, 2), (48, 1, 2), (48, 1, 2), (80, 1, 2), (80, 1, 4), (80, 1, 4), (160, 1, 4)),
)


class DeepLabV3(Network):
    """Maps images `[B, 257, 257, 3]` in -1..1 to class logits `[B, 33, 33, 21]`. It is never trained."""

    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)
        shapes, inputs = {"stem": (3, 3, 3, 16)}, 16
        for i, (outputs, _, _) in enumerate(BLOCKS):
            wide = 6 * inputs if i else inputs
            if i:
                shapes[f"{i}.expand"] = (1, 1, inputs, wide)
            shapes |= {f"{i}.depthwise": (3, 3, wide, 1), f"{i}.project": (1, 1, wide, outputs)}
            inputs = outputs
        shapes |= {"image": (1, 1, inputs, 256), "local": (1, 1, inputs, 256), "join": (1, 1, 512, 256)}
        shapes["logits"] = (1, 1, 256, CLASSES)
        named = {}
        for name, shape in shapes.items():
            for part, size in (("kernel", shape), ("bias", (shape[2 if "depthwise" in name else 3],))):
                named[f"{name}/{part}"] = self.add_weight(shape=size, initializer="zeros", trainable=False)
        self.named = named
        self.built = True

    def tensors(self) -> dict[str, keras.Variable]:
        return dict(self.named)

    def call(self, images: Tensor) -> Tensor:
        x = ops.relu6(self._run("stem", images, stride=2))
        for dilation, blocks in itertools.groupby(enumerate(BLOCKS), lambda block: block[1][2]):
            # A dilated convolution is a plain one on each of the interleaved grids, so a run of blocks stays on those.
            side, real, x = x.shape[1], _deal(ops.ones_like(x[..., :1]), dilation), _deal(x, dilation)
            for i, (outputs, stride, _) in blocks:
                y = ops.relu6(self._run(f"{i}.expand", x)) if i else x
                y = ops.relu6(self._run(f"{i}.depthwise", y * real if dilation > 1 else y, stride))
                y = self._run(f"{i}.project", y)
                x = x + y if x.shape[-1] == outputs and stride == 1 else y
            x = _interleave(x, dilation)[:, :side, :side]
        # The image branch is the same at every pixel, so its half of the joining convolution is done once an image.
        image = ops.relu(self._run("image", ops.mean(x, (1, 2), keepdims=True)))
        kernel = ops.convert_to_tensor(self.named["join/kernel"])
        local = ops.conv(ops.relu(self._run("local", x)), kernel[:, :, 256:])
        joined = ops.relu(local + (ops.conv(image, kernel[:, :, :256]) + self.named["join/bias"]))
        return ops.cast(self._run("logits", joined), "float32")

    def _run(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        convolve = ops.depthwise_conv if "depthwise" in name else ops.conv
        kernel = ops.convert_to_tensor(self.named[f"{name}/kernel"])
        return ops.add(convolve(x, kernel, stride, "same"), ops.convert_to_tensor(self.named[f"{name}/bias"]))


@functools.cache
def empty_network() -> DeepLabV3:
    """One to trace with and to check weights against. It is in float32, so that machines can share their masks."""
    return DeepLabV3()


def _deal(x: Tensor, step: int) -> Tensor:
    """Square `[B, S, S, C]`, padded with zeros, to its `step * step` interleaved grids, each an image of the batch."""
    cells, channels = -(-x.shape[1] // step), x.shape[3]
    x = ops.pad(x, [(0, 0), *[(0, cells * step - x.shape[1])] * 2, (0, 0)])
    x = ops.transpose(ops.reshape(x, (-1, cells, step, cells, step, channels)), (0, 2, 4, 1, 3, 5))
    return ops.reshape(x, (-1, cells, cells, channels))


def _interleave(x: Tensor, step: int) -> Tensor:
    """Undoes `_deal`, but for the padding."""
    _, cells, _, channels = x.shape
    x = ops.transpose(ops.reshape(x, (-1, step, step, cells, cells, channels)), (0, 3, 1, 4, 2, 5))
    return ops.reshape(x, (-1, cells * step, cells * step, channels))


def enlarge(logits: Tensor, height: Any, width: Any) -> Tensor:
    """Resizes `[B, h, w, C]` to `[B, C, height, width]`, bilinearly with corners aligned, as Google does."""

    def weights(old: int, new: Any) -> Tensor:
        at = ops.cast(ops.arange(new), "float32") * (old - 1) / ops.maximum(ops.cast(new, "float32") - 1, 1)
        return ops.relu(1 - ops.abs(at[:, None] - ops.arange(old, dtype="float32")))

    wide = ops.matmul(ops.transpose(logits, (0, 3, 1, 2)), ops.transpose(weights(logits.shape[2], width)))
    return ops.matmul(weights(logits.shape[1], height), wide)
