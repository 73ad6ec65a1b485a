"""Tell footage that shows none of the classes. Confidence alone does not, so distance in feature space counts too."""

import numpy as np
import tensorflow as tf

from harrec.training.frozen import feature_scales

Arrays = dict[str, np.ndarray]

DISTANT, DOUBTFUL = 0.95, 0.02  # The quantiles of validation clips' distances and confidences that are the thresholds.


class Novelty(tf.Module):
    """A clip is unknown if it is far from every training clip of its predicted class, or if that class is a guess."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in arrays.items()}

    def distance(self, signature: tf.Tensor, label: tf.Tensor) -> tf.Tensor:
        """Cosine distance from `[D]`, the streams' mean features in a row, to the nearest reference of a class."""
        direction = tf.math.l2_normalize((signature - self.fitted["mean"]) * self.fitted["scale"])
        similarity = tf.linalg.matvec(self.fitted["references"], direction)
        return 1 - tf.reduce_max(tf.where(self.fitted["labels"] == label, similarity, -1.0))

    def is_unknown(self, signature: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        label = tf.argmax(probabilities, output_type=tf.int32)
        far = self.distance(signature, label) > self.fitted["farthest"]
        doubtful = tf.reduce_max(probabilities) < self.fitted["least_confidence"]
        return far | doubtful | (label == self.fitted["background"])


def fit_novelty(
    signatures: np.ndarray, labels: np.ndarray, groups: np.ndarray, confidences: np.ndarray, background: int
) -> Novelty:
    """Each reference clip is measured against those of other groups, as a new clip would be.

    `confidences` are the fused ones of validation clips. `background` is the class of negatives, or -1.
    """
    mean, scale = signatures.mean(0), feature_scales(signatures)
    references = tf.math.l2_normalize((signatures - mean) * scale, 1).numpy()
    distances = []
    for reference, label, group in zip(references, labels, groups, strict=True):
        others = references[(labels == label) & (groups != group)]
        if len(others):
            distances.append(1 - np.max(others @ reference))
    arrays = {
        "mean": mean,
        "scale": scale,
        "references": references,
        "farthest": np.quantile(distances or [2.0], DISTANT, method="higher"),
        "least_confidence": np.quantile(confidences, DOUBTFUL, method="lower"),
    }
    integers = {"labels": labels.astype(np.int32), "background": np.array(background, np.int32)}
    return Novelty({name: np.asarray(array, np.float32) for name, array in arrays.items()} | integers)
