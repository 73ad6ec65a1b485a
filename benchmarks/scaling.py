"""Time and peak memory of whole commands, at a usual size and at ten times that.

Takes "check", "clips" for the commands that take a data set, or a run folder for those that take one video.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.assets import all_frames, asset
from benchmarks.footage import distinct_clips, looped
from benchmarks.measuring import process
from harrec.video.writer import write_video

FPS = 5  # Keeps decoding 10 minutes of 1080p affordable on two cores.
# Small networks, so that what a command adds to them shows.
SMALL = (
    *("--rgb_weights=none", "--flow_weights=none", "--resnet_weights=none", "--segmenter=motion"),
    *("--frame_size=64", "--clip_frames=16", "--width=0.25"),
)


def report(title: str, command: str, *arguments: object) -> None:
    seconds, megabytes = process("-m", "harrec.main", command, *arguments)
    print(f"{command}, {title}: {seconds:.1f} s, {megabytes:,.0f} MB", flush=True)


def check(scratch: Path) -> None:
    for count in (1300, 13_000):
        data = distinct_clips(count, scratch / str(count) / "clips")
        report(f"{count:,} clips", "check", f"--data_dir={data}", f"--cache_dir={data.parent}/cache")


def clips(scratch: Path) -> None:
    for count in (90, 900):
        folder, title = scratch / str(count), f"{count} clips"
        data, run = distinct_clips(count, folder / "clips"), f"--run_dir={folder}/run"
        dataset = f"--data_dir={data}", f"--cache_dir={folder}/cache"
        report(title, "prepare", *dataset, *SMALL)
        report(title, "train", *dataset, *SMALL, run, "--noexport")
        report(title, "export", run, dataset[1])
        report(title, "evaluate", dataset[0], run, f"--cache_dir={folder}/evaluate")
        report(title, "predict", run, data, f"--cache_dir={folder}/predict")
        report(title, "features", run, data, f"--cache_dir={folder}/features", f"--output={folder}/features.npz")
        grid = "--pretraining=pretrained", "--alphas=0.1"
        report(title, "reproduce", *dataset, *SMALL, *grid, f"--run_dir={folder}/paper1")
        report(title, "cache", dataset[1])


def videos(folder: Path, run_dir: str) -> None:
    frames = np.resize(all_frames(asset("datasets/weizmann/walk/daria_walk.avi")), (6 * FPS, 144, 180, 3))
    write_video(folder / "6s.mp4", ((i / FPS, cv2.resize(frame, (1920, 1080))) for i, frame in enumerate(frames)), FPS)
    paths = {minutes: looped(folder / "6s.mp4", 10 * minutes, folder / f"{minutes}.mp4") for minutes in (1, 10)}
    commands = {"predict": [], "timeline": ["--window=6"], "features": ["--window=6", f"--output={folder}/f.npz"]}
    commands["explain"] = [f"--output={folder}/why.png"]
    for (command, flags), (minutes, path) in itertools.product(commands.items(), paths.items()):
        report(
            f"{minutes} minutes of 1080p",
            command,
            f"--run_dir={run_dir}",
            path,
            f"--cache_dir={folder}/{command}",
            *flags,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure = {"check": check, "clips": clips}.get(sys.argv[1], lambda folder: videos(folder, sys.argv[1]))
        measure(Path(temporary))
