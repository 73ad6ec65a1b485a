"""The one pass. Threads decode and prepare, tf.data makes the networks' inputs, and further threads run them."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.parallel import ahead, ordered_map
from harrec.extraction.extractor import Extractor
from harrec.extraction.pipeline import pipeline
from harrec.extraction.tasks import Batch, Chunk, Gathered, Rows, gather, store_rows
from harrec.streams.loaded import PREPARED

READ_AHEAD = 8  # A thread gathers up to this many of a batch's tasks before they are needed.
NO_STEPS = np.zeros((0, 0, 0, 3), np.uint8)


def run_pass(batches: Iterable[Batch], extractors: Sequence[Extractor], cache: Cache) -> Iterator[Gathered]:
    """Yields every task with its result, batch by batch: an array for a reading, `Rows` for a chunk, or an error.

    Each result is stored as soon as it is made, so a pass that is killed loses only the chunks in flight.
    """

    def begin(batch: Batch) -> Iterator[Gathered]:
        gathered = gather(batch, cache)
        return itertools.chain(list(itertools.islice(gathered, READ_AHEAD)), gathered)

    gathered = itertools.chain.from_iterable(ordered_map(begin, batches, workers=2))
    pairs = _with_inputs(gathered, extractors) if extractors else zip(gathered, itertools.repeat(None))
    yield from ordered_map(lambda pair: _finish(*pair, cache), pairs, workers=2)


def run_batch(batch: Batch, cache: Cache) -> Iterator[Gathered]:
    """`run_pass` for one clip, on which setting up tf.data would cost more than it saves."""
    return run_in_turn(ahead(gather(batch, cache)), cache)


def run_in_turn(gathered: Iterable[Gathered], cache: Cache) -> Iterator[Gathered]:
    """Finishes each task in the caller's thread."""
    for each in gathered:
        extractor = _network_to_run(each)
        yield _finish(each, _inputs(extractor, each[1]) if extractor else None, cache)


def _with_inputs(gathered: Iterable[Gathered], extractors: Sequence[Extractor]) -> Iterator[tuple[Gathered, tf.Tensor]]:
    """Pairs each chunk with what its network is to see. Equation 1 runs here, in tf.data, in graph mode."""
    in_flight: dict[int, Gathered] = {}

    def elements() -> Iterator[tuple[int, int, np.ndarray]]:
        for ticket, each in enumerate(gathered):
            in_flight[ticket], extractor = each, _network_to_run(each)
            if extractor:
                yield ticket, extractors.index(extractor), np.asarray(each[1])
            else:
                yield ticket, len(extractors), NO_STEPS

    def make_inputs(ticket: tf.Tensor, branch: tf.Tensor, steps: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        branches = [functools.partial(_inputs, extractor, steps) for extractor in extractors]
        return ticket, tf.switch_case(branch, branches, default=lambda: tf.zeros([0] * 5))

    specs = tf.TensorSpec([], tf.int64), tf.TensorSpec([], tf.int32), PREPARED
    for ticket, inputs in pipeline(elements(), specs, lambda dataset: dataset.map(make_inputs)):
        yield in_flight.pop(int(ticket)), inputs


def _network_to_run(gathered: Gathered) -> Extractor | None:
    task, result = gathered
    if isinstance(task, Chunk) and isinstance(result, np.ndarray) and task.extractor.views:
        return task.extractor
    return None


def _inputs(extractor: Extractor, steps: tf.Tensor) -> tf.Tensor:
    return extractor.loaded.inputs(steps, mirrored=extractor.views == 2)


def _finish(gathered: Gathered, inputs: tf.Tensor, cache: Cache) -> Gathered:
    task, result = gathered
    if not isinstance(task, Chunk) or isinstance(result, Rows | VideoError):
        return gathered
    loaded = task.extractor.loaded
    values = loaded.embed(inputs).numpy() if task.extractor.views else np.zeros((0, 0, 0), np.float32)
    empty_masks = int(np.sum(~result[..., 2].any((1, 2)))) if loaded.stream.source.masks else 0
    rows = Rows(values, empty_masks)
    store_rows(task, rows, cache)
    return task, rows
