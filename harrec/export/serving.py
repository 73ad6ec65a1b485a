"""A whole recogniser as one graph, from a clip's frames to its answer. It takes the steps of `extraction.clips`."""

import math
from collections.abc import Callable

import tensorflow as tf

from harrec.heads.novelty import KNOWN, REASONS
from harrec.inference.recognizer import Recognizer, Voter
from harrec.perception import activity
from harrec.perception.framing import Framing
from harrec.streams.sampling import activity_frames, chunk_bounds
from harrec.video.recording import MAX_SECONDS

Framed = Callable[[tf.Tensor, Framing], tf.Tensor]  # From the indices of a chunk's frames to their framed pictures.

FRAMES, FPS = tf.TensorSpec([None, None, None, 3], tf.uint8, "frames"), tf.TensorSpec([], tf.float32, "fps")


def count_frames(frames: tf.Tensor) -> tf.Tensor:
    """Frames without pixels do not count."""
    return tf.where(tf.size(frames, tf.int64) > 0, tf.shape(frames)[0], 0)


def recognize(recognizer: Recognizer, framed: Framed, count: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
    """An export's outputs, for `count` evenly spaced frames."""
    rate, length = tf.cast(fps, tf.float64), tf.cast(count, tf.float64)
    is_rate = (rate > 0) & (rate < math.inf) & (length <= MAX_SECONDS * rate)
    checks = [
        tf.debugging.Assert(count > 0, ["The clip is empty: give at least one frame of at least one pixel."]),
        tf.debugging.Assert(is_rate, ["fps must be the clip's frame rate, above 0."]),
    ]
    with tf.control_dependencies(checks):
        rate = tf.identity(rate)
    times, duration = tf.range(length, dtype=tf.float64) / rate, length / rate
    views = {voter.stream.name: _features(voter, times, duration, framed) for voter in recognizer.voters}
    decision = recognizer.decide(views, _activity(Framing.of(recognizer.settings), times, duration, framed))
    return {
        "probabilities": decision.probabilities,
        "labels": tf.constant(recognizer.classes),
        "unknown": decision.reason != KNOWN,
        "unknown_reason": tf.gather(REASONS, decision.reason),
    }


def _features(voter: Voter, times: tf.Tensor, duration: tf.Tensor, framed: Framed) -> tf.Tensor:
    loaded, stream = voter.stream, voter.stream.stream

    def rows_of(steps: tf.Tensor) -> tf.Tensor:
        frames = framed(tf.reshape(steps, [-1]), stream.source.framing)
        by_step = tf.reshape(frames, [-1, steps.shape[1], tf.shape(frames)[1], tf.shape(frames)[2], 3])
        prepared = loaded.prepare(by_step, tf.gather(times, steps))
        return tf.transpose(loaded.embed(loaded.inputs(prepared, voter.head.both_views)), (1, 0, 2))

    rows = _chunk_by_chunk(rows_of, stream.steps(times, duration), stream.sampling.chunk, rank=3)
    return stream.backbone.pool(tf.transpose(rows, (1, 0, 2)))


def _activity(framing: Framing, times: tf.Tensor, duration: tf.Tensor, framed: Framed) -> tf.Tensor:
    def level_of(frames: tf.Tensor) -> tf.Tensor:
        return activity.level(activity.grids(framed(frames, framing), framing))[None]

    return tf.reduce_max(_chunk_by_chunk(level_of, activity_frames(times, duration), activity.FRAMES, rank=1))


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
