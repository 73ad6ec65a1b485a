"""Tell footage that shows none of the classes. Confidence alone does not, so distance and activity count too."""

import tensorflow as tf

from harrec.tensorfile import Arrays


class Novelty(tf.Module):
    """A clip is unknown if it is far from every training clip, too still for its class, or only a guess."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in arrays.items()}

    def distance(self, signature: tf.Tensor) -> tf.Tensor:
        """From `[D]`, the streams' embeddings in a row, to the nearest reference clip."""
        return tf.reduce_min(tf.norm(self.fitted["references"] - signature * self.fitted["scale"], axis=1))

    def is_unknown(self, signature: tf.Tensor, activity: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        label = tf.argmax(probabilities, output_type=tf.int32)
        far = self.distance(signature) > self.fitted["farthest"]
        idle = activity < tf.gather(self.fitted["least_activity"], label)
        doubtful = tf.reduce_max(probabilities) < self.fitted["least_confidence"]
        return far | idle | doubtful | (label == self.fitted["background"])
