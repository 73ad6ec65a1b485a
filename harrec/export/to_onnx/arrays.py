"""Operators that shape, join and pick from arrays, and those on lists of arrays."""

import numpy as np
import tensorflow as tf

from harrec.export.to_onnx.builder import Builder, Translate, Value, element_type, integers, static

BEYOND = 2**62  # A place past either end of any axis.


def unchanged(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return inputs[0]


def shape(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """Also `Size`."""
    return graph.cast(graph.add(op.type, inputs[0]), op.outputs[0].dtype)


def reshape(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Reshape", inputs[0], graph.sizes(inputs[1]), allowzero=1)


def expand_dims(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Unsqueeze", inputs[0], graph.sizes(inputs[1]))


def squeeze(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Squeeze", inputs[0], integers(*op.get_attr("squeeze_dims")))


def transpose(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.transpose(inputs[0], static(op.inputs[1]))


def broadcast(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Expand", inputs[0], graph.sizes(inputs[1]))


def fill(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return broadcast(graph, op, inputs[::-1])


def tile(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Tile", inputs[0], graph.sizes(inputs[1]))


def pad(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """ONNX lists all that goes before, and then all that goes after."""
    amounts = graph.transpose(inputs[1], [1, 0])
    return graph.add("Pad", inputs[0], graph.sizes(amounts))


def concat(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Concat", *inputs[:-1], axis=static(op.inputs[-1]))


def stack(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    axis = op.get_attr("axis")
    return graph.add("Concat", *(graph.add("Unsqueeze", each, integers(axis)) for each in inputs), axis=axis)


def unstack(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    return [_pick(graph, inputs[0], np.array(place), op.get_attr("axis")) for place in range(len(op.outputs))]


def split(graph: Builder, op: tf.Operation, inputs: list[Value]) -> list[Value]:
    outputs = [graph.new_name() for _ in op.outputs]
    return graph.add_many("Split", [inputs[0], graph.sizes(inputs[1])], outputs, axis=static(op.inputs[2]))


def gather(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("Gather", *inputs[:2], axis=static(op.inputs[2]))


def reverse(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    (axis,) = static(op.inputs[1])
    return graph.add("Slice", inputs[0], *map(integers, (-1, -BEYOND, axis, -1)))


def plain_slice(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """A size of -1 means all the rest."""
    starts, sizes = map(graph.sizes, inputs[1:])
    stops = graph.add("Where", graph.add("Less", sizes, integers(0)), integers(BEYOND), graph.add("Add", starts, sizes))
    return graph.add("Slice", inputs[0], starts, stops)


def strided_slice(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    """What Python's brackets make. Each place in them is taken in turn."""
    value, starts, stops = inputs[:3]
    steps, axis = static(op.inputs[3]), 0

    def has(mask: str, place: int) -> bool:
        return bool(op.get_attr(f"{mask}_mask") >> place & 1)

    def bound(bounds: Value, place: int) -> Value:
        return graph.add("Gather", bounds, np.array(place)) if isinstance(bounds, str) else np.array(bounds[place])

    for place, step in enumerate(steps):
        if has("shrink_axis", place):
            value = _pick(graph, value, bound(starts, place), axis)
            continue
        if has("ellipsis", place):
            axis += op.inputs[0].shape.rank - sum(not has("new_axis", each) for each in range(len(steps)))
        elif has("new_axis", place):
            value = graph.add("Unsqueeze", value, integers(axis))
        elif not (has("begin", place) and has("end", place) and step == 1):
            first, last = (0, BEYOND) if step > 0 else (-1, -BEYOND)
            start = integers(first) if has("begin", place) else graph.sizes(bound(starts, place))
            stop = integers(last) if has("end", place) else graph.sizes(bound(stops, place))
            value = graph.add("Slice", value, start, stop, integers(axis), integers(step))
        axis += 1
    return value


def _pick(graph: Builder, value: Value, place: Value, axis: int) -> Value:
    return graph.add("Gather", value, place, axis=axis)


# A list is either read or written, and it is written in order. One that is read stays the array that it was made from.
def new_list(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("SequenceEmpty", dtype=element_type(op.get_attr("element_dtype")))


def append(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("SequenceInsert", inputs[0], inputs[2])


def read_list(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return _pick(graph, inputs[0], inputs[1], 0)


def join_list(graph: Builder, op: tf.Operation, inputs: list[Value]) -> Value:
    return graph.add("ConcatFromSequence", inputs[0], axis=0, new_axis=int(op.type == "TensorListStack"))


OPERATORS: dict[str, Translate] = {
    **dict.fromkeys(("Identity", "EnsureShape", "StopGradient", "TensorListFromTensor"), unchanged),
    **dict.fromkeys(("Shape", "Size"), shape),
    **dict.fromkeys(("TensorListStack", "TensorListConcatV2"), join_list),
    "BroadcastTo": broadcast,
    "ConcatV2": concat,
    "ExpandDims": expand_dims,
    "Fill": fill,
    "GatherV2": gather,
    "Pack": stack,
    "Pad": pad,
    "Reshape": reshape,
    "ReverseV2": reverse,
    "Slice": plain_slice,
    "SplitV": split,
    "Squeeze": squeeze,
    "StridedSlice": strided_slice,
    "TensorListGetItem": read_list,
    "TensorListReserve": new_list,
    "TensorListSetItem": append,
    "Tile": tile,
    "Transpose": transpose,
    "Unpack": unstack,
}
