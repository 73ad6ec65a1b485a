"""Pick a chunk's frames from an export's inputs, and frame them together as `Framer.join` does."""

from collections.abc import Callable

import tensorflow as tf

from harrec.perception import exposure, zoom
from harrec.perception.framing import Framing

Fetch = Callable[[tf.Tensor], tf.Tensor]  # From a frame's index to that frame, uint8 `[H, W, 3]`.


def frame_chunk(fetch: Fetch, indices: tf.Tensor, framing: Framing) -> tf.Tensor:
    """The frames at `[N]` indices, as uint8 `[N, h, w, 3]`."""
    pictures = _zoomed(indices, fetch, framing) if framing.zooms else _each(indices, fetch, framing)
    return exposure.brighten(pictures) if framing.brightens else pictures


def _zoomed(indices: tf.Tensor, fetch: Fetch, framing: Framing) -> tf.Tensor:
    def detail_at(index: tf.Tensor) -> tf.Tensor:
        return zoom.detail(fetch(index)[None])[0]

    overviews, size = _each(indices, detail_at, framing), zoom.detail_size(tf.shape(fetch(indices[0]))[:2])
    window = zoom.find_window(overviews, size)
    return tf.cond(
        zoom.is_whole(window, size),
        lambda: overviews,
        lambda: _each(indices, lambda index: zoom.cut_out(detail_at(index), window), framing),
    )


def _each(indices: tf.Tensor, fetch: Fetch, framing: Framing) -> tf.Tensor:
    distinct, positions = tf.unique(indices)
    frames = tf.map_fn(lambda index: framing.apply(fetch(index)[None])[0], distinct, fn_output_signature=tf.uint8)
    return tf.gather(frames, positions)
