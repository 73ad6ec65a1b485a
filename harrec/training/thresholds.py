"""Set the thresholds beyond which footage is unknown."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import euclidean_distances

from harrec.heads.discriminant import feature_scales
from harrec.heads.novelty import Novelty

DISTANT, DOUBTFUL = 0.98, 0.02  # The quantiles of held-out clips' distances and confidences that are the thresholds.
MARGIN = 1.25  # On that distance, since the groups at hand understate how far the next one will lie.
FEW_CLIPS = 5  # The fewer the clips, the more they understate it: with this many, the margin is 2.
FEW_GROUPS = 1  # Likewise for groups: with two, the margin is 1.5.
# A further factor for people's views. What lies round a person varies more than training shows, and footage without
# anyone never gets this far.
PEOPLE_MARGIN = 1.4
QUIET = 0.6  # Of the activity of a class's quietest training clip, once there are many.
NOISE_LEVELS = 0.5  # Less activity is rounding or compression. A class with so still a clip needs none.
TRUSTED_CLIPS = 40  # With this many validation clips, the least confidence lies halfway between theirs and chance.


@dataclass(frozen=True)
class Drift:
    """The most that a clip's figures differ between the precision of training and float32, which is exported."""

    signatures: np.ndarray  # The differences of a few clips' signatures, `[clips, D]`.
    confidence: float


def fit_novelty(
    signatures: np.ndarray,
    groups: np.ndarray,
    activities: list[np.ndarray],
    confidences: np.ndarray,
    background: int | None,
    drift: Drift | None,
    of_people: bool = False,
) -> Novelty:
    """Each reference clip is measured against those of other groups, as a new clip would be.

    `activities` are those of each class's clips, and `confidences` the fused ones of validation clips. `background` is
    the class of negatives, if there is one. `of_people` says that the clips are views of tracked people.
    """
    scale = feature_scales(signatures) / np.sqrt(signatures.shape[1])
    references = signatures * scale
    margin = max(MARGIN, 1 + FEW_CLIPS / len(references), 1 + FEW_GROUPS / max(len(set(groups)), 2))
    groups = groups if len(set(groups)) > 1 else np.arange(len(groups))
    distances = np.where(groups[:, None] == groups, np.inf, euclidean_distances(references)).min(1)
    farthest = margin * np.quantile(distances, DISTANT, method="higher")
    if of_people:
        farthest *= PEOPLE_MARGIN
    chance, trust = 1 / len(activities), len(confidences) / (len(confidences) + TRUSTED_CLIPS)
    least_confidence = chance + trust * (np.quantile(confidences, DOUBTFUL, method="lower") - chance)
    if drift:
        farthest += np.linalg.norm(drift.signatures * scale, axis=1).max()
        least_confidence -= drift.confidence
    arrays = {
        "scale": scale,
        "references": references,
        "farthest": farthest,
        "least_activity": [_least_activity(each) for each in activities],
        "least_confidence": least_confidence,
    }
    floats = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
    return Novelty(**floats, background=np.array(-1 if background is None else background, np.int32))


def _least_activity(activities: np.ndarray) -> float:
    quietest = min(activities, default=0.0)
    if quietest < NOISE_LEVELS:
        return 0.0
    return QUIET * quietest * len(activities) / (len(activities) + 2)
