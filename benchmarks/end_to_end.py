"""From a video file to a label by each interface, beside the usual recipe. Takes the folder of a two-stream run."""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.measuring import all_frames, asset, process, race, real_weights
from harrec import runtime
from harrec.video.writer import write_video

VIDEO = "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi"


def commands(run_dir: str) -> None:
    program = ("-m", "harrec.main")
    calls = {
        "import tensorflow": lambda: process("-c", "import tensorflow"),
        "--help": lambda: process(*program, "--help"),
        "first predict": lambda: process(*program, "predict", f"--run_dir={run_dir}", asset(VIDEO)),
    }
    race("Whole processes", calls, 1)


def labels(run_dir: str) -> None:
    import tensorflow as tf

    from harrec.networks.i3d import I3D

    recognizer, served = (
        harrec.load(run_dir),
        tf.saved_model.load(f"{run_dir}/saved_model").signatures["serving_default"],
    )
    interpreter = tf.lite.Interpreter(real_weights()["segmenter"], num_threads=2)
    interpreter.allocate_tensors()
    networks = [tf.function(I3D(channels, path="plain"), autograph=False) for channels in (3, 2)]

    def usual() -> None:
        from benchmarks.networks import tflite_masks

        video = all_frames(asset(VIDEO))
        first = np.linspace(0, len(video) - 3, 32).astype(int)
        frames, later = (np.stack([cv2.resize(video[i], (224, 224)) for i in each]) for each in (first, first + 2))
        grey = [[cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in each] for each in (frames, later)]
        flow = np.stack([cv2.optflow.DualTVL1OpticalFlow.create().calc(a, b, None) for a, b in zip(*grey, strict=True)])
        flow *= 1 + np.float32(0.1) * tflite_masks(interpreter, frames)[..., None]
        for network, clip in zip(networks, (np.float32(frames) / 127.5 - 1, flow / 20), strict=True):
            network(clip[None])

    contenders = {
        "Python": lambda: recognizer.predict(asset(VIDEO)),
        "SavedModel": lambda: served(frames=all_frames(asset(VIDEO)), fps=tf.constant(29.97)),
        "usual recipe": usual,
    }
    race("File to label, warm", contenders, 1)
    with tempfile.TemporaryDirectory() as folder:
        frames, path = all_frames(asset(VIDEO)), Path(folder) / "720p.mp4"
        write_video(path, ((i / 25, cv2.resize(frames[i % len(frames)], (1280, 720))) for i in range(1000)), 25)
        start = time.perf_counter()
        harrec.find_actions(recognizer, path)
        print(
            f"Timeline of 40 s at 720p, windows of {recognizer.window:.1f} s, warm: {time.perf_counter() - start:.1f} s"
        )


def training_input() -> None:
    from harrec.settings import Settings
    from harrec.streams.extraction import start_extractors
    from harrec.training.batches import Batches, Example

    flags = {"dataset": "weizmann", "data_dir": asset("datasets/weizmann"), "finetune": "all", "batch_size": 4}
    flags |= {"framing": "crop", "sample_fps": 25, "clip_frames": 64, **real_weights()}
    dataset = harrec.check(**flags).dataset
    for name, extractor in start_extractors(Settings.create(**flags)).items():
        batches = Batches(extractor, dataset, [Example(i % 3) for i in range(48)], 1, 1)
        for clip in dataset.clips[:3]:
            list(extractor.prepared(clip))
        start = time.process_time()
        sum(1 for _ in batches.epoch(0))
        print(f"Cached {name} input: {48 / (time.process_time() - start):.1f} clips of 64 frames a CPU-second")


if __name__ == "__main__":
    commands(sys.argv[1])
    runtime.start()
    labels(sys.argv[1])
    training_input()
