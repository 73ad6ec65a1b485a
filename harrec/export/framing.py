"""Pick a chunk's frames from an export's inputs, and frame them together as `Framer.join` does."""

import functools
from collections.abc import Callable

import tensorflow as tf

from harrec.perception import exposure, zoom
from harrec.perception.framing import Framing

FRAMES, JPEGS = tf.TensorSpec([None, None, None, 3], tf.uint8, "frames"), tf.TensorSpec([None], tf.string, "jpegs")

Fetch = Callable[[tf.Tensor], tf.Tensor]  # From a frame's index to that frame, uint8 `[H, W, 3]`.


@functools.cache
def traced_framing(framing: Framing) -> Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]:
    """From frames or JPEGs, and `[N]` indices, to uint8 `[N, h, w, 3]`. All streams and signatures share one trace."""

    @tf.function(input_signature=[FRAMES, JPEGS, tf.TensorSpec([None], tf.int32)], autograph=False)
    def framed(frames: tf.Tensor, jpegs: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
        def fetch(index: tf.Tensor) -> tf.Tensor:
            return tf.cond(
                tf.size(jpegs) > 0,
                lambda: tf.io.decode_jpeg(jpegs[index], channels=3, dct_method="INTEGER_ACCURATE"),
                lambda: frames[index],
            )

        pictures = _zoomed(indices, fetch, framing) if framing.zooms else _each(indices, fetch, framing)
        return exposure.brighten(pictures) if framing.brightens else pictures

    return framed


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
