"""Tell footage that shows none of the classes. Confidence alone does not, so distance and activity count too."""

import tensorflow as tf

from harrec.tensorfile import Arrays

REASONS = ("the background class", "unlike the training clips", "too little movement", "no class is likely enough")


class Novelty(tf.Module):
    """A clip is unknown if it is far from every training clip, too still for its class, or only a guess."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.fitted = {name: tf.Variable(array, trainable=False) for name, array in arrays.items()}

    def distance(self, signature: tf.Tensor) -> tf.Tensor:
        """From `[D]`, the streams' embeddings in a row, to the nearest reference clip."""
        return tf.reduce_min(tf.norm(self.fitted["references"] - signature * self.fitted["scale"], axis=1))

    def reason(self, signature: tf.Tensor, activity: tf.Tensor, probabilities: tf.Tensor) -> tf.Tensor:
        """The first of `REASONS` that holds, as a string. It is empty for a clip that is known."""
        label = tf.argmax(probabilities, output_type=tf.int32)
        is_background = label == self.fitted["background"]
        is_idle = activity < tf.gather(self.fitted["least_activity"], label)
        is_far = self.distance(signature) > self.fitted["farthest"]
        is_doubtful = tf.reduce_max(probabilities) < self.fitted["least_confidence"]
        holding = tf.stack([is_background, is_far, is_idle, is_doubtful, True])
        return tf.gather([*REASONS, ""], tf.where(holding)[0, 0])
