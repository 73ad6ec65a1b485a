"""Spread training over this machine's devices or, on a trusted network, over the hosts that TF_CONFIG names."""

import functools
import os

import numpy as np
import tensorflow as tf

from harrec.core.runtime import quietly
from harrec.training.hosts import Host, this_host

_host: Host | None = None  # Only `join_hosts` sets it, so nothing else can open a port.


def join_hosts(trusted_network: bool) -> None:
    """Joins the hosts in TF_CONFIG, if it names several. Training calls this before any other use of TensorFlow."""
    global _host
    _host = this_host(trusted_network)
    strategy()


def strategy() -> tf.distribute.Strategy:
    """All the joined hosts' devices, or else this machine's."""
    return _across_hosts() if _host else _on_this_machine()


def is_chief() -> bool:
    """Only the chief writes to the run folder."""
    return _host is None or _host.is_chief


def from_chief(*values: float) -> np.ndarray:
    """Waits for every host, and gives them all the chief's values, so that they decide alike."""
    if _host is None:
        return np.array(values)
    each = strategy().experimental_distribute_values_from_function(lambda _: tf.constant([values], tf.float64))
    return strategy().gather(each, 0).numpy()[0]


@functools.cache
def _across_hosts() -> tf.distribute.Strategy:
    with quietly():
        return tf.distribute.MultiWorkerMirroredStrategy()


@functools.cache
def _on_this_machine() -> tf.distribute.Strategy:
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) == 1:
        return tf.distribute.get_strategy()
    config = os.environ.pop("TF_CONFIG", None)  # MirroredStrategy parses it only to ignore it, and fails if it is "".
    try:
        return tf.distribute.MirroredStrategy(devices)
    finally:
        if config is not None:
            os.environ["TF_CONFIG"] = config
