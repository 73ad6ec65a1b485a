"""Translate whole graphs, with their calls, branches and loops."""

from collections.abc import Sequence

import onnx
import tensorflow as tf
from onnx import helper
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph

from harrec.export.to_onnx import arithmetic, arrays, images
from harrec.export.to_onnx.builder import Builder, Translate, Value, description, integers, static
from harrec.export.to_onnx.rewrites import REWRITES

OPSET, FILE_VERSION = 18, 8  # The first operator set whose `Resize` has anti-aliasing.


def translate(function: tf.types.experimental.ConcreteFunction) -> onnx.ModelProto:
    """`function` takes named tensors, returns a dict of tensors, and uses no variables."""
    graph, names = Builder(), [tensor.op.name for tensor in function.inputs]
    results = _inline_traced(graph, function, names)
    outputs = list(map(description, sorted(function.structured_outputs), function.outputs))
    main = graph.finish(list(map(description, names, function.inputs)), results, outputs)
    return helper.make_model(main, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=FILE_VERSION)


def _inline_traced(
    graph: Builder, function: tf.types.experimental.ConcreteFunction, arguments: Sequence[Value]
) -> list[Value]:
    with tf.Graph().as_default():  # `_function` finds those that it calls here.
        function.add_to_graph()
        return _inline(graph, function.graph, arguments)


def _inline(graph: Builder, function: tf.Graph, arguments: Sequence[Value]) -> list[Value]:
    """Adds what the graph of a function does to `graph`, and returns the values of its outputs."""
    values = {tensor.name: value for tensor, value in zip(function.inputs, arguments, strict=True)}
    for op in function.get_operations():
        if not op.outputs or op.type == "Placeholder":
            continue
        if op.type == "Const":
            values[op.outputs[0].name] = tf.make_ndarray(op.get_attr("value"))
            continue
        inputs = [values[tensor.name] for tensor in op.inputs]
        for check in (each for each in op.control_inputs if each.type == "Assert"):
            inputs[0] = _checked(graph, inputs[0], values[check.inputs[0].name], static(check.inputs[1]).decode())
        results = OPERATORS[op.type](graph, op, inputs)
        # Further outputs, such as the lengths of a list's items, are used only by gradients.
        for tensor, value in zip(op.outputs, results if isinstance(results, list) else [results], strict=False):
            values[tensor.name] = value
            graph.describe(value, tensor)
    return [values[tensor.name] for tensor in function.outputs]


def _checked(graph: Builder, value: Value, holds: Value, message: str) -> Value:
    """ONNX cannot assert. It can fail to pick the second of one item, and then it names the node that tried."""
    place = graph.cast(graph.add("Not", holds), tf.int64)
    return graph.add("Gather", graph.add("Unsqueeze", value, integers(0)), place, name=message)


def _function(op: tf.Operation, attribute: str, arguments: Sequence[tf.Tensor]) -> tf.Graph:
    """The graph that an attribute names, with what is known of the shapes of its arguments."""
    definition = tf.compat.v1.get_default_graph()._get_function(op.get_attr(attribute).name).cached_definition
    return function_def_to_graph(definition, input_shapes=[tensor.shape for tensor in arguments])


def _call(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    return _inline(graph, _function(op, "f", op.inputs), inputs)


def _rewrite(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    specs = [tf.TensorSpec(tensor.shape, tensor.dtype) for tensor in op.inputs]
    traced = tf.function(lambda *given: REWRITES[op.type](*given), autograph=False).get_concrete_function(*specs)
    return _inline_traced(graph, traced, inputs)


def _branch(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    branches = {}
    for side in ("then_branch", "else_branch"):
        inner, function = graph.inner(), _function(op, side, op.inputs[1:])
        outputs = [description(inner.new_name(), tensor) for tensor in op.outputs]
        branches[side] = inner.finish([], _inline(inner, function, inputs[1:]), outputs)
    return graph.add_many("If", inputs[:1], [graph.new_name() for _ in op.outputs], **branches)


def _loop(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    """TensorFlow hands on all that the body uses. Here only what changes is, so that weights stay constants."""
    condition, body, inner = _function(op, "cond", op.outputs), _function(op, "body", op.outputs), graph.inner()
    changing = [place for place, tensor in enumerate(body.outputs) if _origin(tensor) is not body.inputs[place]]

    def replacing(values: Sequence[Value]) -> list[Value]:
        new = dict(zip(changing, values, strict=True))
        return [new.get(place, value) for place, value in enumerate(inputs)]

    def described(first: Sequence[tf.TensorSpec]) -> list[onnx.ValueInfoProto]:
        return [description(inner.new_name(), each) for each in (*first, *(op.outputs[place] for place in changing))]

    count, goes_on = tf.TensorSpec([], tf.int64), tf.TensorSpec([], tf.bool)
    before, after = described([count, goes_on]), described([goes_on])
    results = _inline(inner, body, replacing([each.name for each in before[2:]]))
    step = inner.finish(before, [*_inline(inner, condition, results), *(results[place] for place in changing)], after)
    start = ["", *_inline(graph, condition, inputs), *(inputs[place] for place in changing)]
    return replacing(graph.add_many("Loop", start, [graph.new_name() for _ in changing], body=step))


def _origin(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor


OPERATORS: dict[str, Translate] = {
    **arithmetic.OPERATORS,
    **arrays.OPERATORS,
    **images.OPERATORS,
    **dict.fromkeys(REWRITES, _rewrite),
    **dict.fromkeys(("PartitionedCall", "StatefulPartitionedCall"), _call),
    **dict.fromkeys(("If", "StatelessIf"), _branch),
    **dict.fromkeys(("While", "StatelessWhile"), _loop),
}
