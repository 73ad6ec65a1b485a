"""Time and peak memory at a usual size and at ten times that. Takes "check", or a run folder for the video commands."""

import itertools
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.measuring import all_frames, asset, process
from harrec.video.writer import write_video

FPS = 5  # Keeps decoding 20 minutes of 1080p affordable on two cores.


def check(folder: Path) -> None:
    write_video(folder / "one.mp4", enumerate(all_frames(asset("datasets/weizmann/run/daria_run.avi"))[:25]), 1)
    content = (folder / "one.mp4").read_bytes()
    for count in (1300, 13_000):
        for i in range(count):
            path = folder / str(count) / f"class{i % 100}" / f"{i}.mp4"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content + b"\0\0\0\x10free%08d" % i)  # An empty box makes each file differ.
        cost = process(
            "-m", "harrec.main", "check", f"--data_dir={folder / str(count)}", f"--cache_dir={folder}/c{count}"
        )
        print("check, {:,} clips: {:.1f} s, {:.0f} MB".format(count, *cost), flush=True)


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
    paths = {minutes: looped(folder / "6s.mp4", 10 * minutes, folder / f"{minutes}.mp4") for minutes in (2, 20)}
    commands = {"predict": [], "timeline": ["--window=6"], "features": ["--window=6", f"--output={folder}/f.npz"]}
    for (command, flags), (minutes, path) in itertools.product(commands.items(), paths.items()):
        cost = process("-m", "harrec.main", command, f"--run_dir={run_dir}", path, *flags)
        print("{}, {} minutes of 1080p: {:.0f} s, {:.0f} MB".format(command, minutes, *cost), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch)) if sys.argv[1] == "check" else videos(Path(scratch), sys.argv[1])
