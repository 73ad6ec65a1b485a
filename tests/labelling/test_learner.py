from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from harrec.labelling import edits
from harrec.labelling.adviser import Adviser
from harrec.labelling.examples import Examples
from harrec.labelling.labels import Span, View
from harrec.labelling.passages import Passage
from harrec.labelling.pool import Pool
from tests.labelling.made_up import LOOKS, NO_LABELS, bouts_of, passage_of

SCRIPT = ["walk", "background", "run", "walk", "run", "background", "walk", "run"]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in a sitting."""
    with threadpool_limits(1, "blas"):
        yield


def adviser_of(*passages, by_person=False):
    adviser = Adviser(by_person)
    for passage in passages:
        assert adviser.add(passage)
    return adviser


def proposed_at(adviser, labels, bouts):
    """What is proposed for the middle of each bout."""
    found = [span for span, _ in adviser.proposals(labels, bouts[0].view.recording)]
    return ["+".join(sorted(s.label for s in found if s.start <= bout.middle < s.end)) for bout in bouts]


@pytest.fixture(scope="module")
def study():
    bouts = [bouts_of(f"{number}.mp4", SCRIPT) for number in range(6)]
    return adviser_of(*(passage_of(own, seed) for seed, own in enumerate(bouts))), bouts


def test_proposals_need_two_classes_and_keep_off_labels(study):
    adviser, bouts = study
    assert not adviser.proposals(NO_LABELS.with_further(bouts[0][:1]), "1.mp4")
    labels = NO_LABELS.with_further(bouts[0][:3])
    assert proposed_at(adviser, labels, bouts[1]) == SCRIPT
    assert proposed_at(adviser, labels, bouts[0]) == ["", "", "", *SCRIPT[3:]]
    ends = [span.end for span, _ in adviser.proposals(labels, "1.mp4")]
    assert ends == pytest.approx([bout.end for bout in bouts[1]], abs=0.3)


def test_footage_without_a_label_is_not_learnt_as_background(study):
    adviser, bouts = study
    labels = NO_LABELS.with_further([bout for bout in bouts[0] if bout.label != "background"])
    assert "background" not in proposed_at(adviser, labels, bouts[1])


def test_a_rejection_holds_where_it_was_made_and_teaches_elsewhere(study):
    adviser, bouts = study
    labels = NO_LABELS.with_further([bouts[0][0], bouts[0][1]._replace(label="fall"), bouts[0][2]])
    assert proposed_at(adviser, labels, bouts[3])[1] == "fall"
    for bout in (*bouts[1], *bouts[2]):
        if bout.label == "background":
            labels = edits.reject(labels, bout._replace(label="fall"))
    assert "fall" not in proposed_at(adviser, labels, bouts[1])
    sureness = [
        max((sure for span, sure in adviser.proposals(each, "3.mp4") if span.label == "fall"), default=0)
        for each in (labels, replace(labels, rejected=()))
    ]
    assert sureness[0] < sureness[1] - 0.2


def test_questions_find_a_rare_class_at_once():
    scripts = [["walk", "background", "run"] * 10 for _ in range(5)]
    scripts[3][13] = "fall"
    bouts = [bouts_of(f"{number}.mp4", script) for number, script in enumerate(scripts)]
    adviser, labels = adviser_of(*(passage_of(own, seed) for seed, own in enumerate(bouts))), NO_LABELS
    for _ in range(5):
        span = adviser.question(labels, [])
        (bout,) = (each for each in bouts[int(span.view.recording[0])] if each.start <= span.middle < each.end)
        assert (span.start, span.end) == (bout.start, bout.end)
        labels = edits.mark(labels, bout)
    assert {span.label for span in labels.spans} == set(LOOKS)


def test_a_look_that_recurs_is_asked_about_before_one_that_is_only_odd():
    bouts = [bouts_of(f"{number}.mp4", ["walk", "run", "walk", "run", "fall", "run"]) for number in range(3)]
    passages = [passage_of(own, seed) for seed, own in enumerate(bouts)]
    passages[1].features[4:6] = 3 * np.random.default_rng(5).standard_normal(passages[1].features.shape[1])
    assert 8 <= adviser_of(*passages).question(NO_LABELS.with_further(bouts[0][:4]), []).middle < 10


def test_more_like_this_goes_through_its_class_and_skipping_ends_the_questions(study):
    adviser, bouts = study
    labels, skipped = NO_LABELS.with_further(bouts[0][2:3]), []
    while span := adviser.question(labels, skipped, like=bouts[0][2:3]):
        skipped.append(span)
    found = [SCRIPT[int(span.middle // 2)] for span in skipped]
    assert found[:17] == ["run"] * 17
    assert sum(span.seconds for span in skipped) == pytest.approx(2 * (6 * len(SCRIPT) - 1), abs=1)


def test_an_earlier_run_proposes_until_it_is_corrected():
    bouts = [bouts_of(f"{number}.mp4", SCRIPT) for number in range(3)]
    mistaken = [label.replace("run", "fall") for label in SCRIPT]
    adviser = adviser_of(*(passage_of(own, seed, prior=mistaken) for seed, own in enumerate(bouts)))
    assert proposed_at(adviser, NO_LABELS, bouts[1]) == mistaken
    assert proposed_at(adviser, edits.rename_class(NO_LABELS, "walk", "go"), bouts[1])[0] == "go"
    assert proposed_at(adviser, NO_LABELS.with_further(bouts[0] + bouts[2]), bouts[1]) == SCRIPT


def test_classes_that_overlap_are_proposed_together():
    def both(name, seed):
        bouts = bouts_of(name, SCRIPT)
        passage = passage_of(bouts, seed)
        passage.features[:4] += LOOKS["fall"].astype(np.float16)
        return passage, bouts

    (first, known), (second, new) = both("a.mp4", 0), both("b.mp4", 1)
    labels = replace(NO_LABELS.with_further([*known, known[0]._replace(label="fall")]), may_overlap=True)
    assert proposed_at(adviser_of(first, second), labels, new) == ["fall+walk", *SCRIPT[1:]]


def test_each_person_gets_their_own_proposals():
    first, second = bouts_of("a.mp4", SCRIPT, "person 1"), bouts_of("a.mp4", SCRIPT[::-1], "person 2")
    adviser = adviser_of(passage_of(first), passage_of(second, 1), by_person=True)
    found = [span for span, _ in adviser.proposals(NO_LABELS.with_further(first), "a.mp4")]
    assert [(span.view, span.label) for span in found] == [(bout.view, bout.label) for bout in second]


def test_a_clip_is_asked_about_and_proposed_whole():
    names = ["walk", "run"] * 4
    clips = [
        Passage(View(f"{i}.mp4"), np.array([0, 3.0]), passage_of(bouts_of("", [name]), i).features[:1])
        for i, name in enumerate(names)
    ]
    adviser = adviser_of(*clips)
    labels = NO_LABELS.with_further([Span(clips[i].view, 0, 3, names[i]) for i in range(2)])
    assert [span for span, _ in adviser.proposals(labels, "5.mp4")] == [Span(View("5.mp4"), 0, 3, "run")]
    assert adviser.question(labels, []).seconds == 3
    assert not adviser.add(clips[0])


def test_recordings_that_each_show_one_action_are_learnt_from():
    names = ["walk", "run", "fall"] * 3
    bouts = [bouts_of(f"{number}.mp4", [name] * 10) for number, name in enumerate(names)]
    adviser = adviser_of(*(passage_of(own, seed) for seed, own in enumerate(bouts)))
    labels = NO_LABELS.with_further([bout for own in bouts[:3] for bout in own])
    assert [set(proposed_at(adviser, labels, own)) for own in bouts[3:]] == [{name} for name in names[3:]]


def test_the_score_is_high_only_if_the_labels_can_be_learnt(study):
    adviser, bouts = study
    spans = [bout for own in bouts for bout in own]
    quality = adviser.quality(NO_LABELS.with_further([*spans[:-1], spans[-1]._replace(label="fall")]))
    assert (quality.accuracy, quality.across_recordings) == (1, True)
    assert [name for name, each in quality.classes.items() if each.needs_more] == ["fall"]
    # Here the class goes with the scene alone, which a fit that had seen the recording would get right.
    by_recording = [span._replace(label=("walk", "run", "fall")[int(span.view.recording[0]) % 3]) for span in spans]
    assert adviser.quality(NO_LABELS.with_further(by_recording)).accuracy < 0.6


def test_accepted_labels_and_an_earlier_run_do_not_raise_the_score():
    random = np.random.default_rng(0)
    bouts = [bouts_of(f"{number}.mp4", random.choice(["walk", "run"], 20).tolist()) for number in range(4)]
    told = [passage_of(own, i, noise=100, prior=[bout.label for bout in own]) for i, own in enumerate(bouts)]
    adviser, spans = adviser_of(*told), [bout for own in bouts for bout in own]
    assert adviser.quality(NO_LABELS.with_further(spans)).accuracy < 0.7
    assert adviser.quality(edits.accept(NO_LABELS, spans)).accuracy is None


def test_neighbouring_spans_of_one_recording_do_not_vouch_for_each_other():
    """The features only drift, so a span's class could be told from the span next to it, and from nothing else."""
    drift = np.random.default_rng(0).standard_normal((10, 400)).repeat(8, 0).astype(np.float16)
    adviser = adviser_of(Passage(View("a.mp4"), 0.5 * np.arange(81), drift))
    spans = [Span(View("a.mp4"), i, i + 1, ("walk", "run")[i // 4 % 2]) for i in range(1, 38)]
    quality = adviser.quality(NO_LABELS.with_further(spans))
    assert not quality.across_recordings
    assert quality.accuracy < 0.6


def test_thinning_spares_the_rare_classes():
    bouts = bouts_of("a.mp4", ["walk", "run"] * 160 + ["fall"])
    examples = Examples.of(Pool([passage_of(bouts)], False), NO_LABELS, bouts, most=100)
    assert len(examples.own) <= 100
    assert np.bincount(examples.own)[3] == 4
