"""The kinds of head, and the features that one is given."""

import typing

import tensorflow as tf

from harrec.heads.linear import LinearHead
from harrec.heads.voting import VotingHead

Head = LinearHead | VotingHead
HEADS = {kind.__name__: kind for kind in typing.get_args(Head)}


def features_for(head: Head, views: tf.Tensor) -> tf.Tensor:
    """From a clip's features in each view, `[V, N, D]`, to those that count in the head's answer, `[N, D]`."""
    return tf.concat([views[0], views[1]], 0) if head.both_views else tf.convert_to_tensor(views[0])
