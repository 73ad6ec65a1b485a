"""Write a run's recogniser as one SavedModel that needs only TensorFlow."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from harrec import saving
from harrec.errors import HarrecError
from harrec.files import WriteError
from harrec.inputs.feeding import framer
from harrec.inputs.sampling import chunk_bounds
from harrec.outputs import Outputs, finish_moving
from harrec.recognizer import Recognizer
from harrec.run_record import EXPORT_FILES, RUN_FILES, SAVED_MODEL
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Sensor
from harrec.video.reader import MAX_SECONDS

Fetch = Callable[[tf.Tensor], tf.Tensor]  # From a frame's index to that frame, uint8 `[H, W, 3]`.


def export_into_run(run_dir: Path, xla: bool) -> Path:
    """The caller holds the run folder's lock."""
    return _export(run_dir, RUN_FILES, run_dir / SAVED_MODEL, xla)


def export_elsewhere(run_dir: Path, output: Path, xla: bool) -> Path:
    """An earlier export is replaced, and whatever lies beside it stays."""
    outputs = Outputs("a SavedModel")
    is_other = output.is_dir() and not outputs.wrote_in(output) and any(output.glob("[!.]*"))
    if output.is_file() or (is_other and not (output / "saved_model.pb").exists()):
        raise HarrecError(f"{output} holds something other than a SavedModel. Choose another --output.")
    return _export(run_dir, outputs, output, xla)


def _export(run_dir: Path, outputs: Outputs, folder: Path, xla: bool) -> Path:
    """Exports in float32, whatever the run trained in."""
    finish_moving(folder)
    outputs.require(*(folder / name for name in EXPORT_FILES))
    recognizer = saving.load(run_dir, Machine(xla=False))
    recognizer.settings.require_exportable()
    module = tf.Module()
    module.weights = [
        v.value for s in recognizer.streams for net in s.networks.values() for v in net.tensors().values()
    ]
    module.heads = [list(stream.fitted.values()) for stream in recognizer.streams]
    module.novelty = recognizer.novelty
    # TensorFlow Serving turns XLA off unless it is told otherwise, so the default signatures do without it.
    module.serve, module.serve_jpeg = _servers(recognizer)
    signatures = {"serving_default": module.serve, "serving_jpeg": module.serve_jpeg}
    if xla:
        streams = tuple(stream.with_xla() for stream in recognizer.streams)
        module.serve_xla, module.serve_jpeg_xla = _servers(dataclasses.replace(recognizer, streams=streams))
        signatures |= {"serving_xla": module.serve_xla, "serving_jpeg_xla": module.serve_jpeg_xla}
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with outputs.folder(folder) as drafts:
        try:
            tf.saved_model.save(module, str(drafts), signatures, options)
        except tf.errors.OpError as error:
            raise WriteError(folder, "TensorFlow could not save it") from error
    return folder


def _servers(recognizer: Recognizer) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The functions that take frames and JPEGs."""
    fps = tf.TensorSpec([], tf.float32, "fps")

    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 3], tf.uint8, "frames"), fps], autograph=False)
    def serve(frames: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        count = tf.shape(frames)[0] * tf.cast(tf.size(frames, tf.int64) > 0, tf.int32)
        return _recognize(recognizer, count, lambda index: frames[index], fps)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "jpegs"), fps], autograph=False)
    def serve_jpeg(jpegs: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        def fetch(index: tf.Tensor) -> tf.Tensor:
            return tf.io.decode_jpeg(jpegs[index], channels=3, dct_method="INTEGER_ACCURATE")

        return _recognize(recognizer, tf.size(jpegs), fetch, fps)

    return serve, serve_jpeg


def _recognize(recognizer: Recognizer, count: tf.Tensor, fetch: Fetch, fps: tf.Tensor) -> dict[str, tf.Tensor]:
    rate, length = tf.cast(fps, tf.float64), tf.cast(count, tf.float64)
    checks = [
        tf.debugging.Assert(count > 0, ["The clip is empty: give at least one frame of at least one pixel."]),
        tf.debugging.Assert(
            (rate > 0) & tf.math.is_finite(rate) & (length <= MAX_SECONDS * rate),
            ["fps must be the clip's frame rate, above 0. It is", fps],
        ),
    ]
    with tf.control_dependencies(checks):
        times, duration = tf.range(length, dtype=tf.float64) / rate, length / rate
    features = {stream.name: _embed(stream, times, duration, fetch) for stream in recognizer.sensors}
    probabilities, reason, _ = recognizer.decide(features)
    labels = tf.constant(recognizer.classes)
    return {"probabilities": probabilities, "labels": labels, "unknown": reason != "", "unknown_reason": reason}


def _embed(stream: Sensor, times: tf.Tensor, duration: tf.Tensor, fetch: Fetch) -> tf.Tensor:
    """The graph's form of `streams.windows`: the same steps, one chunk at a time."""
    graph = stream.graph
    steps = graph.sample(times, duration)
    edges = chunk_bounds(tf.shape(steps)[0], stream.chunk)

    def embed(number: tf.Tensor) -> tf.Tensor:
        chunk = steps[edges[number] : edges[number + 1]]
        prepared = graph.prepare(_framed(chunk, fetch, stream.settings), tf.gather(times, chunk))
        return graph.rows(graph.inputs(prepared))

    width = graph.embed.get_concrete_function().output_shapes[1]
    rows = tf.TensorArray(tf.float32, tf.size(edges) - 1, infer_shape=False, element_shape=[None, width])
    _, rows = tf.while_loop(
        lambda number, _: number < tf.size(edges) - 1,
        lambda number, rows: (number + 1, rows.write(number, embed(number))),
        (0, rows),
        parallel_iterations=1,
    )
    return tf.ensure_shape(rows.concat(), [None, width])


def _framed(indices: tf.Tensor, fetch: Fetch, settings: Settings) -> tf.Tensor:
    distinct, positions = tf.unique(tf.reshape(indices, [-1]))
    frames = tf.map_fn(lambda index: framer(settings)(fetch(index)[None])[0], distinct, fn_output_signature=tf.uint8)
    return tf.gather(frames, tf.reshape(positions, [-1, indices.shape[1]]))
