"""I3D and TV-L1 on a GPU through Keras on JAX, beside PyTorch. It needs no TensorFlow, and takes a video for the flow.

KERAS_BACKEND=jax XLA_PYTHON_CLIENT_PREALLOCATE=false python -m benchmarks.gpu VIDEO [CLIPS FRAMES SIZE]
"""

import functools
import sys

import cv2
import jax
import jax.numpy as jnp
import keras
import numpy as np
import torch

from benchmarks import peers
from benchmarks.measuring import race
from harrec.networks import i3d, tensors
from harrec.perception import tvl1

ROUNDS, PAIRS = 10, 64


def features(network: i3d.I3D, trained: list[jax.Array], clips: jax.Array) -> jax.Array:
    """`stateless_call` would skip the cast to bfloat16."""
    with keras.StatelessScope(list(zip(network.trainable_variables, trained, strict=True))):
        return i3d.average(network(clips)["Mixed_5c"])


def networks(clips: int, frames: int, size: int) -> None:
    network, device = i3d.I3D(3, path="gpu", dtype="mixed_bfloat16"), "cuda" if torch.cuda.is_available() else "cpu"
    tensors.assign(network, tensors.random_weights(network, 0), "")
    trained = [variable.value for variable in network.trainable_variables]
    x = jax.random.normal(jax.random.key(0), (clips, frames, size, size, 3))

    def infer(trained: list[jax.Array], x: jax.Array) -> jax.Array:
        return features(network, trained, x).mean()

    def train(trained: list[jax.Array], x: jax.Array) -> list[jax.Array]:
        return jax.tree.map(lambda weight, slope: weight - peers.RATE * slope, trained, jax.grad(infer)(trained, x))

    for title, step in {"I3D inference": jax.jit(infer), "I3D training step": jax.jit(train)}.items():
        theirs = peers.settings(peers.i3d, (clips, 3, frames, size, size), "train" in title, device, device == "cuda")
        race(title, {"harrec": lambda step=step: jax.block_until_ready(step(trained, x))} | theirs, ROUNDS)


def flow(video: str) -> None:
    capture, frames = cv2.VideoCapture(video), []
    while len(frames) <= PAIRS and (read := capture.read())[0]:
        frames.append(cv2.resize(cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY), (340, 256)))
    grey = np.pad(np.float32(frames), [(0, 0), (0, 0), (0, 4)], "edge")
    first, second, size = jnp.array(grey[:-1]), jnp.array(grey[1:]), jnp.array([256.0, 340])
    solve = functools.partial(jax.jit(tvl1.solve), first, second, size)
    seconds = race("TV-L1", {"harrec": lambda: solve().block_until_ready()}, ROUNDS)["harrec"]
    on_cpu = jax.jit(tvl1.solve)(*jax.device_put((first[-2:], second[-2:], size), jax.devices("cpu")[0]))
    distance = np.linalg.norm(np.array(solve()[-2:]) - np.array(on_cpu), axis=-1).mean()
    print(f"{len(first) / seconds:,.0f} pairs/s on {jax.devices()[0].device_kind}, {distance:.5f} px from the CPU's")


if __name__ == "__main__":
    flow(sys.argv[1])
    networks(*map(int, sys.argv[2:] or (8, 64, 224)))
