"""Spread training over this machine's devices, or over the hosts that TF_CONFIG names."""

import functools
import json
import os

import numpy as np
import tensorflow as tf

from harrec.errors import HarrecError
from harrec.runtime import quietly


@functools.cache
def strategy() -> tf.distribute.Strategy:
    """With TF_CONFIG set, the first call must come before any other use of TensorFlow."""
    if os.environ.get("TF_CONFIG"):
        is_chief()
        with quietly():
            return tf.distribute.MultiWorkerMirroredStrategy()
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy()


def is_chief() -> bool:
    """Only the chief writes to the run folder."""
    if not os.environ.get("TF_CONFIG"):
        return True
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        first = "chief" if "chief" in config["cluster"] else "worker"
        return bool(config["task"]["type"] == first and int(config["task"]["index"]) == 0)
    except (ValueError, KeyError, TypeError) as error:
        raise HarrecError('TF_CONFIG must be JSON with "cluster" and "task". Correct it or unset it.') from error


def from_chief(*values: float) -> np.ndarray:
    """Waits for every host, and gives them all the chief's values, so that they decide alike."""
    if not os.environ.get("TF_CONFIG"):
        return np.array(values)
    each = strategy().experimental_distribute_values_from_function(lambda _: tf.constant([values], tf.float64))
    return strategy().gather(each, 0).numpy()[0]
