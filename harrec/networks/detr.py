"""DETR (Carion et al., 2020): ResNet-50, then a transformer in which each of 100 queries finds at most one object."""

from typing import Any

import keras
import numpy as np
from keras import ops

from harrec.networks.resnet import ResNet50
from harrec.networks.unit import Network, Tensor
from harrec.networks.widths import RESNET_GAP

WIDTH, HIDDEN, HEADS, BLOCKS, QUERIES = 256, 2048, 8, 6, 100
OUTCOMES = 92  # COCO's 91 class numbers, and then "no object".
LONGEST_WAVE = 10_000  # Of the sines that tell a cell its place.
ATTENTIONS = {"encoder": ("self_attn",), "decoder": ("self_attn", "encoder_attn")}


class DETR(Network):
    """Maps normalised images `[B, H, W, 3]` of any size to float32 "logits" and "boxes".

    The logits are `[B, QUERIES, OUTCOMES]`. The boxes are `[B, QUERIES, 4]`: the centre's x and y, the width and the
    height, as shares of the image's. Only the backbone computes in `dtype`, since 16 bits would move small boxes.
    """

    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype="float32")
        self.backbone = ResNet50(dtype=dtype)
        self.queries = self.add_weight(shape=(QUERIES, WIDTH), initializer="zeros", name="queries")
        shapes, norms = {"input_projection": (RESNET_GAP, WIDTH)}, ["decoder.layernorm"]
        for side, attentions in ATTENTIONS.items():
            for block in (f"{side}.layers.{number}" for number in range(BLOCKS)):
                for attention in attentions:
                    shapes |= {f"{block}.{attention}.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
                shapes |= {f"{block}.fc1": (WIDTH, HIDDEN), f"{block}.fc2": (HIDDEN, WIDTH)}
                norms += [f"{block}.{step}_layer_norm" for step in (*attentions, "final")]
        shapes |= {f"bbox_predictor.layers.{i}": (WIDTH, outputs) for i, outputs in enumerate((WIDTH, WIDTH, 4))}
        shapes["class_labels_classifier"] = (WIDTH, OUTCOMES)
        self.parts = {}
        for name, (inputs, outputs) in shapes.items():
            self.parts[name] = keras.layers.Dense(outputs, kernel_initializer="zeros", dtype="float32")
            self.parts[name].build((None, None, inputs))
        for name in norms:
            self.parts[name] = keras.layers.LayerNormalization(epsilon=1e-5, dtype="float32")
            self.parts[name].build((None, None, WIDTH))
        self.built = True

    def tensors(self) -> dict[str, keras.Variable]:
        named = {name: tensor for name, tensor in self.backbone.tensors().items() if not name.startswith("fc/")}
        named |= {f"{name}/{weight.name}": weight for name, part in self.parts.items() for weight in part.weights}
        return named | {"queries": self.queries}

    def call(self, images: Tensor, training: bool = False) -> dict[str, Tensor]:
        maps = ops.cast(self.backbone.maps(ops.cast(images, self.backbone.compute_dtype), training), "float32")
        count, height, width, _ = ops.shape(maps)
        cells = self.parts["input_projection"](ops.reshape(maps, (count, -1, RESNET_GAP)))
        places = _places(height, width)
        for block in (f"encoder.layers.{number}" for number in range(BLOCKS)):
            cells = self._feed_forward(block, self._attend(f"{block}.self_attn", cells, places, cells, places))
        found, queries = ops.zeros((count, QUERIES, WIDTH)), ops.convert_to_tensor(self.queries)
        for block in (f"decoder.layers.{number}" for number in range(BLOCKS)):
            found = self._attend(f"{block}.self_attn", found, queries, found, queries)
            found = self._feed_forward(block, self._attend(f"{block}.encoder_attn", found, queries, cells, places))
        found = self.parts["decoder.layernorm"](found)
        first, second, last = (self.parts[f"bbox_predictor.layers.{i}"] for i in range(3))
        boxes = ops.sigmoid(last(ops.relu(second(ops.relu(first(found))))))
        return {"logits": self.parts["class_labels_classifier"](found), "boxes": boxes}

    def _attend(self, name: str, x: Tensor, places: Tensor, source: Tensor, source_places: Tensor) -> Tensor:
        """Places are added to the queries and the keys, but not to the values."""

        def by_head(part: str, inputs: Tensor) -> Tensor:
            projected = self.parts[f"{name}.{part}_proj"](inputs)
            return ops.transpose(ops.reshape(projected, (ops.shape(x)[0], -1, HEADS, WIDTH // HEADS)), (0, 2, 1, 3))

        queries, keys = by_head("q", x + places) * (WIDTH // HEADS) ** -0.5, by_head("k", source + source_places)
        shares = ops.softmax(ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))))
        gathered = ops.transpose(ops.matmul(shares, by_head("v", source)), (0, 2, 1, 3))
        update = self.parts[f"{name}.out_proj"](ops.reshape(gathered, (ops.shape(x)[0], -1, WIDTH)))
        return self.parts[f"{name}_layer_norm"](x + update)

    def _feed_forward(self, block: str, x: Tensor) -> Tensor:
        update = self.parts[f"{block}.fc2"](ops.relu(self.parts[f"{block}.fc1"](x)))
        return self.parts[f"{block}.final_layer_norm"](x + update)


def _places(height: Tensor, width: Tensor) -> Tensor:
    """`[height * width, WIDTH]`: waves of each cell's row, and then of its column."""
    rates = (2 * np.pi / LONGEST_WAVE ** np.linspace(0, 1, WIDTH // 4, endpoint=False)).astype(np.float32)

    def waves(count: Tensor) -> Tensor:
        angles = ops.cast(ops.arange(count) + 1, "float32")[:, None] / ops.cast(count, "float32") * rates
        return ops.reshape(ops.stack([ops.sin(angles), ops.cos(angles)], -1), (-1, WIDTH // 2))

    return ops.concatenate([ops.repeat(waves(height), width, 0), ops.tile(waves(width), (height, 1))], -1)
