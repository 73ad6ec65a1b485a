"""I3D and TV-L1 on a GPU through Keras on JAX, beside PyTorch. It needs no TensorFlow.

KERAS_BACKEND=jax XLA_PYTHON_CLIENT_PREALLOCATE=false python -m benchmarks.gpu [CLIPS FRAMES SIZE]
"""

import sys

import jax
import jax.numpy as jnp
import torch

from benchmarks import peers
from benchmarks.measuring import race
from harrec.motion import tvl1
from harrec.networks import i3d
from harrec.weights import tensors


def main(clips: int = 8, frames: int = 64, size: int = 224) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = i3d.I3D(3, path="gpu", dtype="mixed_bfloat16")
    tensors.randomize(network, 0)
    trained, fixed = (
        [v.value for v in each] for each in (network.trainable_variables, network.non_trainable_variables)
    )
    x = jax.random.normal(jax.random.key(0), (clips, frames, size, size, 3))

    def loss(trained: list[jax.Array], fixed: list[jax.Array], x: jax.Array) -> jax.Array:
        return i3d.average(network.stateless_call(trained, fixed, x)[0]["Mixed_5c"]).mean()

    for title, step in (("I3D inference", jax.jit(loss)), ("I3D forward and backward", jax.jit(jax.grad(loss)))):
        theirs = peers.settings(peers.i3d, (clips, 3, frames, size, size), "back" in title, device, device == "cuda")
        race(title, {"harrec": lambda step=step: jax.block_until_ready(step(trained, fixed, x))} | theirs, 10)

    pairs, solve = jax.random.uniform(jax.random.key(1), (2, 8 * clips, 256, 352)) * 255, jax.jit(tvl1.solve)
    seconds = race("TV-L1", {"harrec": lambda: solve(*pairs, jnp.array([256.0, 340])).block_until_ready()}, 10)
    print(f"{8 * clips / seconds['harrec']:,.0f} pairs/s on {jax.devices()[0].device_kind}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
