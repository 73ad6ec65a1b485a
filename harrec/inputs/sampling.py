"""Choose frames by their times. Files, arrays and the SavedModel all go through `frame_indices`."""

import tensorflow as tf

TOLERANCE = 1.5e-4  # Seconds. A wanted time that falls on a frame's own gets that frame, whatever the rounding.
LONGEST_WINDOW = 10.5  # Seconds. Frames spread over more than this would no longer show motion.


def frame_indices(times: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """The index of the frame on screen at each wanted time. Both are float64 seconds."""
    return tf.maximum(tf.searchsorted(times, wanted + TOLERANCE, side="right") - 1, 0)


def spread(duration: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """The middles of `count` equal parts of a clip."""
    count = tf.cast(count, tf.float64)
    return (tf.range(count, dtype=tf.float64) + 0.5) * duration / count


def window_times(times: tf.Tensor, duration: tf.Tensor, frames: int, fps: float) -> tf.Tensor:
    """The times that I3D looks at: at a fixed rate, or `frames` of them spread over each window of the clip."""
    if fps:
        return tf.range(tf.maximum(tf.floor((duration + TOLERANCE) * fps), 1), dtype=tf.float64) / fps
    windows = tf.cast(tf.math.ceil((duration - TOLERANCE) / LONGEST_WINDOW), tf.int32)
    return spread(duration, frames * tf.clip_by_value(windows, 1, tf.size(times)))


def pair_indices(times: tf.Tensor, wanted: tf.Tensor, gap: float) -> tf.Tensor:
    """`[N, 2]`: the frame at each wanted time, and the other frame nearest to `gap` seconds after it.

    Pairs that would pass the end are moved back. A clip of one frame pairs it with itself.
    """
    last = tf.size(times) - 1
    middles = tf.concat([times[:1], (times[1:] + times[:-1]) / 2], 0)
    latest = tf.minimum(frame_indices(middles, times[-1:] - gap - 2 * TOLERANCE), tf.maximum(last - 1, 0))
    first = tf.minimum(frame_indices(times, wanted), latest)
    second = tf.maximum(frame_indices(middles, tf.gather(times, first) + gap), first + 1)
    return tf.stack([first, tf.minimum(second, last)], 1)


def chunk_bounds(steps: tf.Tensor | int, most: int) -> tf.Tensor:
    """Cuts `steps` steps into the fewest even runs of at most `most`, and gives their int32 edges."""
    steps = tf.cast(steps, tf.int64)
    chunks = (steps + most - 1) // most
    return tf.cast(tf.range(chunks + 1) * steps // chunks, tf.int32)
