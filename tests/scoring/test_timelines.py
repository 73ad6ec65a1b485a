import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score

from harrec.scoring.timelines import Frames, edit_score, score_timelines


def frames(truth, found):
    """Letters are classes, a dot is background, and a question mark was not annotated."""
    true, said = (np.array([[letter == name for name in "abc"] for letter in text]) for text in (truth, found))
    return Frames(true, said, said.astype(float), np.array([letter != "?" for letter in truth]))


def test_a_worked_example():
    figures = score_timelines([frames("aaaa..bbbbbb??cc", "aaa...bb.bbbaac.")])
    assert (figures.frames, figures.frame_accuracy) == (14, pytest.approx(11 / 14))
    assert figures.frame_f1 == pytest.approx([6 / 7, 10 / 11, 2 / 3])
    assert figures.segment_f1 == pytest.approx({0.1: 6 / 7, 0.25: 6 / 7, 0.5: 6 / 7})
    assert figures.edit_score == 0.75
    assert score_timelines([frames("aaaaaaaaaa", "aaa.......")]).segment_f1 == {0.1: 1, 0.25: 1, 0.5: 0}


@given(st.lists(st.integers(0, 2), max_size=7), st.lists(st.integers(0, 2), max_size=7))
def test_the_edit_score_is_levenshteins(first, second):
    table = np.add.outer(np.arange(len(first) + 1), np.arange(len(second) + 1))
    for (i, a), (j, b) in itertools.product(enumerate(first), enumerate(second)):
        table[i + 1, j + 1] = min(table[i, j + 1] + 1, table[i + 1, j] + 1, table[i, j] + (a != b))
    assert edit_score(np.array(first), np.array(second)) == 1 - table[-1, -1] / max(len(first), len(second), 1)


@given(st.integers(0, 100))
def test_frame_figures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, probabilities = random.random((80, 3)) < 0.4, random.random((80, 3)).round(1)
    figures = score_timelines([Frames(truth, probabilities > 0.5, probabilities, np.ones(80, bool))])
    np.testing.assert_allclose(figures.frame_f1, f1_score(truth, probabilities > 0.5, average=None))
    np.testing.assert_allclose(figures.average_precision, average_precision_score(truth, probabilities, average=None))
