"""All the footage that has been read so far, as points whose products say how alike two moments are."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from harrec.labelling.labels import Span, View
from harrec.labelling.passages import Passage

T = TypeVar("T")

SOFTENING = 0.1  # Of the mean deviation, added to each, so that features that hardly vary are not blown up.
# What a view's moments share is mostly its scene and its people, so as a rule only this much of that is kept.
KEPT_OF_SCENE = 0.3
MOST_SCENE = 0.15  # Nor is more kept than this share of how much the view's spans differ from each other.
LEAST_SPANS_FOR_SCENE = 4
# Features also swing with a moment's place in its block, and with the phase of a gait. So many directions are dropped.
JITTER_DIRECTIONS = 3
LEAST_JITTER_SHARE = 0.3  # Of all that varies along a direction. With less, it may tell classes apart, and is kept.
JITTER_SAMPLES = (30, 400)  # It takes at least the first number of moments to find them, and at most the second.
BROAD_SPANS = 1.5  # The deviation of the weights with which neighbouring spans are blended.


class Moment(NamedTuple):
    passage: Passage
    number: int


class Pool:
    """It is made from features alone, and knows no label."""

    def __init__(self, passages: Sequence[Passage], by_person: bool, keeps_scenes: bool = False) -> None:
        """Each view's passages come in order. Unless `by_person`, any subject's label is about the whole picture."""
        self._by_person, self.keeps_scenes = by_person, keeps_scenes
        self.by_view: dict[View, list[Passage]] = {}
        for passage in passages:
            self.by_view.setdefault(passage.view, []).append(passage)
        self.spans: list[Span] = []  # Those that may be asked about. They have no label.
        self.middles: list[Moment] = []
        for passage in itertools.chain(*self.by_view.values()):
            for first, stop in itertools.pairwise(passage.cuts):
                self.spans.append(Span(passage.view, float(passage.edges[first]), float(passage.edges[stop]), ""))
                self.middles.append(Moment(passage, (first + stop) // 2))
        means = {view: np.concatenate([each.span_features for each in own]) for view, own in self.by_view.items()}
        features = np.concatenate(list(means.values()), dtype=np.float32)
        centre, deviations = features.mean(0), features.std(0)
        self._scales = 1 / (deviations + SOFTENING * deviations.mean() + 1e-4)
        self._centres = {view: self._centre_of(own, centre) for view, own in means.items()}
        self._jitter = self._find_jitter()
        self.span_points = np.concatenate([self.points(view, own) for view, own in means.items()])
        counts = np.array([len(own) for own in means.values()])
        self._view_bounds = np.column_stack([counts.cumsum() - counts, counts.cumsum() - 1]).repeat(counts, 0)

    def seen_as(self, span: Span) -> Span:
        """The span in the view whose features stand for it."""
        return span if self._by_person or not span.view.subject else span._replace(view=View(span.view.recording))

    def points(self, view: View, features: np.ndarray) -> np.ndarray:
        """float32 rows of length 1."""
        return self._normalised(features - self._centres[view])

    def points_at(self, moments: Sequence[Moment]) -> np.ndarray:
        points = np.empty((len(moments), len(self._scales)), np.float32)
        for row, (passage, number) in enumerate(moments):
            points[row] = passage.features[number] - self._centres[passage.view]
        return self._normalised(points)

    def broad_points(self, numbers: np.ndarray) -> np.ndarray:
        """The points of these spans, blended with their neighbours', so that each stands for a few seconds."""
        firsts, lasts = self._view_bounds[numbers].T
        points = np.zeros((len(numbers), len(self._scales)), np.float32)
        for step in range(-round(2 * BROAD_SPANS), round(2 * BROAD_SPANS) + 1):
            points += (
                math.exp(-((step / BROAD_SPANS) ** 2) / 2) * self.span_points[(numbers + step).clip(firsts, lasts)]
            )
        return points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-6)

    def moments_in(self, span: Span, most: int) -> list[Moment]:
        """Up to `most`, spread over the span. Even the shortest span has one, unless its footage is not read yet."""
        passages = self.by_view.get(self.seen_as(span).view, [])
        first = bisect.bisect_right(passages, span.start, key=lambda passage: passage.edges[-1])
        stop = bisect.bisect_left(passages, span.end, key=lambda passage: passage.edges[0])
        moments = []
        for passage in passages[first:stop]:
            begin, end = passage.times.searchsorted((span.start, span.end)).tolist()
            moments += [Moment(passage, number) for number in range(begin, end)]
        if not moments and first < stop:
            return [Moment(passages[first], int(np.abs(passages[first].times - span.middle).argmin()))]
        return spread(moments, most)

    def _normalised(self, points: np.ndarray) -> np.ndarray:
        points *= self._scales
        points -= points @ self._jitter.T @ self._jitter
        points /= np.sqrt(np.einsum("ij,ij->i", points, points) + 1e-12)[:, None]
        return points

    def _centre_of(self, spans: np.ndarray, usual: np.ndarray) -> np.ndarray:
        if self.keeps_scenes or len(spans) < LEAST_SPANS_FOR_SCENE:
            return usual
        own = spans.mean(0, np.float32)
        scene, variety = (np.sqrt(np.square(each * self._scales).mean()) for each in (own - usual, spans - own))
        return own - min(KEPT_OF_SCENE, MOST_SCENE * variety / max(scene, 1e-9)) * (own - usual)

    def _find_jitter(self) -> np.ndarray:
        """The directions in which moments stand out from both their neighbours, as orthonormal rows.

        At a change of action a moment lies between its neighbours, so what tells the classes apart is kept.
        """
        inner = [moment for moment in self.middles if 0 < moment.number < len(moment.passage.features) - 1]
        if len(inner) < JITTER_SAMPLES[0]:
            return np.zeros((0, len(self._scales)), np.float32)
        sample = spread(inner, JITTER_SAMPLES[1])
        threes = [each.features[number - 1 : number + 2] - self._centres[each.view] for each, number in sample]
        before, own, after = (np.array(threes) * self._scales).swapaxes(0, 1)
        swings = own - own.clip(np.minimum(before, after), np.maximum(before, after))
        strongest = np.linalg.eigh(swings @ swings.T).eigenvectors[:, -JITTER_DIRECTIONS:]
        directions = np.linalg.qr(swings.T @ strongest).Q
        shares = np.square(swings @ directions).sum(0) / (np.square(own @ directions).sum(0) + 1e-12)
        return directions.T[shares >= LEAST_JITTER_SHARE]


def spread(items: Sequence[T], most: int) -> list[T]:
    """At most so many of the items, evenly spaced."""
    count = min(most, len(items))
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]
