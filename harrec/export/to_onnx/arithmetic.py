"""Operators that compute: element by element, along axes, and products of matrices."""

import numpy as np
import tensorflow as tf

from harrec.export.to_onnx.builder import Builder, Translate, Value, static

SAME_NAME = ("Abs", "Atan", "Ceil", "Equal", "Exp", "Floor", "Greater", "Less", "Log", "Neg", "Pow", "Relu", "Round")
RENAMED = {
    **{name: name for name in (*SAME_NAME, "Range", "Sign", "Softmax", "Sqrt", "Sub")},
    **{"AddV2": "Add", "BiasAdd": "Add", "RealDiv": "Div", "FloorMod": "Mod", "Maximum": "Max", "Minimum": "Min"},
    **{"GreaterEqual": "GreaterOrEqual", "LessEqual": "LessOrEqual", "ClipByValue": "Clip"},
    **{"LogicalAnd": "And", "LogicalNot": "Not", "Select": "Where", "SelectV2": "Where"},
}
REDUCTIONS = {"Sum": "ReduceSum", "Mean": "ReduceMean", "Max": "ReduceMax", "Min": "ReduceMin", "Prod": "ReduceProd"}


def renamed(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add(RENAMED[op.type], *inputs)


def cast(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.cast(inputs[0], op.outputs[0].dtype)


def multiply(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """Older runtimes cannot multiply bytes."""
    if op.outputs[0].dtype != tf.uint8:
        return graph.add("Mul", *inputs)
    return graph.cast(graph.add("Mul", *(graph.cast(each, tf.int32) for each in inputs)), tf.uint8)


def divide_integers(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """TensorFlow rounds down, and ONNX towards zero."""
    return graph.add("Div", graph.add("Sub", inputs[0], graph.add("Mod", *inputs)), inputs[1])


def reduce(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    keeps = int(op.get_attr("keep_dims"))
    return graph.add(REDUCTIONS[op.type], inputs[0], graph.sizes(inputs[1]), keepdims=keeps, noop_with_empty_axes=1)


def argmax(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.cast(graph.add("ArgMax", inputs[0], axis=static(op.inputs[1]), keepdims=0), op.outputs[0].dtype)


def cumsum(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("CumSum", *inputs, exclusive=int(op.get_attr("exclusive")), reverse=int(op.get_attr("reverse")))


def top_k(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    values, places = graph.add_many("TopK", [inputs[0], graph.sizes(inputs[1])], [graph.new_name(), graph.new_name()])
    return [values, graph.cast(places, op.outputs[1].dtype)]


def unique(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    """Of integers."""
    outputs = [graph.new_name() for _ in range(3)]
    values, _, places = graph.add_many("Unique", [graph.cast(inputs[0], tf.int64)], outputs, sorted=0)
    return [graph.cast(values, op.outputs[0].dtype), graph.cast(places, op.outputs[1].dtype)]


def bincount(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """Without weights."""
    bins, dtype = graph.sizes(inputs[0]), op.outputs[0].dtype.as_numpy_dtype
    zeros = graph.add("Expand", np.zeros((), dtype), graph.sizes(inputs[1]))
    ones = graph.add("Expand", np.ones((), dtype), graph.add("Shape", bins))
    return graph.add("ScatterElements", zeros, bins, ones, reduction="add")


def matmul(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    flags = ("transpose_a", "transpose_b") if op.type == "MatMul" else ("adj_x", "adj_y")
    factors = []
    for value, tensor, flag in zip(inputs, op.inputs, flags, strict=True):
        *batch, rows, columns = range(tensor.shape.rank)
        factors.append(graph.transpose(value, [*batch, columns, rows]) if op.get_attr(flag) else value)
    return graph.add("MatMul", *factors)


OPERATORS: dict[str, Translate] = {
    **dict.fromkeys(RENAMED, renamed),
    **dict.fromkeys(REDUCTIONS, reduce),
    **dict.fromkeys(("MatMul", "BatchMatMulV2"), matmul),
    **dict.fromkeys(("Bincount", "DenseBincount"), bincount),
    "ArgMax": argmax,
    "Cast": cast,
    "Cumsum": cumsum,
    "FloorDiv": divide_integers,
    "Mul": multiply,
    "TopKV2": top_k,
    "Unique": unique,
}
