"""Convolution, pooling and scaling. ONNX wants channels first, and its optimiser cancels the transposes in between."""

from typing import Any

import numpy as np
import tensorflow as tf

from harrec.export.to_onnx.builder import Builder, Translate, Value

PADDINGS = {b"SAME": "SAME_UPPER", b"VALID": "VALID"}
POOLS = {"MaxPool": "MaxPool", "MaxPool3D": "MaxPool", "AvgPool": "AveragePool"}


def convolve(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    *window, ins, outs = range(op.inputs[1].shape.rank)
    is_depthwise = op.type == "DepthwiseConv2dNative"  # With one output for each channel.
    kernel = graph.transpose(inputs[1], [ins, outs, *window] if is_depthwise else [outs, ins, *window])
    return _with_channels_first(
        graph, op, "Conv", inputs[0], kernel, group=op.inputs[1].shape[ins] if is_depthwise else 1
    )


def pool(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return _with_channels_first(graph, op, POOLS[op.type], inputs[0], kernel_shape=op.get_attr("ksize")[1:-1])


def resize(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """`tf.image.resize` by the bilinear kernel, with or without anti-aliasing."""
    images = graph.transpose(graph.cast(inputs[0], tf.float32), [0, 3, 1, 2])
    sizes = graph.add("Concat", graph.add("Shape", images, end=2), graph.sizes(inputs[1]), axis=0)
    smooth = int(op.type == "ScaleAndTranslate")
    resized = graph.add("Resize", images, "", "", sizes, mode="linear", antialias=smooth, exclude_outside=smooth)
    return graph.transpose(resized, [0, 2, 3, 1])


def relu6(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Clip", inputs[0], np.array(0, np.float32), np.array(6, np.float32))


def _with_channels_first(
    graph: Builder, op: tf.Operation, operator: str, images: Value, *kernel: Value, **attributes: Any
) -> Value:
    last = op.inputs[0].shape.rank - 1
    attributes |= {"strides": op.get_attr("strides")[1:-1], "auto_pad": PADDINGS[op.get_attr("padding")]}
    result = graph.add(operator, graph.transpose(images, [0, last, *range(1, last)]), *kernel, **attributes)
    return graph.transpose(result, [0, *range(2, last + 1), 1])


OPERATORS: dict[str, Translate] = {
    **dict.fromkeys(("Conv2D", "Conv3D", "DepthwiseConv2dNative"), convolve),
    **dict.fromkeys(("ResizeBilinear", "ScaleAndTranslate"), resize),
    **dict.fromkeys(POOLS, pool),
    "Relu6": relu6,
}
