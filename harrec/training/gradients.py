"""Work round some of TensorFlow's CPU gradients, which are very slow or wrong."""

import functools

import tensorflow as tf
from keras import ops

from harrec.core.runtime import onednn_has
from harrec.networks.i3d import I3D
from harrec.networks.unit import Network


def adapt_to_cpu(network: Network) -> None:
    """The network still computes the same function."""
    # Without AVX-512, oneDNN has only a reference loop for kernel gradients, 100 times slower.
    network.convolve = _convolve_small_maps if onednn_has("avx512f") else convolve
    if isinstance(network, I3D) and _pooling_repeats_ties():
        network.pools_by_slices = True


@functools.cache
def _pooling_repeats_ties() -> bool:
    """Without oneDNN, 3D max pooling gives each of several equal maxima the whole gradient.

    I3D pools what it has just pooled, so ties are everywhere, and gradients come out several times too big.
    """

    @tf.function(autograph=False)
    def total(x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.gradients(ops.max_pool(x, 2, 2, "same"), x)[0])

    return bool(total(tf.ones([1, 2, 2, 2, 1])) > 1)


def convolve(x: tf.Tensor, kernel: tf.Tensor, strides: int = 1, padding: str = "valid") -> tf.Tensor:
    """`keras.ops.conv` for images or clips of static size, with the kernel's gradient as a matrix product."""

    @tf.custom_gradient
    def attach(y: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, object]:
        return tf.identity(y), lambda upstream: (upstream, _kernel_gradient(x, upstream, kernel.shape, strides))

    return attach(ops.conv(x, tf.stop_gradient(kernel), strides, padding), kernel)


def _convolve_small_maps(x: tf.Tensor, kernel: tf.Tensor, strides: int = 1, padding: str = "valid") -> tf.Tensor:
    """oneDNN leaves stray memory in the gradient of taps that meet only padding, as in a map of one cell."""
    is_small = min(x.shape[1:-1]) < kernel.shape[0]
    return convolve(x, kernel, strides, padding) if is_small else ops.conv(x, kernel, strides, padding)


def _kernel_gradient(x: tf.Tensor, upstream: tf.Tensor, shape: tf.TensorShape, stride: int) -> tf.Tensor:
    size, outputs = shape[0], shape[-1]
    spans = [(side - 1) * stride + size for side in upstream.shape[1:-1]]
    extras = [max(span - side, 0) for span, side in zip(spans, x.shape[1:-1], strict=True)]
    x = tf.pad(x, [(0, 0), *((extra // 2, extra - extra // 2) for extra in extras), (0, 0)])
    rows, columns = (tf.range(side)[:, None] * stride + tf.range(size) for side in upstream.shape[-3:-1])
    pixels = rows[:, None, :, None] * x.shape[-2] + columns[:, None]

    def patches(images: tf.Tensor) -> tf.Tensor:
        """`[N, H, W, C]` to `[N, h, w, size, size, C]`."""
        if size == stride == 1:
            return images
        return tf.gather(tf.reshape(images, [images.shape[0], -1, images.shape[3]]), pixels, axis=1)

    def product(cut: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        cut, gradient = tf.reshape(cut, [-1, size * size * shape[-2]]), tf.reshape(gradient, [-1, outputs])
        return tf.matmul(cut, gradient, transpose_a=True)

    def of_clip(total: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
        clip, gradient = x[number], upstream[number]
        phases = [patches(clip[phase::stride]) for phase in range(stride)]  # So that no tap copies its frames.
        taps = [phases[tap % stride][tap // stride : tap // stride + gradient.shape[0]] for tap in range(size)]
        return total + tf.reshape(tf.stack([product(tap, gradient) for tap in taps]), shape)

    if len(spans) == 2 or size == stride == 1:
        return tf.reshape(product(patches(x), upstream), shape)
    # A clip at a time, since patches are many times the size of their input.
    return tf.foldl(of_clip, tf.range(x.shape[0]), tf.zeros(shape, x.dtype), parallel_iterations=2)
