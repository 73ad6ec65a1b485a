"""A whole recogniser as one graph, from a clip's frames to its answer. It takes the steps of `extraction.clips`."""

from collections.abc import Callable

import tensorflow as tf

from harrec.extraction.clips import ACTIVITY_SAMPLING
from harrec.inference.recognizer import Recognizer, Voter
from harrec.perception import activity
from harrec.perception.framing import Framing
from harrec.streams.sampling import chunk_bounds
from harrec.video.recording import MAX_SECONDS

Fetch = Callable[[tf.Tensor], tf.Tensor]  # From a frame's index to that frame, uint8 `[H, W, 3]`.


def recognize(recognizer: Recognizer, count: tf.Tensor, fetch: Fetch, fps: tf.Tensor) -> dict[str, tf.Tensor]:
    """The outputs of every signature, for `count` evenly spaced frames."""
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
    views = {voter.stream.name: _features(voter, times, duration, fetch) for voter in recognizer.voters}
    decision = recognizer.decide(views, _activity(Framing.of(recognizer.settings), times, duration, fetch))
    return {
        "probabilities": decision.probabilities,
        "labels": tf.constant(recognizer.classes),
        "unknown": decision.unknown_reason != "",
        "unknown_reason": decision.unknown_reason,
    }


def _features(voter: Voter, times: tf.Tensor, duration: tf.Tensor, fetch: Fetch) -> tf.Tensor:
    loaded, stream = voter.stream, voter.stream.stream

    def rows_of(steps: tf.Tensor) -> tf.Tensor:
        prepared = loaded.prepare(_framed(steps, fetch, stream.source.framing), tf.gather(times, steps))
        return tf.transpose(loaded.embed(loaded.inputs(prepared, voter.head.both_views)), (1, 0, 2))

    rows = _chunk_by_chunk(rows_of, stream.steps(times, duration), stream.sampling.chunk, rank=3)
    return stream.backbone.pool(tf.transpose(rows, (1, 0, 2)))


def _activity(framing: Framing, times: tf.Tensor, duration: tf.Tensor, fetch: Fetch) -> tf.Tensor:
    def level_of(frames: tf.Tensor) -> tf.Tensor:
        return activity.level(activity.grids(_framed(frames, fetch, framing)[:, 0], framing))[None]

    frames = ACTIVITY_SAMPLING.frames(times, duration)[:, None]
    return tf.reduce_max(_chunk_by_chunk(level_of, frames, ACTIVITY_SAMPLING.chunk, rank=1))


def _chunk_by_chunk(function: Callable[[tf.Tensor], tf.Tensor], steps: tf.Tensor, most: int, rank: int) -> tf.Tensor:
    """Joins the function's results along their first axis. One chunk at a time keeps memory flat."""
    edges = chunk_bounds(tf.shape(steps)[0], most)
    count = tf.size(edges) - 1
    _, results = tf.while_loop(
        lambda number, _: number < count,
        lambda number, results: (number + 1, results.write(number, function(steps[edges[number] : edges[number + 1]]))),
        (0, tf.TensorArray(tf.float32, count, infer_shape=False, element_shape=[None] * rank)),
        parallel_iterations=1,
    )
    return results.concat()


def _framed(indices: tf.Tensor, fetch: Fetch, framing: Framing) -> tf.Tensor:
    distinct, positions = tf.unique(tf.reshape(indices, [-1]))
    frames = tf.map_fn(lambda index: framing.apply(fetch(index)[None])[0], distinct, fn_output_signature=tf.uint8)
    return tf.gather(frames, tf.reshape(positions, [-1, indices.shape[1]]))
