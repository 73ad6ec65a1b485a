"""Tell footage that shows none of the classes. Confidence alone does not, so distance and activity count too."""

import numpy as np
import tensorflow as tf
from sklearn.metrics import euclidean_distances

from harrec.training.frozen import feature_scales

Arrays = dict[str, np.ndarray]

DISTANT, DOUBTFUL = 0.98, 0.02  # The quantiles of held-out clips' distances and confidences that are the thresholds.
MARGIN = 1.25  # On that distance. A few groups understate how far the next one will lie.
QUIET = 0.6  # Of the activity of a class's quietest training clip.


class Novelty(tf.Module):
    """A clip is unknown if it is far from every training clip, too still for its class, or only a guess."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in arrays.items()}

    def distance(self, signature: tf.Tensor) -> tf.Tensor:
        """From `[D]`, the streams' mean features in a row, to the nearest reference clip."""
        return tf.reduce_min(tf.norm(self.fitted["references"] - signature * self.fitted["scale"], axis=1))

    def is_unknown(self, signature: tf.Tensor, activity: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        label = tf.argmax(probabilities, output_type=tf.int32)
        far = self.distance(signature) > self.fitted["farthest"]
        idle = activity < tf.gather(self.fitted["least_activity"], label)
        doubtful = tf.reduce_max(probabilities) < self.fitted["least_confidence"]
        return far | idle | doubtful | (label == self.fitted["background"])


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
