import contextlib
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harrec.core.errors import HarrecError
from harrec.labelling import edits
from harrec.labelling.labels import Coverage, Labels, Span, View, uncovered
from harrec.labelling.ledger import Ledger, SaveError
from tests.labelling.made_up import CLASSES, NO_LABELS

A, B = View("a.mp4"), View("a.mp4", "person 1")
spans = st.builds(
    lambda view, start, length, label: Span(view, start, start + length, label),
    *(st.sampled_from([A, B]), st.integers(0, 20), st.integers(1, 8), st.sampled_from(CLASSES)),
)


def shown(labels):
    """Each second that has a label, with its origin."""
    return sorted((s.view, t, s.label, s.origin) for s in labels.spans for t in range(int(s.start), int(s.end)))


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["mark", "accept", "reject"]), spans), max_size=12), st.booleans())
def test_edits_agree_with_painting_second_by_second(steps, may_overlap):
    labels, painted = edits.allow_overlaps(NO_LABELS, may_overlap), {}
    for action, span in steps:
        labels = getattr(edits, action)(labels, [span] if action == "accept" else span)
        for cell in (painted.setdefault((span.view, time), {}) for time in range(span.start, span.end)):
            if action == "mark":
                if not may_overlap or "background" in (span.label, *cell):
                    cell.clear()
                cell[span.label] = "marked"
            elif action == "accept" and not cell:
                cell[span.label] = "accepted"
    assert shown(labels) == sorted((*place, *said) for place, cell in painted.items() for said in cell.items())


@given(st.lists(spans, max_size=10), spans)
def test_coverage_answers_as_going_through_all_spans_does(others, span):
    assert Coverage(others).uncovered(span) == uncovered(span, others)


@given(st.lists(spans, max_size=10), st.sampled_from(CLASSES[1:]), st.sampled_from(CLASSES))
def test_merging_loses_no_time_and_leaves_no_class_on_itself(marked, old, into):
    labels = edits.allow_overlaps(NO_LABELS, True)
    for span in marked:
        labels = edits.mark(labels, span)
    with contextlib.suppress(HarrecError):
        merged = edits.merge_class(labels, old, into)
        assert {cell[:2] for cell in shown(merged)} == {cell[:2] for cell in shown(labels)}
        assert len({cell[:3] for cell in shown(merged)}) == len(shown(merged))
        assert old not in (*merged.classes, *(span.label for span in merged.spans))
        return
    assert old == into


def test_changing_an_accepted_span_makes_it_the_users_and_splitting_does_not():
    labels = edits.accept(NO_LABELS, [Span(A, 0, 4, "walk")])
    labels = edits.split(labels, labels.spans[0], 1)
    labels = edits.change(labels, labels.spans[1], Span(A, 1, 5, "run"))
    assert labels.spans == (Span(A, 0, 1, "walk", "accepted"), Span(A, 1, 5, "run", "marked"))
    with pytest.raises(HarrecError, match="no longer there"):
        edits.delete(labels, Span(A, 0, 4, "walk"))


@pytest.mark.parametrize("name", ["", "  ", "WALK", "a\0b", "\ud800", "x" * 101])
def test_names_that_training_or_a_table_could_not_take_are_refused(name):
    with pytest.raises(HarrecError):
        edits.add_class(NO_LABELS, name)


def test_renaming_follows_through_to_spans_rejections_and_former_names():
    labels = edits.reject(edits.mark(NO_LABELS, Span(A, 0, 1, "walk")), Span(A, 2, 3, "walk"))
    labels = edits.rename_class(edits.rename_class(labels, "walk", "stroll"), "stroll", " amble  on ")
    assert (labels.classes[1], labels.spans[0].label, labels.rejected[0].label) == ("amble on",) * 3
    assert labels.renamed["walk"] == "amble on"
    with pytest.raises(HarrecError, match="still has labels"):
        edits.remove_class(labels, "amble on")


@given(st.lists(spans, min_size=1, max_size=6))
def test_undo_and_redo_pass_through_every_saved_state(marked):
    saved: list[Labels] = [NO_LABELS]
    ledger = Ledger(NO_LABELS, saved.append)
    for span in marked:
        ledger.apply(lambda labels, span=span: edits.mark(labels, span))
    states = list(saved)
    for travel in (ledger.undo, ledger.redo):
        for _ in itertools.pairwise(states):
            travel(ledger.revision)
    assert saved == states + states[-2::-1] + states[1:]


def test_a_change_that_is_not_saved_is_not_made():
    def full_disk(_):
        raise HarrecError("No space.")

    ledger = Ledger(NO_LABELS, full_disk)
    with pytest.raises(SaveError):
        ledger.apply(lambda labels: edits.add_class(labels, "new"))
    assert (ledger.labels, ledger.revision, len(ledger.past)) == (NO_LABELS, 0, 0)
    with pytest.raises(HarrecError, match="another tab"):
        ledger.undo(7)
