"""A tf.data pipeline over Python work that may fail with a message for the user."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf


def pipeline(items: Iterable[Any], spec: Any, build: Callable[[tf.data.Dataset], tf.data.Dataset]) -> Iterator[Any]:
    """Yields the elements of `build(dataset of items)`, made ahead of their use.

    An error in `items` is raised as it is, where tf.data would log it and wrap it in one of its own.
    """
    errors: list[Exception] = []

    def generate() -> Iterator[Any]:
        try:
            yield from items
        except Exception as error:
            errors.append(error)

    options = tf.data.Options()
    options.autotune.enabled = False  # It would fill memory with clips.
    for element in (
        build(tf.data.Dataset.from_generator(generate, output_signature=spec)).prefetch(1).with_options(options)
    ):
        if errors:
            break
        yield element
    if errors:
        raise errors[0]
