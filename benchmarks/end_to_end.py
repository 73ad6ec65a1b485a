"""From a video file to a label by each interface, beside the usual recipe. Takes the folder of a default run."""

import functools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset, real_weights
from benchmarks.measuring import process, race
from harrec import runtime
from harrec.video.writer import write_video

VIDEOS = (
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
)


def commands(run_dir: str) -> None:
    program = ("-m", "harrec.main")
    calls = {
        "import tensorflow": lambda: process("-c", "import tensorflow"),
        "--help": lambda: process(*program, "--help"),
        "first predict": lambda: process(*program, "predict", f"--run_dir={run_dir}", asset(VIDEOS[0])),
    }
    race("Whole processes", calls, 2)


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

    recognizer, usual, paths = harrec.load(run_dir), usual_recipe(), list(map(asset, VIDEOS))
    model = tf.saved_model.load(f"{run_dir}/saved_model")
    serve = model.signatures["serving_default"]
    contenders = {
        "Python": recognizer.predict,
        "SavedModel": lambda path: serve(frames=all_frames(path), fps=tf.constant(30.0)),
        "usual recipe": usual,
    }
    for path in paths:
        race(path.name, {name: functools.partial(each, path) for name, each in contenders.items()}, 1)


def timeline(run_dir: str, seconds: int = 120) -> None:
    with tempfile.TemporaryDirectory() as folder:
        frames, path = all_frames(asset(VIDEOS[0])), Path(folder) / "720p.mp4"
        there_and_back = [*frames, *frames[::-1]]
        pictures = (cv2.resize(there_and_back[i % len(there_and_back)], (1280, 720)) for i in range(25 * seconds))
        write_video(path, ((i / 25, picture) for i, picture in enumerate(pictures)), 25)
        taken, _ = process("-m", "harrec.main", "timeline", f"--run_dir={run_dir}", path)
        print(f"timeline of {seconds} s at 720p, whole process: {taken:.1f} s", flush=True)


def training_input() -> None:
    from harrec.settings import Settings
    from harrec.streams.extraction import start_extractors
    from harrec.training.batches import Batches, Example

    flags = {"dataset": "weizmann", "data_dir": asset("datasets/weizmann"), "finetune": "all", "batch_size": 4}
    flags |= {"framing": "crop", "sample_fps": 25, "clip_frames": 64, **real_weights()}
    dataset = harrec.check(**flags).dataset
    for name, extractor in start_extractors(Settings.create(**flags)).items():
        batches = Batches(extractor, dataset, [Example(i % 3) for i in range(48)], 1, 1, True)
        for clip in dataset.clips[:3]:
            list(extractor.prepared(clip))
        sum(1 for _ in batches.epoch(1, 0, 2))
        start = time.process_time()
        sum(1 for _ in batches.epoch(0))
        print(f"Cached {name} input: {48 / (time.process_time() - start):.1f} clips of 64 frames a CPU-second")


if __name__ == "__main__":
    commands(sys.argv[1])
    timeline(sys.argv[1])
    runtime.start()
    labels(sys.argv[1])
    training_input()
