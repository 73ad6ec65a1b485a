import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from benchmarks.intervals import simulate
from harrec.heads.calibration import calibrate
from harrec.heads.fusion import fitted_weights, fuse, fusion_weights
from harrec.inference.labelling import Labelling
from harrec.inference.timeline import segments_of
from harrec.scoring import metrics


def test_equation_2_by_hand():
    rgb, flow = [0.7, 0.3], [0.2, 0.8]
    # 0.9 * 0.7 + 0.5 * 0.2 = 0.73 and 0.9 * 0.3 + 0.5 * 0.8 = 0.67, where averaging prefers the second class.
    weighted = fuse([rgb, flow], fusion_weights([0.9, 0.5], "weighted"), "weighted", "probabilities")
    np.testing.assert_allclose(weighted, [0.73 / 1.4, 0.67 / 1.4], rtol=1e-6)
    averaged = fuse([rgb, flow], fusion_weights([0.9, 0.5], "average"), "average", "probabilities")
    np.testing.assert_allclose(averaged, [0.45, 0.55], rtol=1e-6)
    logits = special.softmax((0.9 * np.log(rgb) + 0.5 * np.log(flow)) / 1.4)
    np.testing.assert_allclose(fuse([rgb, flow], [0.9, 0.5], "weighted", "logits"), logits, rtol=1e-5)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=4), st.sampled_from(["probabilities", "logits"]))
def test_fusion_gives_a_distribution(accuracies, kind):
    scores = np.random.default_rng(0).dirichlet(np.ones(5), len(accuracies))
    assert np.sum(fuse(scores, fusion_weights(accuracies, "weighted"), "weighted", kind)) == pytest.approx(1, abs=1e-5)


def test_a_weak_but_confident_stream_drags_down_weighted_fusion_and_not_fitted():
    random, labels = np.random.default_rng(0), np.arange(400) % 4
    strong, weak = (
        special.softmax(scale * (lead * np.eye(4)[labels] + random.normal(size=(400, 4))), 1)
        for scale, lead in ((0.5, 4), (4, 0.7))
    )

    def accuracy(scores):
        return metrics.accuracy(np.asarray(scores)[200:], labels[200:])

    weighted = fuse([strong, weak], [accuracy(strong), accuracy(weak)], "weighted", "logits")
    fitted = fuse([strong, weak], fitted_weights([strong[:200], weak[:200]], labels[:200]), "fitted", "logits")
    assert accuracy(weighted) < 0.9 < accuracy(strong) - 0.01 <= accuracy(fitted)


def test_always_answering_the_majority():
    labels = np.repeat([0, 1], [95, 5])
    figures = metrics.summarize(np.tile([1.0, 0], (100, 1)), labels, np.arange(100)).to_json()
    assert (figures["top1"], figures["balanced_accuracy"]) == (0.95, 0.5)
    assert (figures["precision"], figures["recall"]) == ([0.95, None], [1, 0])
    assert figures["confusion"] == [[95, 0], [5, 0]]
    assert "top3" not in figures


def test_parts_are_averaged_not_pooled():
    scores = np.tile([0.4, 0.3, 0.2, 0.1], (4, 1))
    figures = metrics.summarize(scores, np.array([0, 0, 2, 3]), np.arange(4), np.array(list("abbb"))).to_json()
    assert figures["top1"] == pytest.approx((1 + 1 / 3) / 2)
    assert figures["top3"] == pytest.approx((1 + 2 / 3) / 2)
    assert figures["parts"]["a"]["top1"] == 1


def interval_of(errors, sizes):
    """The interval when groups of these sizes hold these numbers of errors."""
    correct = np.concatenate([np.arange(size) >= wrong for wrong, size in zip(errors, sizes, strict=True)])
    return np.array(metrics.interval(correct, np.repeat(np.arange(len(sizes)), sizes), np.ones(len(correct))))


@pytest.mark.parametrize(
    ("groups", "sizes", "accuracy", "correlation", "widest"),
    [(10, (20, 20), 0.8, 0.2, 0.35), (6, (10, 10), 0.95, 0.3, 0.35), (30, (2, 40), 0.99, 0.1, 0.1)],
)
def test_the_interval_covers_the_truth_when_errors_cluster(groups, sizes, accuracy, correlation, widest):
    coverage, width = simulate(groups, sizes, accuracy, correlation, trials=200)
    assert coverage >= 0.93
    assert width < widest


def test_the_last_error_is_like_any_other():
    two, one, none = (interval_of([wrong, 0, 0, 0, 0, 0], [10] * 6)[0] for wrong in (2, 1, 0))
    assert 0.7 < two < one < none < 0.85
    assert none - one == pytest.approx(one - two, abs=0.005)
    assert 0.3 < interval_of([0], [15])[0] < 0.6


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).filter(any), min_size=1, max_size=8))
def test_putting_an_error_right_lowers_neither_end(groups):
    errors, hits = np.transpose(groups)
    sizes = errors + hits
    before = interval_of(errors, sizes)
    assert 0 <= before[0] <= hits.sum() / sizes.sum() <= before[1] <= 1
    for fixed in np.eye(len(sizes), dtype=int)[errors > 0]:
        assert np.all(interval_of(errors - fixed, sizes) >= before - 1e-6)


def test_unrelated_clips_get_the_exact_binomial_interval():
    exact = stats.binomtest(90, 100).proportion_ci()
    np.testing.assert_allclose(interval_of([1] * 10 + [0] * 90, [1] * 100), exact)


@pytest.mark.parametrize(
    ("sizes", "words"), [([15], "one group"), ([9] * 4, "only 4 groups"), ([90] + [1] * 9, "a few of the 10")]
)
def test_too_few_groups_are_said_in_words(sizes, words):
    assert words in metrics.few_groups_caveat(np.repeat(np.arange(len(sizes)), sizes))
    assert metrics.few_groups_caveat(np.repeat(np.arange(5), [9, 10, 10, 11, 12])) is None


def test_paired_test():
    better, worse = np.ones(12, bool), np.zeros(12, bool)
    assert metrics.paired_p_value(better, worse, np.arange(12) // 2) == pytest.approx(2 / 2**6)
    assert metrics.paired_p_value(better, better, np.arange(12)) == 1


def test_calibration_recovers_a_known_sharpness():
    random = np.random.default_rng(0)
    scores = random.normal(size=(4000, 4))
    labels = (2.5 * scores + random.gumbel(size=scores.shape)).argmax(1)
    assert calibrate(scores, labels)[0] == pytest.approx(2.5, rel=0.1)


@given(st.lists(st.sampled_from(["a", "b", None]), min_size=1, max_size=30))
def test_segments_cover_the_video_without_repeats(answers):
    present = np.array([[answer == "a", answer == "b"] for answer in answers])
    reasons, doubts = np.full(len(answers), "why", object), np.ones(len(answers))
    segments = segments_of(
        Labelling(np.arange(len(answers) + 1.0), present * 0.9, present, reasons, doubts), "ab", None, 0
    )
    assert [0, *(s.end for s in segments)] == [*(s.start for s in segments), len(answers)]
    assert all(segments[i].label != segments[i + 1].label for i in range(len(segments) - 1))
    assert all(0 <= s.confidence <= 1 + 1e-9 for s in segments)
