"""Paper 2's stream: contrast, ResNet-50's GAP and FC features, their fusion and selection, and a classifier."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from harrec.features import contrast
from harrec.features.classifiers import PRESETS, Tensors
from harrec.inputs import framing, sampling
from harrec.networks.resnet import ResNet50
from harrec.networks.unit import LEAST_IMAGES
from harrec.streams.base import Maps, Stream

# From RGB in 0..255 to what each set of weights was trained on.
CONVENTIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "huggingface": lambda images: (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    "keras": lambda images: images[..., ::-1] - [103.939, 116.779, 123.68],
}


class ResNetStream(Stream):
    """Each frame is one row of features, GAP then FC. Its trait is the weights' "convention"."""

    name = "resnet"
    chunk = 16
    backbone: ResNet50

    def new_backbone(self) -> ResNet50:
        return ResNet50(self.traits["convention"] == "huggingface", self.settings.width, self.machine.policy)

    def recipes(self) -> tuple[list[Any], list[Any]]:
        return [self.settings.frames_per_clip], [self.traits, self.settings.contrast, self.settings.equalize]

    def sample(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        """No frame is taken twice, since a split by frame could put its copies on both sides."""
        if not self.settings.frames_per_clip:
            return tf.range(tf.size(times))[:, None]
        return tf.unique(sampling.frame_indices(times, sampling.spread(duration, self.settings.frames_per_clip))).y[
            :, None
        ]

    def normalize(self, prepared: tf.Tensor) -> tf.Tensor:
        size = self.settings.frame_size
        images = tf.ensure_shape(tf.cast(framing.centre(prepared, size, size), tf.float32), [None, size, size, 3])
        images = contrast.CONTRASTS[self.settings.contrast](images)
        if self.settings.equalize:
            images = contrast.equalize(images)
        return CONVENTIONS[self.traits["convention"]](images)

    def activations(self, inputs: tf.Tensor) -> Maps:
        count = tf.shape(inputs)[0]
        padded = tf.gather(inputs, tf.range(tf.maximum(count, LEAST_IMAGES)) % count)
        return {"maps": self.backbone(padded)["maps"][:count]}

    def pool(self, maps: Maps) -> tf.Tensor:
        top = self.backbone.top(maps["maps"])
        return tf.concat([top["gap"], top["fc"]], 1)

    def classify(self, features: tf.Tensor) -> tf.Tensor:
        """The mean of the voting frames' scores, calibrated."""
        skipped = skipped_frames(self.head.choices["frame_span"], tf.shape(features)[0])
        features = features[skipped : tf.shape(features)[0] - skipped]
        scores = frame_scores(self.head.choices["classifier"], self.fitted, features)
        return tf.nn.softmax(tf.reduce_mean(scores, 0) * self.fitted["sharpness"])

    def evidence(self, features: tf.Tensor) -> tf.Tensor:
        """Agreement with each class's mean, since a vote of neighbours has no gradient."""
        return tf.linalg.matvec(self.fitted["centres"], tf.reduce_mean(_project(self.fitted, features), 0))


def skipped_frames(span: str, count: Any) -> Any:
    """How many of a clip's `count` frames are left out at each end. There, people often only stand and wait."""
    return count // 4 * int(span == "middle")


def _project(fitted: Tensors, features: tf.Tensor) -> tf.Tensor:
    """CCA, selection and standardisation are together one matrix."""
    return tf.matmul(features - fitted["mean"], fitted["projection"])


def frame_scores(classifier: str, fitted: Tensors, features: tf.Tensor) -> tf.Tensor:
    """Rows of features to scores `[rows, classes]`."""
    scores = PRESETS[classifier].scores(fitted, _project(fitted, features))
    # Classes that the fit never saw come last.
    return tf.matmul(scores + 1, fitted["seen"]) - 1
