"""A 3x3x3 convolution with half the multiplications: Winograd's F(4, 3) along time (Lavin and Gray, 2016)."""

import numpy as np
from keras import ops

from harrec.networks.unit import Convolution, Tensor

TILE = 4  # Each tile gives this many frames,
SPAN = TILE + 2  # and reads this many.
POINTS = (0, 1, -1, 2, -0.5)  # With infinity. These round less than the usual 2 and -2.
LEAST_WORK = 6e6  # A frame's cells times input and output channels. Below this the transforms cost more than they save.


def pays(x: Tensor, kernel: Tensor) -> bool:
    """Whether `convolve` applies and is quicker. In 16 bits it would round too much."""
    if kernel.shape[0] != 3 or None in x.shape[2:] or ops.dtype(x) != "float32":
        return False
    return np.prod([*x.shape[2:], kernel.shape[-1]]) >= LEAST_WORK


def convolve(x: Tensor, kernel: Tensor, convolve_images: Convolution) -> Tensor:
    """SAME convolution of clips `[B, T, H, W, C]` of any length, as six SAME convolutions of images."""
    _, frames, height, width, channels = ops.shape(x)
    tiles, outputs = (frames + TILE - 1) // TILE, kernel.shape[-1]
    # The transforms of all tiles are laid into matrices over the whole clip, so that each is a single product.
    place_in_tile = ops.arange(frames) - TILE * ops.arange(tiles)[:, None]
    into_tiles = _laid_out(np.linalg.inv(_evaluation(SPAN)).T, place_in_tile + 1)
    out_of_tiles = ops.transpose(ops.reshape(_laid_out(_evaluation(TILE), place_in_tile), (SPAN * tiles, frames)))

    kernels = ops.matmul(_evaluation(3).astype(np.float32), ops.reshape(kernel, (3, -1)))
    kernels = ops.reshape(kernels, (SPAN, *kernel.shape[1:]))
    cells = ops.reshape(x, (-1, frames, height * width * channels))
    products = []
    for point in range(SPAN):
        images = ops.reshape(ops.matmul(into_tiles[point], cells), (-1, height, width, channels))
        products.append(ops.reshape(convolve_images(images, kernels[point]), (-1, tiles, height * width * outputs)))
    return ops.reshape(ops.matmul(out_of_tiles, ops.concatenate(products, 1)), (-1, frames, height, width, outputs))


def _laid_out(transform: np.ndarray, columns: Tensor) -> Tensor:
    """`[SPAN, tiles, frames]`: the transform's columns that `columns` names, and zero where it names none."""
    with_zeros = np.pad(transform, [(0, 0), (1, 1)]).astype(np.float32)
    return ops.take(with_zeros, ops.clip(columns + 1, 0, transform.shape[1] + 1), axis=1)


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])
