"""A 3x3x3 convolution with half the multiplications: Winograd's F(4, 3) along time (Lavin and Gray, 2016)."""

import numpy as np
from keras import ops

from harrec.networks.unit import LEAST_IMAGES, Convolution, Tensor

TILE = 4
POINTS = (0, 1, -1, 2, -0.5)  # With infinity. These round less than the usual 2 and -2.
LEAST_WORK = 1e8  # Cells times input and output channels. Below this the transforms cost more than they save.


def pays(x: Tensor, kernel: Tensor) -> bool:
    """Whether `convolve` applies and is quicker. In 16 bits it would round too much."""
    if kernel.shape[0] != 3 or None in x.shape[1:] or ops.dtype(x) != "float32":
        return False
    work = np.prod([*x.shape[1:], kernel.shape[-1]])
    return x.shape[1] % TILE == 0 and x.shape[1] // TILE >= LEAST_IMAGES and work >= LEAST_WORK


def convolve(x: Tensor, kernel: Tensor, convolve_images: Convolution) -> Tensor:
    """SAME convolution of clips `[B, T, H, W, C]`, as six SAME convolutions of images."""
    _, frames, height, width, channels = x.shape
    tiles, span = frames // TILE, TILE + 2
    data = np.linalg.inv(_evaluation(span)).T
    # Each tile's transform is laid into one matrix over the whole clip, so that it is a single product.
    spread = np.stack([np.pad(data, [(0, 0), (TILE * i, frames - TILE * (i + 1))])[:, 1:-1] for i in range(tiles)], 1)
    gather = np.einsum("pj,ik->ijpk", _evaluation(TILE), np.eye(tiles))

    def mix(matrix: np.ndarray, y: Tensor) -> Tensor:
        return ops.matmul(matrix.astype(np.float32), y)

    kernels = ops.reshape(mix(_evaluation(3), ops.reshape(kernel, (3, -1))), (span, *kernel.shape[1:]))
    cells = ops.reshape(x, (-1, frames, height * width * channels))
    parts = (ops.reshape(mix(spread[i], cells), (-1, height, width, channels)) for i in range(span))
    size = height * width * kernel.shape[-1]
    products = [ops.reshape(convolve_images(part, kernels[i]), (-1, tiles, size)) for i, part in enumerate(parts)]
    result = mix(gather.reshape(frames, -1), ops.concatenate(products, 1))
    return ops.reshape(result, (-1, frames, height, width, kernel.shape[-1]))


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])
