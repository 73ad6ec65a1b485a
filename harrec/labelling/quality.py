"""How good the learner is on labels that it was not fitted on.

Only labels that a person made count. Accepted ones agree with the learner by their nature, and an earlier run may have
been trained on the very labels that would score it, so neither has any part in this.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from harrec.labelling.examples import Examples
from harrec.labelling.labels import ACCEPTED, Labels, Span
from harrec.labelling.pool import Pool
from harrec.labelling.ridge import balancing_weights, fit_ridge

FOLDS = 5
GAP_MOMENTS = 10  # Within one recording, examples this near to a tested one share frames with it, and are left out.
LEAST_TESTED = 6  # Fewer spans give no figure.
ENOUGH_SPANS, ENOUGH_SHARE = 5, 0.8


@dataclass(frozen=True)
class ClassQuality:
    tested: int = 0  # Spans. It is 0 unless the class could be learnt elsewhere.
    right: int = 0

    @property
    def needs_more(self) -> bool:
        return self.tested < ENOUGH_SPANS or self.right < ENOUGH_SHARE * self.tested


@dataclass(frozen=True)
class Quality:
    classes: dict[str, ClassQuality]
    across_recordings: bool  # Otherwise all labels are in one recording or group, which was split in time.

    @property
    def accuracy(self) -> float | None:
        """The mean, over the classes that were tested, of the share of their spans that is named rightly."""
        tested = [each for each in self.classes.values() if each.tested]
        if len(tested) < 2 or sum(each.tested for each in tested) < LEAST_TESTED:
            return None
        return float(np.mean([each.right / each.tested for each in tested]))


def measure(pool: Pool, labels: Labels) -> Quality:
    examples = Examples.of(pool, labels, [span for span in labels.spans if span.origin != ACCEPTED])
    groups = {_group(span) for span in examples.spans}
    folds = _folds_of_groups(examples) if len(groups) > 1 else _folds_in_time(examples)
    tested, right = Counter[int](), Counter[int]()
    for held in (np.flatnonzero(folds == fold) for fold in np.unique(folds)):
        kept = np.flatnonzero(~_is_near(examples, held))
        learnt = examples.truth[kept].sum(0) > 0
        if learnt.sum() < 2:
            continue
        weights = balancing_weights(examples.own[kept])
        shares, bias = fit_ridge(examples.likeness[np.ix_(kept, kept)], examples.truth[kept], weights)
        scores = examples.likeness[np.ix_(held, kept)] @ shares + bias
        scores[:, ~learnt] = -1
        places_of: dict[Span, list[int]] = {}
        for place, row in enumerate(held.tolist()):
            places_of.setdefault(examples.spans[row], []).append(place)
        for places in places_of.values():
            own, truth = int(examples.own[held[places[0]]]), examples.truth[held[places]].mean(0)
            if learnt[own]:
                # Where classes overlap, a span is right if its class is among as many leaders as there are classes.
                leaders = np.argsort(-scores[places].mean(0))[: max(1, round(truth.sum()))]
                tested[own] += 1
                right[own] += int(own in leaders)
    classes = {name: ClassQuality(tested[column], right[column]) for column, name in enumerate(labels.classes)}
    return Quality(classes, len(groups) > 1)


def _group(span: Span) -> str:
    return span.group or span.view.recording


def _folds_of_groups(examples: Examples) -> np.ndarray:
    """The examples come class by class, so dealing the groups in turn spreads each class over the folds."""
    groups = [_group(span) for span in examples.spans]
    fold_of = {group: number % FOLDS for number, group in enumerate(dict.fromkeys(groups))}
    return np.array([fold_of[group] for group in groups], int)


def _folds_in_time(examples: Examples) -> np.ndarray:
    ordered = sorted(set(examples.spans), key=lambda span: (span.view.recording, span.start))
    fold_of = {span: place * FOLDS // len(ordered) for place, span in enumerate(ordered)}
    return np.array([fold_of[span] for span in examples.spans], int)


def _is_near(examples: Examples, held: np.ndarray) -> np.ndarray:
    """For each example, whether it is one of `held` or shares footage with one."""
    recordings = np.unique([passage.view.recording for passage, _ in examples.moments], return_inverse=True)[1]
    times = np.array([passage.times[number] for passage, number in examples.moments])
    lengths = np.array([passage.edges[number + 1] - passage.edges[number] for passage, number in examples.moments])
    is_close = np.abs(times[:, None] - times[held]) <= GAP_MOMENTS * lengths[held]
    return (is_close & (recordings[:, None] == recordings[held])).any(1)
