"""Find one steady window on action that fills little of the frame. A window that moved would spoil the flow.

A window is its top, left, bottom and right. Here they are pixels of the detail: the frame, at most `DETAIL` a side.
"""

import tensorflow as tf

from harrec.perception.flow import to_grey

DETAIL = 1280  # Larger frames are scaled to this before they wait for their window, which bounds the memory.
FRAMES = 12  # The window is found from this many frames.

BORDER_LEVELS = 2.0  # A border stays within this many grey levels of one shade.
LEAST_FILL = (
    0.7  # A picture differs from its border over this share of its area. A figure before a blank wall does not.
)
LARGEST_PICTURE = 0.85  # As a share of the frame. Thinner borders are left on.
SMALLEST_PICTURE = 96  # Pixels a side.

CELL = 4  # Motion is measured in cells of this many pixels of the overview, so that noise averages out.
LEAST_MOTION = 1.0  # A cell moves if it changes by this many grey levels,
OVER_MEDIAN = 3.0  # by this many times what the median cell does, which is noise or the camera,
SHARE_OF_MOST = 0.1  # and by this share of what the liveliest cell does.
MARGIN = 0.6  # This share of the shorter side of what moves is added round it.
SMALLEST_ACTION = 160.0  # Pixels a side. A smaller window would show little but blur.
WIDEST = 1.5  # The greatest ratio of its sides.
TALLEST_MOTION = 1 / 6  # As a share of the picture's height. More may be just the arm of someone who is near.
LARGEST_ACTION = 0.2  # As a share of the picture. Action that is nearer gains nothing, and would lose its context.


def detail_size(size: tf.Tensor) -> tf.Tensor:
    """A frame's height and width to those of its detail, int32 `[2]`."""
    sides = tf.cast(size, tf.float32)
    return tf.maximum(tf.cast(tf.round(sides * tf.minimum(DETAIL / tf.reduce_max(sides), 1)), tf.int32), 1)


def detail(images: tf.Tensor) -> tf.Tensor:
    """uint8 `[N, H, W, 3]` to uint8 of the `detail_size`."""
    size = tf.shape(images)[1:3]
    return tf.cond(
        tf.reduce_max(size) > DETAIL,
        lambda: tf.cast(tf.round(tf.image.resize(images, detail_size(size))), tf.uint8),
        lambda: images,
    )


def find_window(overviews: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Leaves out plain borders, and then closes in on what moves if that is small.

    Args:
        overviews: uint8 RGB `[N, S, S, 3]`: the whole frames in order, squeezed.
        size: The height and width of their details.

    Returns:
        The window, int32 `[4]`. It is the whole detail if there is nothing to close in on.
    """
    chosen = (2 * tf.range(FRAMES) + 1) * tf.shape(overviews)[0] // (2 * FRAMES)
    grey, sides = to_grey(tf.gather(overviews, chosen)), tf.cast(size, tf.float32)
    window = _round_motion(grey, sides, _inside_borders(grey, sides))
    return tf.cast(tf.round(tf.reshape(window, [4])), tf.int32)


def is_whole(window: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    return tf.reduce_all(window[2:] - window[:2] == size)


def cut_out(image: tf.Tensor, window: tf.Tensor) -> tf.Tensor:
    """What the window shows of one detail, `[H, W, 3]`."""
    return image[window[0] : window[2], window[1] : window[3]]


def _inside_borders(grey: tf.Tensor, sides: tf.Tensor) -> tf.Tensor:
    """The corners `[2, 2]` of the picture that a plain border surrounds, or else of the frame."""
    rim = tf.concat([grey[0, 0], grey[0, -1], grey[0, :, 0], grey[0, :, -1]], 0)
    differs = tf.reduce_max(tf.abs(grey - _median(rim)), 0) > BORDER_LEVELS
    start, stop = tf.unstack(_bounds(differs), 2)
    area, blurred = tf.reduce_prod(stop - start), 1 / tf.cast(tf.shape(differs), tf.float32)
    start, stop = tf.where(start > 0, start + blurred, start), tf.where(stop < 1, stop - blurred, stop)
    is_filled = tf.reduce_mean(tf.cast(differs, tf.float32)) >= LEAST_FILL * area
    is_picture = is_filled & (area <= LARGEST_PICTURE) & (tf.reduce_min((stop - start) * sides) >= SMALLEST_PICTURE)
    return tf.where(is_picture, tf.stack([start, stop]), [[0.0, 0.0], [1.0, 1.0]]) * sides


def _round_motion(grey: tf.Tensor, sides: tf.Tensor, picture: tf.Tensor) -> tf.Tensor:
    """The corners `[2, 2]` of a window on all that moves if that is a small part of `picture`, or else `picture`."""
    cells = tf.nn.avg_pool2d(grey[..., None], CELL, CELL, "VALID")[..., 0]
    changes = cells[1:] - cells[:-1]
    changes -= tf.reduce_mean(changes, (1, 2), keepdims=True)  # A change of exposure is not motion.
    motion = tf.sqrt(tf.reduce_mean(tf.square(changes), 0))
    least = tf.reduce_max([LEAST_MOTION, OVER_MEDIAN * _median(motion), SHARE_OF_MOST * tf.reduce_max(motion)])
    start, stop = tf.unstack(_bounds(motion > least) * sides, 2)
    room, extent = picture[1] - picture[0], stop - start
    wanted = tf.maximum(extent + MARGIN * tf.reduce_min(extent), SMALLEST_ACTION)
    wanted = tf.minimum(tf.maximum(wanted, tf.reduce_max(wanted) / WIDEST), room)
    corner = tf.maximum(tf.minimum((start + stop - wanted) / 2, picture[1] - wanted), picture[0])
    is_small = (extent[0] <= TALLEST_MOTION * room[0]) & (tf.reduce_prod(wanted / room) <= LARGEST_ACTION)
    return tf.where(is_small, tf.stack([corner, corner + wanted]), picture)


def _bounds(marked: tf.Tensor) -> tf.Tensor:
    """bool `[H, W]` to the corners `[2, 2]` of all that is true, as shares of the sides. If nothing is, of all."""
    starts, stops = [], []
    for axis in (1, 0):
        lines = tf.reduce_max(tf.cast(marked, tf.float32), axis)
        count = tf.cast(tf.size(lines), tf.float32)
        starts.append(tf.cast(tf.argmax(lines), tf.float32) / count)
        stops.append(1 - tf.cast(tf.argmax(lines[::-1]), tf.float32) / count)
    return tf.stack([starts, stops])


def _median(values: tf.Tensor) -> tf.Tensor:
    return tf.sort(tf.reshape(values, [-1]))[tf.size(values) // 2]
