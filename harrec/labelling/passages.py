"""What the learner knows of the footage: features in passages of about a minute, divided into spans to ask about."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from harrec.labelling.labels import View

MOMENTS_A_SPAN = 2  # Half a block of the pass, so that even a short bout has a span of its own.


@dataclass(frozen=True, eq=False)
class Passage:
    """An unbroken part of one view, as `T` moments. A trimmed clip is a single moment."""

    view: View
    edges: np.ndarray  # Each moment's start and the last one's end, in seconds on the player's clock, `[T + 1]`.
    features: np.ndarray  # float16 `[T, D]`.
    prior: Mapping[str, np.ndarray] = field(default_factory=dict)  # By class, what an earlier run says, `[T]` in 0..1.

    @cached_property
    def times(self) -> np.ndarray:
        """The middle of each moment."""
        return (self.edges[:-1] + self.edges[1:]) / 2

    @cached_property
    def cuts(self) -> list[int]:
        """The moments at which its spans start, and then `T`."""
        moments = len(self.features)
        spans = max(1, moments // MOMENTS_A_SPAN)
        return [number * moments // spans for number in range(spans + 1)]

    @cached_property
    def span_features(self) -> np.ndarray:
        """The mean of each of its spans' moments."""
        means = [self.features[first:stop].mean(0, np.float32) for first, stop in itertools.pairwise(self.cuts)]
        return np.array(means, np.float16)
