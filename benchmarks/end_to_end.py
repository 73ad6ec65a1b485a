"""From a video file to a label by each interface, beside the usual recipe. Takes the folder of a default run."""

import dataclasses
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset, real_weights
from benchmarks.measuring import race
from harrec.core import runtime

VIDEOS = (
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
)


def usual_recipe() -> Callable[[Path], None]:
    """OpenCV's TV-L1, DeepLab frame by frame and plain float32 I3D, on 32 frames of 224 x 224 and on every core."""
    import tensorflow as tf

    from benchmarks.tflite import segmenter
    from harrec.networks.i3d import I3D

    segment, solver = segmenter(), cv2.optflow.DualTVL1OpticalFlow.create()
    networks = [tf.function(I3D(channels, path="plain"), autograph=False) for channels in (3, 2)]

    def recognize(path: Path) -> None:
        video = all_frames(path)
        first = np.linspace(0, len(video) - 3, 32).astype(int)
        frames, later = (np.stack([cv2.resize(video[i], (224, 224)) for i in each]) for each in (first, first + 2))
        grey = [[cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in each] for each in (frames, later)]
        flow = np.stack([solver.calc(a, b, None) for a, b in zip(*grey, strict=True)])
        flow *= 1 + np.float32(0.1) * segment(frames)[..., None]
        for network, clip in zip(networks, (np.float32(frames) / 127.5 - 1, flow / 20), strict=True):
            network(clip[None])

    return recognize


def labels(run_dir: str) -> None:
    import tensorflow as tf

    recognizer = harrec.load(run_dir, cache_dir=Path(run_dir) / "no cache", cache_limit_gb=0)
    usual, paths = usual_recipe(), list(map(asset, VIDEOS))
    model = tf.saved_model.load(f"{run_dir}/saved_model")
    serve = model.signatures["serving_xla"]
    contenders = {
        "Python": recognizer.predict,
        "SavedModel": lambda path: serve(frames=all_frames(path), fps=tf.constant(30.0)),
        "usual recipe": usual,
    }
    for _ in range(4):  # A recogniser reaches its full speed after a few clips.
        recognizer.predict(paths[0])
    for path in paths:
        race(path.name, {name: functools.partial(each, path) for name, each in contenders.items()}, 1)


def training_input() -> None:
    from harrec.core.cache import Cache
    from harrec.core.settings import Settings
    from harrec.training.batches import Batches, Example
    from harrec.workflows.extract import start_extractors, start_jobs

    flags = {"dataset": "weizmann", "data_dir": asset("datasets/weizmann"), "finetune": "all", "batch_size": 4}
    flags |= {"framing": "crop", "sample_fps": 25, "clip_frames": 64, **real_weights()}
    dataset, settings = harrec.check(**flags).dataset, Settings.create(**flags)
    dataset = dataclasses.replace(dataset, clips=dataset.clips[:3])
    for job in start_jobs(settings, start_extractors(settings, dataset), dataset, Cache(settings)):
        name, batches = job.stream.name, Batches(job, [Example(i % 3) for i in range(48)], 1, 1, True)
        sum(1 for _ in batches.epoch(1, 0, 2))
        start = time.process_time()
        sum(1 for _ in batches.epoch(0))
        print(f"Cached {name} input: {48 / (time.process_time() - start):.1f} clips of 64 frames a CPU-second")


if __name__ == "__main__":
    runtime.start()
    labels(sys.argv[1])
    training_input()
