"""Write a recogniser as one SavedModel that needs only TensorFlow."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from harrec.core.files import WriteError, digest
from harrec.core.programs import Function, Program
from harrec.export.framing import frame_chunk
from harrec.export.serving import FPS, FRAMES, count_frames, recognize
from harrec.heads.novelty import Novelty
from harrec.inference.recognizer import Recognizer, Voter
from harrec.perception.framing import Framing
from harrec.streams.loaded import fingerprint

JPEGS = tf.TensorSpec([None], tf.string, "jpegs")


def write_saved_model(recognizer: Recognizer, folder: Path, xla: bool) -> None:
    """`recognizer` must be built for a CPU, in float32 and without XLA. `xla` adds the signatures that use it."""
    module = tf.Module()
    stored: dict[str, tf.Variable] = {}

    def as_variable(array: np.ndarray) -> tf.Variable:
        """Equal arrays, such as the weights of two frozen streams, are stored once."""
        name = digest(array.shape, str(array.dtype), fingerprint({"": array}))
        if name not in stored:
            with tf.init_scope():
                stored[name] = tf.Variable(array, trainable=False)
        return stored[name]

    def as_variables(arrays: Mapping[str, np.ndarray]) -> dict[str, tf.Variable]:
        return {name: as_variable(array) for name, array in arrays.items()}

    def bind(program: Program, weights: np.ndarray) -> Function:
        return program.with_variable(as_variable(weights))

    def with_variables(voter: Voter) -> Voter:
        head = dataclasses.replace(voter.head, arrays=as_variables(voter.head.arrays))
        return Voter(dataclasses.replace(voter.stream, bind=bind), head, voter.weight)

    novelty = recognizer.novelty and Novelty(**as_variables(vars(recognizer.novelty)))
    recognizer = dataclasses.replace(recognizer, voters=tuple(map(with_variables, recognizer.voters)), novelty=novelty)
    # TensorFlow Serving turns XLA off unless it is told otherwise, so the default signatures do without it.
    module.serve, module.serve_jpeg = _servers(recognizer)
    signatures = {"serving_default": module.serve, "serving_jpeg": module.serve_jpeg}
    if xla:
        compiled = dataclasses.replace(recognizer, voters=tuple(map(_with_xla, recognizer.voters)))
        module.serve_xla, module.serve_jpeg_xla = _servers(compiled)
        signatures |= {"serving_xla": module.serve_xla, "serving_jpeg_xla": module.serve_jpeg_xla}
    module.stored = list(stored.values())
    try:
        tf.saved_model.save(
            module, str(folder), signatures, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        )
    except tf.errors.OpError as error:
        raise WriteError(folder, "TensorFlow could not save it") from error


def _with_xla(voter: Voter) -> Voter:
    machine = dataclasses.replace(voter.stream.machine, xla=True)
    return dataclasses.replace(voter, stream=dataclasses.replace(voter.stream, machine=machine))


def _servers(recognizer: Recognizer) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The functions that take frames and JPEGs. They share one graph, to which each gives none of the other kind."""
    for voter in recognizer.voters:
        voter.stream.load_graphs()  # That makes their variables, which must be there before saving traces these.

    @tf.function(input_signature=[FRAMES, JPEGS, FPS], autograph=False)
    def answer(frames: tf.Tensor, jpegs: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        def framed(indices: tf.Tensor, framing: Framing) -> tf.Tensor:
            return _traced_framing(framing)(frames, jpegs, indices)

        return recognize(recognizer, framed, count_frames(frames) + tf.size(jpegs), fps)

    @tf.function(input_signature=[FRAMES, FPS], autograph=False)
    def serve(frames: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(frames, tf.constant([], tf.string), fps)

    @tf.function(input_signature=[JPEGS, FPS], autograph=False)
    def serve_jpeg(jpegs: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer(tf.zeros([0, 0, 0, 3], tf.uint8), jpegs, fps)

    return serve, serve_jpeg


@functools.cache
def _traced_framing(framing: Framing) -> Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]:
    """`frame_chunk` of frames or JPEGs. All streams and signatures share one trace."""

    @tf.function(input_signature=[FRAMES, JPEGS, tf.TensorSpec([None], tf.int32)], autograph=False)
    def framed(frames: tf.Tensor, jpegs: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        def fetch(index: tf.Tensor) -> tf.Tensor:
            return tf.cond(
                tf.size(jpegs) > 0,
                lambda: tf.io.decode_jpeg(jpegs[index], channels=3, dct_method="INTEGER_ACCURATE"),
                lambda: frames[index],
            )

        return frame_chunk(fetch, indices, framing)

    return framed
