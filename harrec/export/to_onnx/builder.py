"""An ONNX graph in the making."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import tensorflow as tf
from onnx import helper, numpy_helper

Value = str | np.ndarray  # The name of a tensor in this graph or one round it, or a constant.


class Builder:
    """The main graph, or the body of a loop or branch."""

    def __init__(self, main: "Builder | None" = None) -> None:
        self._main: Builder = main or self
        self._numbers = itertools.count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[tuple[Any, ...], onnx.TensorProto] = {}
        self._described: dict[str, onnx.ValueInfoProto] = {}

    def inner(self) -> "Builder":
        return Builder(self._main)

    def new_name(self) -> str:
        return f"t{next(self._main._numbers)}"

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> Value:
        """Adds a node, and returns its output. An optional input is left out by giving ""."""
        return self.add_many(operator, inputs, [self.new_name()], **attributes)[0]

    def add_many(self, operator: str, inputs: Sequence[Value], outputs: list[str], **attributes: Any) -> list[Value]:
        self._nodes.append(helper.make_node(operator, list(map(self._name_of, inputs)), outputs, **attributes))
        return list(outputs)

    def cast(self, value: Value, dtype: tf.DType) -> Value:
        if isinstance(value, str):
            return self.add("Cast", value, to=element_type(dtype))
        return value.astype(dtype.as_numpy_dtype)

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        return self.add("Transpose", value, perm=order) if isinstance(value, str) else value.transpose(order)

    def sizes(self, value: Value) -> Value:
        """Sizes, axes or places as ONNX wants them: an int64 vector."""
        if isinstance(value, str):
            return self.add("Reshape", self.cast(value, tf.int64), integers(-1))
        return integers(*value.flat)

    def describe(self, value: Value, like: tf.Tensor) -> None:
        """Passes on what TensorFlow knows of a shape. ONNX Runtime could not infer it, and needs it to optimise."""
        if isinstance(value, str) and like.dtype != tf.variant:
            self._described[value] = description(value, like)

    def finish(
        self, inputs: Sequence[onnx.ValueInfoProto], results: Sequence[Value], outputs: Sequence[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        """The graph whose `outputs` hold these `results`, without the nodes that they do not need."""
        for result, output in zip(results, outputs, strict=True):
            self.add_many("Identity", [result], [output.name])
        needed, nodes = {output.name for output in outputs}, []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                nodes.append(node)
                needed.update(_sources(node))
        constants = [each for each in self._constants.values() if each.name in needed]
        described = [self._described[name] for node in nodes for name in node.output if name in self._described]
        return helper.make_graph(nodes[::-1], self.new_name(), inputs, outputs, constants, value_info=described)

    def _name_of(self, value: Value) -> str:
        """ONNX Runtime optimises a constant only in its own graph. 3D kernels gain nothing by it, so are shared."""
        if isinstance(value, str):
            return value
        constants = self._main._constants if value.ndim == 5 else self._constants
        key = value.dtype, value.shape, value.tobytes()
        if key not in constants:
            constants[key] = numpy_helper.from_array(value, self.new_name())
        return constants[key].name


# It adds what an operation does, given the values of its inputs, and returns those of its outputs.
Translate = Callable[[Builder, tf.Operation, list[Value]], Value | list[Value]]


def integers(*numbers: int) -> np.ndarray:
    return np.array(numbers, np.int64)


def static(tensor: tf.Tensor) -> Any:
    """A tensor that does not depend on the graph's inputs, as a Python number or list."""
    return np.asarray(tf.get_static_value(tensor)).tolist()


def element_type(dtype: tf.DType) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype.as_numpy_dtype))


def description(name: str, like: tf.Tensor) -> onnx.ValueInfoProto:
    if like.dtype == tf.variant:  # A list of tensors, whose type ONNX Runtime infers.
        return onnx.ValueInfoProto(name=name)
    return helper.make_tensor_value_info(
        name, element_type(like.dtype), None if like.shape.rank is None else like.shape
    )


def _sources(node: onnx.NodeProto) -> Iterator[str]:
    """A loop or a branch also uses whatever its nodes do."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _sources(inner)
