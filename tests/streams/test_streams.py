"""What every stream must do, and what the flow stream shows its network."""

import json

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from harrec.core.cache import Cache
from harrec.core.runtime import Machine
from harrec.core.settings import STREAMS, Settings
from harrec.extraction.clips import Wanted, extract_footage
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage
from harrec.streams import flow, sampling
from harrec.streams.catalog import KINDS, start_streams
from harrec.streams.stream import from_json, to_json
from tests.making import TINY, scene
from tests.perception.test_motion import shifted


@pytest.fixture(scope="module", params=KINDS)
def loaded(request):
    return start_streams(Settings.create(**TINY, streams=request.param, brighten=False), Machine())[0]


def features(loaded, frames, views=1):
    cache = Cache(Settings())
    return extract_footage(Footage.of(frames, cache), Wanted([Extractor(loaded, views)]), cache).views[loaded.name]


def test_the_table_holds_every_stream():
    assert tuple(KINDS) == STREAMS


def test_a_description_survives_json(loaded):
    assert from_json(json.loads(json.dumps(to_json(loaded.stream)))) == loaded.stream


def test_a_stream_knows_its_needs_and_cost(loaded):
    kind, settings = KINDS[loaded.name], Settings.create(**TINY)
    assert (kind.needs(settings), kind.read_weights(settings)) == ({}, None)
    assert kind.needs(Settings())
    assert 0 < kind.cost(settings, 2, 50).preparing < kind.cost(Settings(), 2, 50).preparing


@pytest.mark.parametrize(("count", "size"), [(1, 48), (16, 20), (300, 50)])
def test_any_clip_gives_finite_features_of_one_width(loaded, count, size):
    found = features(loaded, scene("down", seconds=count / 25, size=size)[:, :, :-5])
    assert np.isfinite(found).all()
    assert loaded.stream.embedding(found[0]).shape == (loaded.stream.backbone.embedding_width,)


def test_the_second_view_is_that_of_the_mirrored_clip(loaded):
    frames = scene("across", size=32)
    (plain, mirror), (mirrored,) = features(loaded, frames, 2), features(loaded, frames[:, :, ::-1])
    np.testing.assert_allclose(plain, features(loaded, frames)[0], rtol=1e-3, atol=1e-3)
    assert np.linalg.norm(mirror - mirrored) < 0.3 * np.linalg.norm(plain - mirrored)


def test_what_the_network_is_shown_is_made_of_graph_ops(loaded):
    function = tf.function(lambda steps: loaded.stream.inputs(steps, True), autograph=False)
    graph = function.get_concrete_function(tf.TensorSpec([None, None, None, 3], tf.uint8)).graph
    assert not any("PyFunc" in op.type for op in graph.get_operations())


def test_equation_1_runs_in_tf_data():
    stream, step = flow.describe(Settings.create(**TINY)), np.tile(np.uint8([129, 127, 1]), (1, 32, 32, 1))
    mapped = next(iter(tf.data.Dataset.from_tensors(step).map(stream.show)))
    np.testing.assert_allclose(mapped[0, 0, 0], np.array([14, -14]) / 127 * stream.view.gain, rtol=1e-6)


def test_published_weights_get_published_flow_whatever_the_rate():
    stream = flow.describe(Settings.create(flow_weights="flow_imagenet"))
    assert (stream.sampling.fps, stream.source.framing.short_side, stream.view.crop) == (25, 256, 224)
    assert (stream.view.alpha, stream.source.masks) == (0, None)

    def seen(shift, seconds):
        pair = tf.constant(shifted(shift, 0, 224, 224)[None])
        return stream.show(stream.source.prepare(pair, tf.constant([[0, seconds]], tf.float64), {}, Machine()))

    for shift, seconds in [(3, 1 / 25), (6, 2 / 25)]:
        np.testing.assert_allclose(np.median(seen(shift, seconds), (0, 1, 2)), [3 / 20, 0], atol=0.005)
    assert not np.any(seen(0, 1 / 25))


@pytest.mark.parametrize("flags", [{"finetune": "all"}, {"alpha": 0.1}])
def test_published_weights_get_equation_1_if_they_are_tuned_or_it_is_asked_for(flags):
    stream = flow.describe(Settings.create(flow_weights="flow_imagenet", **flags))
    assert (stream.view.alpha, stream.source.masks.every, stream.source.shrink) == (0.1, 1, 1)


@given(st.lists(st.floats(0.004, 0.5), min_size=1, max_size=60))
def test_sampling_picks_the_frame_on_screen(lengths):
    edges = np.cumsum([0, *lengths])
    times = tf.constant(edges[:-1])
    indices = sampling.FixedRate(9, 25).frames(times, tf.constant(edges[-1])).numpy()
    wanted = np.arange(len(indices)) / 25
    assert np.all((edges[indices] <= wanted + 1e-3) & (wanted < edges[indices + 1] + 1e-3))
    first, second = sampling.pair_indices(times, indices, 0.08).numpy().T
    assert np.all(second < len(lengths))
    assert np.all(second > first) or len(lengths) == 1


@given(st.integers(1, 5000), st.integers(1, 70))
def test_chunks_are_even_and_cover_everything(steps, most):
    sizes = np.diff(sampling.chunk_bounds(steps, most))
    assert sizes.sum() == steps
    assert sizes.max() <= min(most, sizes.min() + 1)
