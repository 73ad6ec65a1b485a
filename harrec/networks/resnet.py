"""ResNet-50 (He et al., 2016) with paper 2's two outputs."""

import functools
from typing import Any

import keras
from keras import ops

from harrec.networks.unit import Network, Tensor, Unit, apply
from harrec.networks.widths import RESNET_FC, RESNET_STAGES, scaled


class ResNet50(Network):
    """Maps normalised images `[B, H, W, 3]` to "maps" (the last block's), "gap" `[B, 2048]` and "fc" `[B, 1000]`."""

    def __init__(self, stride_on_3x3: bool = True, width: float = 1.0, dtype: Any = None) -> None:
        """Version 1.5 (Hugging Face) strides on a block's 3x3 convolution, and version 1 (Keras) on its first 1x1."""
        super().__init__(dtype=dtype)
        self.stride_on_3x3 = stride_on_3x3
        inputs = scaled(64, width)
        shapes = {"stem": (7, 3, inputs)}
        for stage, (channels, blocks) in enumerate(RESNET_STAGES):
            narrow, wide = scaled(channels, width), scaled(4 * channels, width)
            shapes[f"{stage}.0.shortcut"] = (1, inputs, wide)
            for block in range(blocks):
                layers = ((1, inputs, narrow), (3, narrow, narrow), (1, narrow, wide))
                shapes |= {f"{stage}.{block}.{i}": shape for i, shape in enumerate(layers)}
                inputs = wide
        self.units = {name: Unit((k, k, i, o), True, 1e-5, dtype) for name, (k, i, o) in shapes.items()}
        self.fc = keras.layers.Dense(scaled(RESNET_FC, width), kernel_initializer="zeros", dtype="float32")
        self.fc.build((None, inputs))
        self.built = True

    def tensors(self) -> dict[str, keras.Variable]:
        named = {name: tensor for prefix, unit in self.units.items() for name, tensor in unit.tensors(prefix).items()}
        return named | {"fc/kernel": self.fc.kernel, "fc/bias": self.fc.bias}

    def call(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        maps = self.maps(images, training)
        return {"maps": maps, **self.top(maps)}

    def maps(self, images: Tensor, training: bool = False) -> Tensor:
        x = ops.max_pool(_pad(self._run("stem", images, training, 2), 1), 3, 2, "valid")
        for stage, (_, blocks) in enumerate(RESNET_STAGES):
            for block in range(blocks):
                x = self._block(f"{stage}.{block}", x, training, stride=2 if stage and not block else 1)
        return x

    def top(self, maps: Tensor) -> dict[str, Tensor]:
        gap = ops.mean(ops.cast(maps, "float32"), (1, 2))
        return {"gap": gap, "fc": self.fc(gap)}

    def _block(self, name: str, x: Tensor, training: bool, stride: int) -> Tensor:
        first, second = (1, stride) if self.stride_on_3x3 else (stride, 1)
        y = self._run(f"{name}.1", self._run(f"{name}.0", x, training, first), training, second)
        if f"{name}.shortcut" in self.units:
            x = self._run(f"{name}.shortcut", x, training, stride, relu=False)
        return ops.relu(self._run(f"{name}.2", y, training, relu=False) + x)

    def _run(self, name: str, x: Tensor, training: bool, stride: int = 1, relu: bool = True) -> Tensor:
        return apply([self.units[name]], x, functools.partial(self._convolve, stride=stride), training, relu=relu)[0]

    def _convolve(self, x: Tensor, kernel: Tensor, stride: int) -> Tensor:
        """Pads evenly, which SAME does only at stride 1."""
        if stride == 1 or kernel.shape[0] == 1:
            return self.convolve(x, kernel, stride, "same")
        return self.convolve(_pad(x, kernel.shape[0] // 2), kernel, stride, "valid")


def _pad(x: Tensor, pixels: int) -> Tensor:
    return ops.pad(x, ((0, 0), (pixels, pixels), (pixels, pixels), (0, 0)))
