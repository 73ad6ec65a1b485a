"""A stream's network, and how its maps become features.

A chunk of T steps gives rows `[V, R, ...]` for each of its V views. The rows divide the chunk's time evenly, and any
run of rows can be pooled into the features of that span. So the network runs once, whatever spans are asked about.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import tensorflow as tf

from harrec.core.runtime import Machine
from harrec.networks import widths
from harrec.perception import histograms
from harrec.streams.attention import motion_weights
from harrec.streams.sampling import FRAMES_A_ROW
from harrec.streams.views import Motion

if TYPE_CHECKING:  # Keras is imported only when a network has to be built.
    from harrec.networks.i3d import I3D
    from harrec.networks.resnet import ResNet50

Maps = dict[str, tf.Tensor]  # Each is float32 `[V, time, h, w, C]`.
END_SHARE = 0.5  # DeepMind's pooling averages neighbouring pairs of times, so the first and the last count half.


@dataclass(frozen=True)
class I3DBackbone:
    """Its features are the averages of `blocks`, and then those of the `attended` blocks, weighted by motion."""

    channels: int
    width: float
    blocks: tuple[str, ...]
    attended: tuple[str, ...] = ()
    chunks_count_alike: bool = False  # Otherwise a chunk in which more moves counts more.
    attention: float = 1.0  # An attended cell's weight is its motion to this power.
    last_share: float = END_SHARE  # How much the last time counts.
    counts_motion: bool = False  # Whether histograms of the view's flow come last, as one more block.

    def build(self, machine: Machine) -> "I3D":
        from harrec.networks.i3d import I3D

        return I3D(self.channels, self.width, machine.device, machine.policy)

    def maps(self, network: "I3D", inputs: tf.Tensor) -> Maps:
        outputs = network(inputs[..., : self.channels] if self.counts_motion else inputs)
        return {block: tf.cast(outputs[block], tf.float32) for block in (*self.blocks, *self.attended)}

    def rows(self, network: "I3D", maps: Maps, motion: Motion) -> tf.Tensor:
        """Each row holds every block's weighted sum of cells, and then every block's sum of weights."""
        count = (tf.shape(motion.energy)[1] + FRAMES_A_ROW - 1) // FRAMES_A_ROW
        by_time = [self._weighted_sums(block, cells, motion.energy) for block, cells in maps.items()]
        if self.counts_motion:
            by_time.append(histograms.motion_histograms(motion.flow))
        sums, totals = zip(*by_time, strict=True)
        return tf.concat([tf.matmul(_shares(count, tf.shape(each)[1]), each) for each in (*sums, *totals)], -1)

    def _weighted_sums(self, block: str, cells: tf.Tensor, energy: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """For each of the block's times, the weighted sum of its cells and the sum of their weights."""
        weights = tf.ones_like(cells[..., 0])
        if block in self.attended:
            weights = motion_weights(cells, energy) ** self.attention
        places, count = tf.range(tf.shape(cells)[1]), tf.shape(cells)[1]
        weights *= tf.where(places == count - 1, self.last_share, tf.where(places == 0, END_SHARE, 1.0))[:, None, None]
        if self.chunks_count_alike:
            weights /= tf.reduce_sum(weights, (1, 2, 3), keepdims=True)
        return tf.reduce_sum(cells * weights[..., None], (2, 3)), tf.reduce_sum(weights, (2, 3))[..., None]

    def pool(self, rows: tf.Tensor) -> tf.Tensor:
        """Rows `[V, R, ...]` to one row of features a view, `[V, 1, D]`."""
        sizes = self.block_widths
        *sums, totals = tf.split(tf.reduce_sum(rows, 1, keepdims=True), [*sizes, len(sizes)], -1)
        return tf.concat([each / totals[..., i : i + 1] for i, each in enumerate(sums)], -1)

    @property
    def block_widths(self) -> list[int]:
        own = [widths.i3d_outputs(block, self.width) for block in (*self.blocks, *self.attended)]
        return [*own, histograms.WIDTH] if self.counts_motion else own

    @property
    def embedding_width(self) -> int:
        """So many leading features stand for a clip outside the head. They are never negative."""
        return sum(widths.i3d_outputs(block, self.width) for block in self.blocks)


@dataclass(frozen=True)
class ResNetBackbone:
    """Each frame is one row, which is also its features: paper 2's GAP, then FC."""

    stride_on_3x3: bool
    width: float

    def build(self, machine: Machine) -> "ResNet50":
        from harrec.networks.resnet import ResNet50

        return ResNet50(self.stride_on_3x3, self.width, machine.policy)

    def maps(self, network: "ResNet50", inputs: tf.Tensor) -> Maps:
        from harrec.networks.unit import LEAST_IMAGES

        images = tf.reshape(inputs, [-1, *inputs.shape[2:]])
        count = tf.shape(images)[0]
        maps = network(tf.gather(images, tf.range(tf.maximum(count, LEAST_IMAGES)) % count))["maps"][:count]
        return {"maps": tf.cast(tf.reshape(maps, [tf.shape(inputs)[0], -1, *maps.shape[1:]]), tf.float32)}

    def rows(self, network: "ResNet50", maps: Maps, motion: Motion) -> tf.Tensor:
        cells = maps["maps"]
        top = network.top(tf.reshape(cells, [-1, *cells.shape[2:]]))
        return tf.reshape(tf.concat([top["gap"], top["fc"]], 1), [tf.shape(cells)[0], -1, self.embedding_width])

    def pool(self, rows: tf.Tensor) -> tf.Tensor:
        """The frames stay apart."""
        return tf.convert_to_tensor(rows)

    @property
    def gap_width(self) -> int:
        return widths.scaled(widths.RESNET_GAP, self.width)

    @property
    def embedding_width(self) -> int:
        return self.gap_width + widths.scaled(widths.RESNET_FC, self.width)


Backbone = I3DBackbone | ResNetBackbone


def _shares(rows: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
    """`[rows, cells]`: the share of each cell's time that lies in each row, where both divide one span evenly."""
    row_edges = tf.cast(tf.range(rows + 1) * cells, tf.float32) / tf.cast(rows, tf.float32)
    cell_edges = tf.range(cells + 1, dtype=tf.float32)
    ends, starts = tf.minimum(row_edges[1:, None], cell_edges[1:]), tf.maximum(row_edges[:-1, None], cell_edges[:-1])
    return tf.nn.relu(ends - starts)
