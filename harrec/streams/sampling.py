"""Which frames a stream takes. Times are float64 seconds from the clip's first frame, and results are int32 indices."""

from dataclasses import dataclass

import tensorflow as tf

from harrec.data.timelines import LONGEST_WINDOW
from harrec.perception import activity

TOLERANCE = 1.5e-4  # Seconds. A wanted time that falls on a frame's own gets that frame, whatever the rounding.
FRAMES_A_ROW = 4  # I3D gives one row of features for this many frames.
SHARED_GAPS = (0.7, 2.2)  # A pair's frames may lie from this many gaps apart to that many.
FEWEST_FRAMES = 12  # With fewer, I3D's last blocks would see little but padding.


@dataclass(frozen=True)
class Spread:
    """`chunk` frames, evenly over the clip, or over each of its even windows if it is long."""

    chunk: int  # The most steps that go through the network at once.
    most_fps: float | None = None  # A short clip gets fewer frames, so that they lie no closer than about this.
    loops = False

    def frames(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        windows = tf.cast(tf.math.ceil((duration - TOLERANCE) / LONGEST_WINDOW), tf.int32)
        windows = tf.clip_by_value(windows, 1, tf.size(times))
        count = self.chunk * windows
        if self.most_fps:
            at_that_rate = FRAMES_A_ROW * tf.cast(tf.round(duration * self.most_fps / FRAMES_A_ROW), tf.int32)
            count = tf.minimum(count, tf.maximum(at_that_rate, FEWEST_FRAMES))
        return frame_indices(times, _middles(duration, count))


@dataclass(frozen=True)
class FixedRate:
    """All frames at `fps`, in even runs of up to `chunk`. A shorter run is looped to that length, as DeepMind does."""

    chunk: int
    fps: float
    loops = True

    def frames(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        count = tf.maximum(tf.floor((duration + TOLERANCE) * self.fps), 1)
        return frame_indices(times, tf.range(count, dtype=tf.float64) / self.fps)


@dataclass(frozen=True)
class Stills:
    """`count` frames spread over the clip, or all. None is taken twice, since a split by frame would then leak."""

    count: int | None
    chunk = 16
    loops = False

    def frames(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        if self.count is None:
            return tf.range(tf.size(times))
        return tf.unique(frame_indices(times, _middles(duration, self.count))).y


Sampling = Spread | FixedRate | Stills


def activity_frames(times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
    """`activity.FRAMES` for each window of a clip. I3D usually takes them too, so they are framed already."""
    return Spread(2 * activity.FRAMES).frames(times, duration)[::2]


def frame_indices(times: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """The index of the frame on screen at each wanted time."""
    return tf.maximum(tf.searchsorted(times, wanted + TOLERANCE, side="right") - 1, 0)


def pair_indices(times: tf.Tensor, frames: tf.Tensor, gap: float) -> tf.Tensor:
    """`[N, 2]`: each of `frames`, and the other frame nearest to `gap` seconds after it.

    Pairs that would pass the end are moved back. A clip of one frame pairs it with itself.
    """
    last = tf.size(times) - 1
    halfway = tf.concat([times[:1], (times[1:] + times[:-1]) / 2], 0)
    latest = tf.minimum(frame_indices(halfway, times[-1:] - gap - 2 * TOLERANCE), tf.maximum(last - 1, 0))
    first = tf.minimum(frames, latest)
    second = tf.maximum(frame_indices(halfway, tf.gather(times, first) + gap), first + 1)
    return tf.stack([first, tf.minimum(second, last)], 1)


def sharing_frames(times: tf.Tensor, frames: tf.Tensor, pairs: tf.Tensor, gap: float) -> tf.Tensor:
    """Ends each of `pairs` on the next of `frames` where that is about `gap` seconds on, so that fewer are framed."""
    following = tf.concat([frames[1:], frames[-1:]], 0)
    seconds = tf.gather(times, following) - tf.gather(times, frames)
    is_near = (seconds > SHARED_GAPS[0] * gap) & (seconds < SHARED_GAPS[1] * gap)
    return tf.where(is_near[:, None], tf.stack([frames, following], 1), pairs)


def chunk_bounds(steps: tf.Tensor | int, most: int) -> tf.Tensor:
    """Cuts `steps` steps into the fewest even runs of at most `most`, and gives their int32 edges."""
    steps = tf.cast(steps, tf.int64)
    chunks = (steps + most - 1) // most
    return tf.cast(tf.range(chunks + 1) * steps // chunks, tf.int32)


def _middles(duration: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """The middles of `count` equal parts of a clip."""
    count = tf.cast(count, tf.float64)
    return (tf.range(count, dtype=tf.float64) + 0.5) * duration / count
