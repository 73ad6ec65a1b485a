"""TensorFlow graphs that are traced once and then read from the cache, which spares importing Keras and tracing."""

import functools
import itertools
import threading
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.files import digest, file_digest

Function = Callable[..., tf.Tensor]
# Making the weights constants takes as long as about this many calls lose without it.
CALLS_BEFORE_BINDING = 6


class Program:
    """A graph whose last input holds all its weights in a row. All networks of one shape share it."""

    def __init__(self, stored: dict[str, np.ndarray]) -> None:
        graph = tf.compat.v1.GraphDef.FromString(stored["graph"].tobytes())
        self._imported = tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(graph, name=""), [])
        *self._inputs, self._output = stored["names"].tobytes().decode().split()

    def with_variable(self, weights: tf.Variable) -> Function:
        """The function of the other inputs, for an export."""
        with tf.init_scope():
            whole = self._whole
        return lambda *inputs: whole(*inputs, weights)

    def with_array(self, weights: np.ndarray, may_bind: bool) -> Function:
        """The function of the other inputs. What depends on the weights alone, such as folding batch norm, is done now.

        If it `may_bind` and is called often, the results become constants, so that oneDNN lays out each kernel once.
        """
        with _lock:
            names = _weights_frontier(self._imported.graph, self._inputs[:-1], self._inputs[-1:])
            folded = self._imported.prune(self._inputs[-1:], names)(tf.constant(weights)) if names else []
            rest = self._imported.prune([*self._inputs[:-1], *names], self._output)
        calls, bound = itertools.count(), functools.cache(lambda: _bind(rest, folded))

        def call(*inputs: tf.Tensor) -> tf.Tensor:
            if not (may_bind and names) or next(calls) < CALLS_BEFORE_BINDING:
                return rest(*inputs, *folded)
            with _lock:
                function = bound()
            return function(*inputs)

        return call

    @functools.cached_property
    def _whole(self) -> Function:
        return self._imported.prune(self._inputs, self._output)


def _weights_frontier(graph: tf.Graph, inputs: Sequence[str], weights: Sequence[str]) -> list[str]:
    """The tensors that are made from `weights` alone, and that meet what is made from `inputs`."""
    from_inputs, from_weights = ({graph.get_tensor_by_name(name).op for name in names} for names in (inputs, weights))
    frontier: dict[str, None] = {}
    for operation in graph.get_operations():  # Each comes after those that feed it.
        sources = {tensor.op for tensor in operation.inputs}
        if sources & from_inputs:
            from_inputs.add(operation)
            frontier |= {tensor.name: None for tensor in operation.inputs if tensor.op in from_weights}
        elif sources & from_weights:
            from_weights.add(operation)
    return list(frontier)


def _bind(function: Any, values: Sequence[tf.Tensor]) -> Function:
    """A graph function with its last inputs fixed."""
    graph, names = function.graph.as_graph_def(), [tensor.name for tensor in function.inputs]

    def with_constants(*inputs: tf.Tensor) -> tf.Tensor:
        given = dict(zip(names, [*inputs, *(tf.constant(value.numpy()) for value in values)], strict=True))
        return tf.graph_util.import_graph_def(graph, given, [function.outputs[0].name])[0]

    specs = [tf.TensorSpec.from_tensor(tensor) for tensor in function.inputs[: -len(values)]]
    return tf.compat.v1.wrap_function(with_constants, specs)


_loaded: dict[str, Program] = {}
_lock = threading.RLock()  # Tracing is not safe on several threads at once.


def program(cache: Cache, key: Any, specs: Sequence[tf.TensorSpec], define: Callable[[], Function]) -> Program:
    """The function that `define` gives, as a graph over tensors of `specs`. `define` is called only on a miss.

    The function must take its weights as its last argument. `key` is all else that shapes it.
    """
    name = digest(_code_version(), key, [repr(spec) for spec in specs])
    with _lock, tf.init_scope():  # The caller may be in the middle of tracing an export.
        if name not in _loaded:
            _loaded[name] = Program(cache.get("programs", name, lambda: _trace(define(), specs)))
    return _loaded[name]


def _trace(function: Function, specs: Sequence[tf.TensorSpec]) -> dict[str, np.ndarray]:
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    return {
        "graph": np.frombuffer(traced.graph.as_graph_def().SerializeToString(), np.uint8),
        "names": np.frombuffer(
            " ".join(tensor.name for tensor in (*traced.inputs, *traced.outputs)).encode(), np.uint8
        ),
    }


@functools.cache
def _code_version() -> str:
    """Any change to harrec or its libraries gives new graphs."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(tf.__version__, metadata.version("keras"), [file_digest(path) for path in sources])
