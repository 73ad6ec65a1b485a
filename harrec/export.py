"""Write a run's recogniser as one SavedModel that needs only TensorFlow."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from harrec import run_folder, saving
from harrec.errors import HarrecError
from harrec.inputs.feeding import framer
from harrec.inputs.sampling import chunk_bounds
from harrec.recognizer import Recognizer
from harrec.runtime import Machine
from harrec.settings import Settings
from harrec.streams.base import Sensor
from harrec.video.reader import MAX_SECONDS

Fetch = Callable[[tf.Tensor], tf.Tensor]  # From a frame's index to that frame, uint8 `[H, W, 3]`.


def export(run_dir: Path, output: Path | None = None, xla: bool = True) -> Path:
    """Exports in float32, whatever the run trained in. An earlier export is replaced only once the new one is whole."""
    output = output or run_dir / run_folder.SAVED_MODEL
    if output.is_file() or (output.exists() and any(output.iterdir()) and not (output / "saved_model.pb").exists()):
        raise HarrecError(f"{output} holds something other than a SavedModel. Choose another --output.")
    recognizer = saving.load(run_dir, Machine(xla=xla))
    recognizer.settings.require_exportable()
    module = tf.Module()
    module.weights = [
        v.value for s in recognizer.streams for net in s.networks.values() for v in net.tensors().values()
    ]
    module.heads = [list(stream.fitted.values()) for stream in recognizer.streams]
    module.novelty = recognizer.novelty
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

    module.serve, module.serve_jpeg = serve, serve_jpeg
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent) as scratch:
            new, old = Path(scratch) / "new", Path(scratch) / "old"
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(module, str(new), {"serving_default": serve, "serving_jpeg": serve_jpeg}, options)
            if output.exists():
                output.rename(old)
            new.rename(output)
    except (OSError, tf.errors.OpError) as error:
        raise HarrecError(f"Cannot write {output}. Free some space or choose another place.") from error
    return output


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
    probabilities, unknown, _ = recognizer.decide(features)
    return {"probabilities": probabilities, "labels": tf.constant(recognizer.classes), "unknown": unknown}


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
