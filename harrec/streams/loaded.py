"""A stream with its weights, ready to run on this machine."""

import functools
import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.programs import Function, Program, program
from harrec.core.runtime import Machine
from harrec.streams.backbones import Backbone, I3DBackbone
from harrec.streams.stream import Stream, to_json

if TYPE_CHECKING:
    from harrec.networks.unit import Network

PREPARED = tf.TensorSpec([None, None, None, 3], tf.uint8)


@dataclass(frozen=True)
class Weights:
    backbone: Mapping[str, np.ndarray]
    segmenter: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class LoadedStream:
    """Every route to a label calls `prepare`, `inputs` and `embed`. They take clips of any size and length."""

    stream: Stream
    weights: Weights
    machine: Machine
    cache: Cache  # For the traced graphs.
    bind: Callable[[Program, np.ndarray], Function] | None = None  # How an export gives a graph its weights.
    _busy: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def name(self) -> str:
        return self.stream.name

    def prepare(self, frames: tf.Tensor, times: tf.Tensor) -> tf.Tensor:
        """Framed uint8 RGB `[steps, K, H, W, 3]` and its float64 times `[steps, K]` to uint8 `[steps, h, w, 3]`."""
        return self._prepare(tf.convert_to_tensor(frames), tf.convert_to_tensor(times))

    def inputs(self, prepared: tf.Tensor, mirrored: bool) -> tf.Tensor:
        """`Stream.inputs`, in graph mode."""
        return _traced_inputs(self.stream, mirrored)(prepared)

    def embed(self, inputs: tf.Tensor) -> tf.Tensor:
        """What the network sees, `[V, T, H, W, C]`, to float32 rows `[V, R, ...]`."""
        length = inputs.shape[1] if self.machine.device == "gpu" else None  # There XLA compiles for one at a time.
        with self._busy:  # Two chunks at once would need twice the memory. Another stream's may run meanwhile.
            return self._embedder(length)(inputs)

    def load_graphs(self) -> tuple[Function, Function]:
        """Does now what the first `prepare` and `embed` on a CPU would."""
        return self._prepare, self._embedder(None)

    @functools.cached_property
    def steps_key(self) -> list[Any]:
        """All but the frames that decides what `prepare` gives."""
        return [to_json(self.stream.source), fingerprint(_by_name(self.weights.segmenter))]

    @functools.cached_property
    def rows_key(self) -> list[Any]:
        """All but the prepared steps that decides what `embed` gives."""
        stream = self.stream
        length = stream.sampling.chunk if stream.sampling.loops else None
        parts = [to_json(stream.view), to_json(stream.backbone)]
        return [*parts, length, self.machine.policy, fingerprint(_by_name(self.weights.backbone))]

    @functools.cached_property
    def _prepare(self) -> Function:
        source, machine, weights = self.stream.source, self.machine, _by_name(self.weights.segmenter)

        def prepare(frames: tf.Tensor, times: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
            return source.prepare(frames, times, _unflattened(flat, weights), machine)

        if not source.is_worth_tracing:
            return lambda frames, times: source.prepare(frames, times, weights, machine)
        frames = tf.TensorSpec([None, source.frames_a_step, None, None, 3], tf.uint8)
        specs = [frames, tf.TensorSpec(frames.shape[:2], tf.float64)]
        return self._function(
            [to_json(source), machine.device, machine.xla], specs, weights, lambda: prepare, may_bind=False
        )

    def _embedder(self, length: int | None) -> Function:
        if length not in self._embedders:
            self._embedders[length] = self._new_embedder(length)
        return self._embedders[length]

    @functools.cached_property
    def _embedders(self) -> dict[int | None, Function]:
        return {}

    def _new_embedder(self, length: int | None) -> Function:
        view, backbone, machine = self.stream.view, self.stream.backbone, self.machine
        weights = _by_name(self.weights.backbone)

        def define() -> Function:
            from harrec.networks import tensors

            network = empty_network(backbone, machine)

            def embed(inputs: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
                with tensors.using(network, _unflattened(flat, weights)):
                    return backbone.rows(network, backbone.maps(network, inputs), view.motion(inputs))

            return tf.function(embed, autograph=False, jit_compile=True) if machine.device == "gpu" else embed

        key = [type(view).__name__, to_json(backbone), machine.device, machine.policy]
        return self._function(
            key, [tf.TensorSpec([None, length, *view.shape])], weights, define, machine.device == "cpu"
        )

    def _function(
        self,
        key: Any,
        specs: list[tf.TensorSpec],
        weights: Mapping[str, np.ndarray],
        define: Callable[[], Function],
        may_bind: bool,
    ) -> Function:
        """The weights travel as one vector, since hundreds of arguments would slow every trace of a caller."""
        shapes = {name: array.shape for name, array in weights.items()}
        flat = np.concatenate([np.zeros(0, np.float32), *(array.ravel() for array in weights.values())])
        traced = program(self.cache, [key, shapes], [*specs, tf.TensorSpec(flat.shape)], define)
        if self.bind:
            return self.bind(traced, flat)
        return traced.with_array(flat, may_bind)


def empty_network(backbone: Backbone, machine: Machine) -> "Network":
    """A network to trace with and to check weights against. Its own weights are never changed."""
    if isinstance(backbone, I3DBackbone):  # Streams that only pool differently share one.
        backbone = I3DBackbone(backbone.channels, backbone.width, blocks=())
    return _built(backbone, Machine(machine.device, machine.policy))


@functools.lru_cache(4)
def _built(backbone: Backbone, machine: Machine) -> "Network":
    with tf.init_scope():
        return backbone.build(machine)


@functools.lru_cache(16)
def _traced_inputs(stream: Stream, mirrored: bool) -> Function:
    return tf.function(lambda prepared: stream.inputs(prepared, mirrored), [PREPARED], autograph=False)


def _by_name(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: arrays[name] for name in sorted(arrays)}


def _unflattened(flat: tf.Tensor, like: Mapping[str, np.ndarray]) -> dict[str, tf.Tensor]:
    parts = tf.split(flat, [array.size for array in like.values()]) if like else []
    return {name: tf.reshape(part, array.shape) for (name, array), part in zip(like.items(), parts, strict=True)}


def fingerprint(arrays: Mapping[str, np.ndarray]) -> str:
    """A hash of the values, in their order."""
    total = hashlib.sha256()
    for array in arrays.values():
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()
