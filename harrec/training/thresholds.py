"""Set the thresholds beyond which footage is unknown."""

import numpy as np
from sklearn.metrics import euclidean_distances

from harrec.novelty import Novelty
from harrec.training.frozen import feature_scales

DISTANT, DOUBTFUL = 0.98, 0.02  # The quantiles of held-out clips' distances and confidences that are the thresholds.
MARGIN = 1.25  # On that distance. A few groups understate how far the next one will lie.
QUIET = 0.6  # Of the activity of a class's quietest training clip.


def fit_novelty(
    signatures: np.ndarray, groups: np.ndarray, activities: list[np.ndarray], confidences: np.ndarray, background: int
) -> Novelty:
    """Each reference clip is measured against those of other groups, as a new clip would be.

    `activities` are those of each class's clips, and `confidences` the fused ones of validation clips. `background` is
    the class of negatives, or -1.
    """
    scale = feature_scales(signatures) / np.sqrt(signatures.shape[1])
    references = signatures * scale
    groups = groups if len(set(groups)) > 1 else np.arange(len(groups))
    distances = np.where(groups[:, None] == groups, np.inf, euclidean_distances(references)).min(1)
    arrays = {
        "scale": scale,
        "references": references,
        "farthest": MARGIN * np.quantile(distances, DISTANT, method="higher"),
        "least_activity": [QUIET * min(each, default=0) for each in activities],
        "least_confidence": np.quantile(confidences, DOUBTFUL, method="lower"),
    }
    floats = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
    return Novelty(floats | {"background": np.array(background, np.int32)})
