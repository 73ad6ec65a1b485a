"""A stream's description. It holds no weights, and is saved with the run.

    times -> sampling -> frames -> source -> prepared steps -> view -> backbone -> rows -> features -> a head

Every method that takes tensors is made of TensorFlow ops, and is exported as it is.
"""

import dataclasses
import typing
from dataclasses import dataclass
from typing import Any, Literal

import tensorflow as tf

from harrec.perception.framing import Framing, centre
from harrec.streams.backbones import Backbone
from harrec.streams.sampling import Sampling
from harrec.streams.sources import Masks, Source
from harrec.streams.views import Contrasted, View

# What mirror images are for: nothing, more training examples, or a second view that counts in every answer.
MirrorUse = Literal["none", "examples", "both_views"]


@dataclass(frozen=True)
class Stream:
    name: str
    sampling: Sampling
    source: Source
    view: View
    backbone: Backbone
    pretrained: bool
    tuned: bool  # Whether training changes the network's weights.
    mirror_use: MirrorUse

    def steps(self, times: tf.Tensor, duration: tf.Tensor) -> tf.Tensor:
        """Frame times `[T]` and the clip's length, in float64 seconds, to each step's frames, int32 `[steps, K]`."""
        return self.source.frames_for(times, self.sampling.frames(times, duration))

    def looped(self, prepared: tf.Tensor) -> tf.Tensor:
        """One chunk of prepared steps, repeated to its full length where the sampling asks for that."""
        if not self.sampling.loops:
            return prepared
        return tf.gather(prepared, tf.range(self.sampling.chunk) % tf.shape(prepared)[0])

    def show(self, prepared: tf.Tensor) -> tf.Tensor:
        """uint8 `[T, H, W, 3]` to what the network sees of its middle, float32 `[T, *view.shape]`."""
        crop = self.view.crop
        return self.view.show(tf.ensure_shape(centre(prepared, crop, crop), [None, crop, crop, 3]))

    def inputs(self, prepared: tf.Tensor, mirrored: bool) -> tf.Tensor:
        """One chunk of prepared steps to `[V, T, *view.shape]`: the chunk and, if asked, its mirror image."""
        prepared = self.looped(prepared)
        views = [prepared, self.source.mirror(prepared)] if mirrored else [prepared]
        return tf.stack([self.show(view) for view in views])

    def embedding(self, features: tf.Tensor) -> tf.Tensor:
        """Features `[N, D]` to the one vector that stands for the clip outside the head."""
        return tf.reduce_mean(features, 0)[: self.backbone.embedding_width]


_KINDS_OF_PART = (Sampling, Source, View, Backbone)
PARTS = {
    part.__name__: part
    for part in (
        Stream,
        Framing,
        Masks,
        Contrasted,
        *(each for kind in _KINDS_OF_PART for each in typing.get_args(kind)),
    )
}


def to_json(part: Any) -> Any:
    """A stream, or any part of one, as JSON holds it."""
    if not dataclasses.is_dataclass(part):
        return part
    fields = {field.name: to_json(getattr(part, field.name)) for field in dataclasses.fields(part)}
    return {"type": type(part).__name__, **fields}


def from_json(value: Any) -> Any:
    if isinstance(value, dict):
        return PARTS[value["type"]](**{name: from_json(each) for name, each in value.items() if name != "type"})
    return tuple(value) if isinstance(value, list) else value
