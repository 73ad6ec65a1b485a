"""TensorFlow graphs that are traced once and then read from the cache, which spares importing Keras and tracing."""

import functools
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.files import digest, file_digest

Function = Callable[..., tf.Tensor]
# Making the weights constants takes as long as about this many calls lose without it.
CALLS_BEFORE_BINDING = 3
# Fusing each convolution with its bias and activation pays. TensorFlow's other rewrites only delay the first call.
REWRITES = ("pruning", "remap")


class Program:
    """A graph whose last input holds all its weights in a row. All networks of one shape share it.

    It runs in a session, which takes a stored graph as it is. Making a function of it costs half a second more, and
    gives its parts new names in each process, by which XLA would not find what it has compiled.
    """

    def __init__(self, stored: dict[str, np.ndarray], specs: Sequence[tf.TensorSpec]) -> None:
        self._specs = specs
        self._graph = tf.compat.v1.GraphDef.FromString(stored["graph"].tobytes())
        *self._inputs, self._weights, self._output = stored["names"].tobytes().decode().split()

    def with_variable(self, weights: tf.Variable) -> Function:
        """The function of the other inputs, for an export."""
        return lambda *inputs: self._as_function(*inputs, weights)

    def with_constants(self, weights: np.ndarray) -> Function:
        """The function of the other inputs, for an export that has no variables. It is laid into the caller's graph."""
        folded = self._folded(self._session({}), weights)

        def call(*inputs: tf.Tensor) -> tf.Tensor:
            shaped = map(tf.ensure_shape, inputs, (spec.shape for spec in self._specs))
            return self._imported(dict(zip(self._inputs, shaped, strict=True)) | folded)

        return call

    def with_array(self, weights: np.ndarray, may_bind: bool) -> Function:
        """The function of the other inputs. What depends on the weights alone, such as folding batch norm, is done now.

        If it `may_bind` and is called often, the results become constants, so that oneDNN lays out each kernel once.
        """
        session, calls, lock = self._session({}), itertools.count(), threading.Lock()
        folded = self._folded(session, weights)
        bound = functools.cache(lambda: self._session(folded))

        def call(*inputs: tf.Tensor) -> tf.Tensor:
            given = dict(zip(self._inputs, map(np.asarray, inputs), strict=True))
            if not (may_bind and folded) or next(calls) < CALLS_BEFORE_BINDING:
                return tf.constant(session.run(self._output, given | folded))
            with lock:
                own = bound()
            return tf.constant(own.run(self._output, given))

        return call

    def _folded(self, session: tf.compat.v1.Session, weights: np.ndarray) -> dict[str, np.ndarray]:
        names = _weights_frontier(self._graph, self._inputs, self._weights)
        return session.run({name: name for name in names}, {self._weights: weights})

    def _session(self, constants: Mapping[str, np.ndarray]) -> tf.compat.v1.Session:
        with tf.Graph().as_default() as graph:
            with tf.name_scope("bound"):
                fixed = {name: tf.constant(value) for name, value in constants.items()}
            tf.graph_util.import_graph_def(self._graph, fixed, name="")
        config = tf.compat.v1.ConfigProto()
        config.graph_options.rewrite_options.optimizers.extend(REWRITES)
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        return tf.compat.v1.Session(graph=graph, config=config)

    @functools.cached_property
    def _as_function(self) -> Function:
        def imported(*inputs: tf.Tensor) -> tf.Tensor:
            return self._imported(dict(zip([*self._inputs, self._weights], inputs, strict=True)))

        return tf.function(imported, self._specs, autograph=False)

    def _imported(self, given: Mapping[str, Any]) -> tf.Tensor:
        """Adds to the current graph the nodes that lead from the `given` tensors to the output."""
        needed, nodes, used = {_node_of(self._output)}, [], dict[str, tf.Tensor]()
        for node in reversed(self._graph.node):
            if node.name in needed:
                nodes.append(node)
                sources = set(map(_full_name, node.input))
                used |= {name: tf.convert_to_tensor(given[name]) for name in sorted(sources) if name in given}
                needed |= {_node_of(name) for name in sources if name not in given}
        body = tf.compat.v1.GraphDef(node=nodes[::-1], library=self._graph.library, versions=self._graph.versions)
        return tf.graph_util.import_graph_def(body, used, [self._output])[0]


def _node_of(tensor: str) -> str:
    return tensor.removeprefix("^").partition(":")[0]


def _full_name(tensor: str) -> str:
    return tensor if ":" in tensor else f"{tensor}:0"


def _weights_frontier(graph: tf.compat.v1.GraphDef, inputs: Sequence[str], weights: str) -> list[str]:
    """The tensors that are made from `weights` alone, and that meet what is made from `inputs`."""
    from_inputs, from_weights = set(map(_node_of, inputs)), {_node_of(weights)}
    frontier = set()
    for node in graph.node:  # Each comes after those that feed it.
        sources = set(map(_node_of, node.input))
        if sources & from_inputs:
            from_inputs.add(node.name)
            frontier |= {_full_name(name) for name in node.input if _node_of(name) in from_weights}
        elif sources & from_weights:
            from_weights.add(node.name)
    return sorted(frontier)


_loaded: dict[str, Program] = {}
_lock = threading.RLock()  # Tracing is not safe on several threads at once.


def program(cache: Cache, key: Any, specs: Sequence[tf.TensorSpec], define: Callable[[], Function]) -> Program:
    """The function that `define` gives, as a graph over tensors of `specs`. `define` is called only on a miss.

    The function must take its weights as its last argument. `key` is all else that shapes it.
    """
    name = digest(_code_version(), key, [repr(spec) for spec in specs])
    with _lock, tf.init_scope():  # The caller may be in the middle of tracing an export.
        if name not in _loaded:
            _loaded[name] = Program(cache.get("programs", name, lambda: _trace(define(), specs)), specs)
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
