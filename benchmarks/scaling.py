"""Time and peak memory of whole commands, at a usual size and at ten times that.

Takes "check", "clips" for the commands that take a data set, or a run folder for those that take one video.
"""

import itertools
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.assets import all_frames, asset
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


def copies(sources: Sequence[Path], count: int, classes: int, folder: Path) -> Path:
    """One folder a class of one-second clips. An empty box makes each file differ."""
    contents = []
    for source in sources:
        write_video(folder / "one.mp4", ((i / 25, frame) for i, frame in enumerate(all_frames(source)[:25])), 25)
        contents.append((folder / "one.mp4").read_bytes())
    for i in range(count):
        path = folder / "clips" / f"class{i % classes}" / f"{i}.mp4"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents[i % len(contents)] + b"\0\0\0\x10free%08d" % i)
    return folder / "clips"


def check(scratch: Path) -> None:
    for count in (1300, 13_000):
        data = copies([asset("datasets/weizmann/run/daria_run.avi")], count, 100, scratch / str(count))
        report(f"{count:,} clips", "check", f"--data_dir={data}", f"--cache_dir={data.parent}/cache")


def clips(scratch: Path) -> None:
    sources = sorted(asset("datasets/weizmann").glob("*/*.avi"), key=lambda path: path.name)[:50]
    for count in (50, 500):
        folder, title = scratch / str(count), f"{count} clips"
        data, run = copies(sources, count, 10, folder), f"--run_dir={folder}/run"
        dataset = f"--data_dir={data}", f"--cache_dir={folder}/cache"
        report(title, "prepare", *dataset, *SMALL)
        report(title, "train", *dataset, *SMALL, run, "--noexport")
        report(title, "export", run)
        report(title, "evaluate", *dataset, run)
        report(title, "predict", run, data)
        report(title, "features", run, data, f"--output={folder}/features.npz")
        grid = "--pretraining=pretrained", "--alphas=0.1"
        report(title, "reproduce", *dataset, *SMALL, *grid, f"--run_dir={folder}/paper1")
        report(title, "cache", dataset[1])


def looped(source: Path, times: int, path: Path) -> Path:
    with av.open(str(path), "w") as output:
        for lap in range(times):
            with av.open(str(source)) as container:
                stream = container.streams.video[0]
                copy = output.streams[0] if lap else output.add_stream_from_template(stream)
                for packet in itertools.takewhile(lambda packet: packet.size, container.demux(stream)):
                    packet.pts, packet.dts = (stamp + lap * stream.duration for stamp in (packet.pts, packet.dts))
                    packet.stream = copy
                    output.mux(packet)
    return path


def videos(folder: Path, run_dir: str) -> None:
    frames = np.resize(all_frames(asset("datasets/weizmann/walk/daria_walk.avi")), (6 * FPS, 144, 180, 3))
    write_video(folder / "6s.mp4", ((i / FPS, cv2.resize(frame, (1920, 1080))) for i, frame in enumerate(frames)), FPS)
    paths = {minutes: looped(folder / "6s.mp4", 10 * minutes, folder / f"{minutes}.mp4") for minutes in (1, 10)}
    commands = {"predict": [], "timeline": ["--window=6"], "features": ["--window=6", f"--output={folder}/f.npz"]}
    commands["explain"] = [f"--output={folder}/why.png"]
    for (command, flags), (minutes, path) in itertools.product(commands.items(), paths.items()):
        report(f"{minutes} minutes of 1080p", command, f"--run_dir={run_dir}", path, *flags)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        measure = {"check": check, "clips": clips}.get(sys.argv[1], lambda folder: videos(folder, sys.argv[1]))
        measure(Path(temporary))
