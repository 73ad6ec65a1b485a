"""Fetch framed frames for many requests in one pass over a video."""

import functools
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import tensorflow as tf

from harrec.inputs import framing
from harrec.settings import Settings
from harrec.video.reader import Video


@functools.lru_cache(16)
def framer(settings: Settings) -> Callable[[tf.Tensor], tf.Tensor]:
    """`framing.frame`, traced once for frames of any size."""
    spec = tf.TensorSpec([None, None, None, 3], tf.uint8)
    return tf.function(lambda images: framing.frame(images, settings), [spec], autograph=False)


def feed(video: Video, requests: Sequence[np.ndarray], settings: Settings, rough: bool = False) -> Iterator[np.ndarray]:
    """Yields, for each array of frame indices, uint8 `[*its shape, H, W, 3]`.

    Each frame is converted once and held until its last use, so memory is flat if the requests move forward in time.
    With `rough`, a large frame is thinned before it is scaled, which is quicker and does for averages.
    """
    last_use = np.full(len(video.times), -1)
    for number, request in enumerate(requests):
        last_use[request] = number
    wanted = np.flatnonzero(last_use >= 0)
    pictures = zip(map(int, wanted), video.frames(wanted, square_pixels=settings.framing == "crop"), strict=True)
    held: dict[int, np.ndarray] = {}
    frame = framer(settings)
    step = max(1, min(video.height, video.width) // settings.frame_size) if rough and not settings.crop else 1
    for number, request in enumerate(requests):
        while request.max() not in held:
            index, picture = next(pictures)
            picture = cv2.resize(picture, None, None, 1 / step, 1 / step, cv2.INTER_NEAREST) if step > 1 else picture
            held[index] = frame(picture[None])[0].numpy()
        frames = np.stack([held[index] for index in request.flat])
        held = {index: picture for index, picture in held.items() if last_use[index] > number}
        yield frames.reshape(request.shape + frames.shape[1:])
