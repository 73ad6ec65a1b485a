"""DeepLab in the TFLite interpreter, a frame at a time, on every core."""

from collections.abc import Callable

import cv2
import numpy as np
import tensorflow as tf

from benchmarks.assets import real_weights
from harrec.core.parallel import CORES


def segmenter() -> Callable[[np.ndarray], np.ndarray]:
    interpreter = tf.lite.Interpreter(real_weights()["segmenter"], num_threads=CORES)
    interpreter.allocate_tensors()
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def segment(frame: np.ndarray) -> np.ndarray:
        interpreter.set_tensor(source, cv2.resize(frame, (257, 257))[None] / np.float32(127.5) - 1)
        interpreter.invoke()
        mask = interpreter.get_tensor(result)[0].argmax(-1) > 0
        return cv2.resize(mask.astype(np.uint8), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)

    return lambda frames: np.stack(list(map(segment, frames)))
