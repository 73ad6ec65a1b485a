"""What the learner makes of the footage that has no label."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from harrec.heads.decoding import runs_of
from harrec.labelling.labels import Coverage, Span, View
from harrec.labelling.learner import Learner

STEPS_A_MOMENT = 4  # A proposal may start or end this often.
SMOOTHING_MOMENTS = 0.7
SHORTEST_MOMENTS = 1.25  # A class that leads for less is a flicker.
LEAST_SCORE = 0.03  # Footage on which no class reaches this is like nothing known, and gets no proposal.
FURTHER_CLASS_SHARE = 0.5  # Where classes may overlap, each with this share of the best score is proposed too.
SURE_LEAD = 0.5


class Proposal(NamedTuple):
    span: Span
    sureness: float  # From 0, where another class is as likely, to 1. It is no probability.


class Steps(NamedTuple):
    """The learner's scores along one view."""

    edges: np.ndarray  # Seconds, `[steps + 1]`.
    scores: np.ndarray  # `[steps, classes]`. A class that is unknown, or was rejected there, has -1.

    @property
    def times(self) -> np.ndarray:
        return (self.edges[:-1] + self.edges[1:]) / 2


def score_steps(learner: Learner, view: View) -> Steps:
    passages = learner.pool.by_view[view]
    edges = np.concatenate([*(passage.edges[:-1] for passage in passages), passages[-1].edges[-1:]])
    scores = np.concatenate([learner.scores_of(passage) for passage in passages])
    scores = ndimage.gaussian_filter1d(scores, SMOOTHING_MOMENTS, axis=0, mode="nearest")
    places = np.arange(len(scores) * STEPS_A_MOMENT + 1) / STEPS_A_MOMENT
    middles = (places[:-1] + places[1:]) / 2
    columns = [np.interp(middles, np.arange(len(scores)) + 0.5, column) for column in scores.T]
    steps = Steps(np.interp(places, np.arange(len(edges)), edges), np.column_stack(columns))
    times = steps.times
    for span in learner.labels.rejected:
        if span.view == view:
            first, stop = times.searchsorted((span.start, span.end))
            steps.scores[first:stop, learner.labels.classes.index(span.label)] = -1
    return steps


def propose(learner: Learner, view: View) -> list[Proposal]:
    """In the order of their starts. None overlaps a label."""
    if not learner.can_propose or view not in learner.pool.by_view:
        return []
    labels, (edges, scores) = learner.labels, score_steps(learner, view)
    shortest = min(round(SHORTEST_MOMENTS * STEPS_A_MOMENT), len(scores))
    present = _steady_leaders(scores, shortest)[:, None] == np.arange(scores.shape[1])
    if labels.may_overlap:
        present[:, 1:] |= (scores[:, 1:] >= FURTHER_CLASS_SHARE * scores.max(1, keepdims=True)) & ~present[:, :1]
    rivals = np.where(present, -1, scores).max(1)
    labelled = Coverage(map(learner.pool.seen_as, labels.spans))
    least_seconds, proposals = 0.99 * shortest * float(np.median(np.diff(edges))), []
    for name, column, is_shown in zip(labels.classes, scores.T, present.T, strict=True):
        for first, stop in runs_of(is_shown & (column >= LEAST_SCORE)):
            sureness = float(np.clip(np.mean(column[first:stop] - rivals[first:stop]) / SURE_LEAD, 0, 1))
            parts = labelled.uncovered(Span(view, float(edges[first]), float(edges[stop]), name))
            proposals += [Proposal(part, sureness) for part in parts if part.seconds >= least_seconds]
    return sorted(proposals)


def _steady_leaders(scores: np.ndarray, shortest: int) -> np.ndarray:
    """The likeliest class of each step. A flicker goes to the nearest class that lasts."""
    leaders = scores.argmax(1)
    lengths = np.diff(np.flatnonzero(np.diff(leaders, prepend=-1, append=-1)))
    is_flicker = np.repeat(lengths < shortest, lengths)
    if is_flicker.all():
        return leaders
    return leaders[ndimage.distance_transform_edt(is_flicker, return_distances=False, return_indices=True)[0]]
