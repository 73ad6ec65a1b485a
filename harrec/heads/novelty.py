"""Tell footage that shows none of the classes. Confidence alone does not, so distance and activity count too."""

from dataclasses import dataclass
from typing import Any

import tensorflow as tf

BACKGROUND, FAR = "the background class", "unlike the training clips"
IDLE, DOUBTFUL = "too little movement", "no class is likely enough"
REASONS = (BACKGROUND, FAR, IDLE, DOUBTFUL, "")
KNOWN = REASONS.index("")


@dataclass(frozen=True)
class Novelty:
    """The thresholds beyond which a clip is unknown. Each is an array or, in an export, a `tf.Variable`."""

    scale: Any  # `[D]`: signatures are multiplied by it before they are compared.
    references: Any  # `[N, D]`: the scaled signatures of training clips.
    farthest: Any  # The greatest distance from the nearest of them.
    least_activity: Any  # `[classes]`, in grey levels.
    least_confidence: Any
    background: Any  # The index of the class of negatives, or -1, since an array cannot hold None.

    def reason(self, signature: tf.Tensor, activity: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        """The index of the first of `REASONS` that holds. It is `KNOWN` if none does.

        A signature is the streams' embeddings in a row, `[D]`.
        """
        label = tf.argmax(probabilities, output_type=tf.int32)
        is_background = label == self.background
        is_far = tf.reduce_min(tf.norm(signature * self.scale - self.references, axis=1)) > self.farthest
        is_idle = tf.less(activity, tf.gather(self.least_activity, label))
        is_doubtful = tf.reduce_max(probabilities) < self.least_confidence
        holding = tf.stack([is_background, is_far, is_idle, is_doubtful, True])
        return tf.argmax(tf.cast(holding, tf.int32), output_type=tf.int32)
