"""A discriminant on each block of a stream's features, and one on all of them, to be mixed into one layer.

Which block tells most depends on the footage: the last for scenes and objects, earlier ones for fine movement.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harrec.core.tensorfile import Arrays
from harrec.heads import linear
from harrec.heads.discriminant import SHRINKAGE, feature_scales, fit_on_points


@dataclass(frozen=True)
class Candidates:
    scaling: Arrays  # What `linear.direction` needs.
    kernels: np.ndarray  # `[D, classes, candidates]`.
    biases: np.ndarray  # `[classes, candidates]`.

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Rows `[N, D]` to each candidate's scores, `[N, classes, candidates]`."""
        points = linear.direction(self.scaling, linear.root(features)).numpy()
        return np.tensordot(points, self.kernels, 1) + self.biases

    def mixed(self, weights: np.ndarray) -> Arrays:
        """The layer whose `linear.scores` are the weighted sum of the candidates'."""
        weights = weights.astype(np.float32)
        return self.scaling | {"kernel": self.kernels @ weights, "bias": self.biases @ weights}


def fit_candidates(
    features: np.ndarray, widths: Sequence[int], labels: np.ndarray, classes: int, balanced: bool
) -> Candidates:
    """`widths` are those of the blocks that lie side by side in `features`, `[N, D]`."""
    roots = linear.root(features).numpy()
    blocks = list(itertools.starmap(slice, itertools.pairwise(itertools.accumulate(widths, initial=0))))
    scaling = {
        "mean": roots.mean(0),
        "scale": np.concatenate([feature_scales(roots[:, block]) for block in blocks]),
        "blocks": np.eye(len(widths), dtype=np.float32).repeat(widths, 0),
    }
    points = linear.direction(scaling, roots).numpy()
    # The blocks together have a longer row, and so need that much more shrinkage.
    choices = [*((block, SHRINKAGE) for block in blocks), (slice(None), len(blocks) * SHRINKAGE)]
    kernels, biases = np.zeros((sum(widths), classes, len(choices)), np.float32), []
    for number, (columns, shrinkage) in enumerate(choices):
        layer = fit_on_points(points[:, columns], labels, classes, balanced, shrinkage)
        kernels[columns, :, number] = layer["kernel"]
        biases.append(layer["bias"])
    return Candidates(scaling, kernels, np.stack(biases, -1))
