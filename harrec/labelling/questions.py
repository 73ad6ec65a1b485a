"""Which span to ask the user about next."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from harrec.core.errors import HarrecError
from harrec.heads.decoding import runs_of
from harrec.labelling.examples import MOST_MOMENTS_A_SPAN
from harrec.labelling.labels import Coverage, Span, uncovered
from harrec.labelling.learner import Learner
from harrec.labelling.pool import Pool, spread
from harrec.labelling.proposals import LEAST_SCORE

LEAST_OPEN_SHARE = 0.5  # A span is asked about only if this much of it has no label.
SHORTLIST = 300  # So many of the most promising spans are compared with every example.
RARITY_WEIGHT = 2.0
REACH_WEIGHT = 4.0
REACHED_SPANS, REACH_SAMPLE = 10, 700  # A span's reach is that to so many spans, out of a sample of so many.
SHARPNESS = 10.0  # It turns scores into rough chances.
MOST_COMPARED = 50
MOST_GROWTH = 4  # Moments on either side.
SAME_LOOK = 0.4  # As a share of the likeness of the span to its own middle.


class Choice(NamedTuple):
    number: int  # Among the pool's spans.
    span: Span  # The part of it that has no label.


def open_choices(learner: Learner, skipped: Sequence[Span]) -> list[Choice]:
    taken = Coverage([*map(learner.pool.seen_as, learner.labels.spans), *skipped])
    choices = []
    for number, span in enumerate(learner.pool.spans):
        longest = max(taken.uncovered(span), key=lambda part: part.seconds, default=None)
        if longest and longest.seconds >= LEAST_OPEN_SHARE * span.seconds:
            choices.append(Choice(number, longest))
    return choices


def most_telling(learner: Learner, choices: Sequence[Choice], skipped: Sequence[Span]) -> Choice:
    """The span that no class claims, that is unlike all that was answered or skipped, and that may be of a rare class.

    So the first questions are varied, and later ones go to doubtful cases and to the classes that need more. A look
    that recurs elsewhere comes before one that is only odd.
    """
    pool, numbers = learner.pool, np.array([choice.number for choice in choices])
    seen = np.vstack([learner.examples.points, _points_of(learner, skipped)])
    if not len(seen) and not learner.can_propose:
        return choices[_most_typical(pool.span_points[spread(numbers.tolist(), SHORTLIST)], len(choices))]
    scores = learner.scores_at(pool.middles, pool.span_points)[numbers]
    worth = RARITY_WEIGHT * _rarity(learner, scores) - scores.max(1)
    shortlist = np.argsort(-worth, kind="stable")[:SHORTLIST]
    likeness = (pool.span_points[numbers[shortlist]] @ seen.T).max(1, initial=-1)
    reach = _reach(pool, numbers[shortlist], seen)
    return choices[shortlist[np.argmax(worth[shortlist] - likeness + REACH_WEIGHT * reach)]]


def most_alike(learner: Learner, choices: Sequence[Choice], given: Sequence[Span]) -> Choice:
    points = _points_of(learner, given)
    if not len(points):
        raise HarrecError("That footage has not been read yet. Try again when it has.")
    likeness = learner.pool.span_points @ points.mean(0)
    return max(choices, key=lambda choice: likeness[choice.number])


def grown(learner: Learner, choice: Choice) -> Span:
    """The span with the unlabelled moments around it that look the same, so that one answer covers a whole bout."""
    pool, (passage, middle) = learner.pool, learner.pool.middles[choice.number]
    first = max(middle - MOST_GROWTH, 0)
    near = pool.points(passage.view, passage.features[first : middle + MOST_GROWTH + 1])
    likeness = near @ pool.span_points[choice.number]
    is_same = likeness >= SAME_LOOK * likeness[middle - first]
    is_same[middle - first] = True
    begin, end = next(run for run in first + runs_of(is_same) if run[1] > middle)
    start, stop = min(float(passage.edges[begin]), choice.span.start), max(float(passage.edges[end]), choice.span.end)
    labelled = (pool.seen_as(span) for span in learner.labels.spans)
    return next(filter(choice.span.overlaps, uncovered(choice.span._replace(start=start, end=stop), labelled)))


def guess(learner: Learner, choice: Choice) -> str:
    """The likeliest class that the user has not rejected there, or nothing."""
    if not learner.can_propose:
        return ""
    pool, labels = learner.pool, learner.labels
    scores = learner.scores_at([pool.middles[choice.number]], pool.span_points[[choice.number]])[0]
    rejected = {span.label for span in labels.rejected if span.overlaps(choice.span)}
    scores[[name in rejected for name in labels.classes]] = -1
    return labels.classes[int(scores.argmax())] if scores.max() >= LEAST_SCORE else ""


def _rarity(learner: Learner, scores: np.ndarray) -> np.ndarray:
    """For each row, what one over the number of its class's labels is expected to be."""
    counted = Counter(span.label for span in learner.labels.spans)
    counts = np.array([counted[name] for name in learner.labels.classes])
    if not counts.any():
        return np.zeros(len(scores))
    return special.softmax(SHARPNESS * scores[:, counts > 0], 1) @ (1 / counts[counts > 0])


def _reach(pool: Pool, numbers: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each span, how much more like it some spans of other passages are than like anything that was `seen`."""
    others = np.array(spread(range(len(pool.spans)), REACH_SAMPLE))
    theirs = pool.broad_points(others)
    gains = np.maximum(pool.broad_points(numbers) @ theirs.T - (theirs @ seen.T).max(1, initial=0), 0)
    own_passages, their_passages = ([id(pool.middles[number].passage) for number in each] for each in (numbers, others))
    gains[np.equal.outer(own_passages, their_passages)] = 0
    return np.sort(gains, 1)[:, -REACHED_SPANS:].mean(1)


def _points_of(learner: Learner, spans: Sequence[Span]) -> np.ndarray:
    chosen = spread(spans, MOST_COMPARED)
    moments = [moment for span in chosen for moment in learner.pool.moments_in(span, MOST_MOMENTS_A_SPAN)]
    return learner.pool.points_at(moments)


def _most_typical(sample: np.ndarray, count: int) -> int:
    """Of `count` spans from which `sample` is spread, the one that has the most others like it."""
    places = spread(range(count), len(sample))
    return places[int(np.square(np.maximum(sample @ sample.T, 0)).sum(1).argmax())]
