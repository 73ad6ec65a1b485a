"""DeepLabV3 on a narrow MobileNetV2, as Google publishes it for TFLite: batch norm is already folded in."""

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
        for i, (outputs, stride, dilation) in enumerate(BLOCKS):
            y = ops.relu6(self._run(f"{i}.expand", x)) if i else x
            y = self._run(f"{i}.project", ops.relu6(self._run(f"{i}.depthwise", y, stride, dilation)))
            x = x + y if x.shape[-1] == outputs and stride == 1 else y
        # The image branch is the same at every pixel, so its half of the joining convolution is done once an image.
        image = ops.relu(self._run("image", ops.mean(x, (1, 2), keepdims=True)))
        kernel = ops.convert_to_tensor(self.named["join/kernel"])
        local = ops.conv(ops.relu(self._run("local", x)), kernel[:, :, 256:])
        joined = ops.relu(local + (ops.conv(image, kernel[:, :, :256]) + self.named["join/bias"]))
        return ops.cast(self._run("logits", joined), "float32")

    def _run(self, name: str, x: Tensor, stride: int = 1, dilation: int = 1) -> Tensor:
        convolve = ops.depthwise_conv if "depthwise" in name else ops.conv
        kernel = ops.convert_to_tensor(self.named[f"{name}/kernel"])
        return convolve(x, kernel, stride, "same", dilation_rate=dilation) + self.named[f"{name}/bias"]


def enlarge(logits: Tensor, height: Any, width: Any) -> Tensor:
    """Resizes `[B, h, w, C]` to `[B, C, height, width]`, bilinearly with corners aligned, as Google does."""

    def weights(old: int, new: Any) -> Tensor:
        at = ops.cast(ops.arange(new), "float32") * (old - 1) / ops.maximum(ops.cast(new, "float32") - 1, 1)
        return ops.relu(1 - ops.abs(at[:, None] - ops.arange(old, dtype="float32")))

    tall = ops.einsum("bhwc,yh->bcyw", logits, weights(logits.shape[1], height))
    return ops.einsum("bcyw,xw->bcyx", tall, weights(logits.shape[2], width))
