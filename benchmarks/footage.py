"""Long videos and many clips, made from short real ones."""

import itertools
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.assets import all_frames, asset
from harrec.video.writer import write_video

LAP_SECONDS, FPS = 20, 25


def always_moving(path: Path, seconds: int, size: tuple[int, int] = (1280, 720)) -> Path:
    """A hand-held video of arm wrestling, played to and fro."""
    frames, lap = all_frames(asset("videos/mmaction2_demo_arm_wrestling.mp4")), path.with_name(f"lap{size[1]}.mp4")
    there_and_back = [*frames[: LAP_SECONDS * FPS // 2], *frames[LAP_SECONDS * FPS // 2 : 0 : -1]]
    if not lap.exists():
        write_video(lap, ((i / FPS, cv2.resize(frame, size)) for i, frame in enumerate(there_and_back)), FPS)
    return looped(lap, seconds // LAP_SECONDS, path)


def sometimes_moving(path: Path, seconds: int) -> Path:
    """The same at 320 x 180 and 12.5 frames a second, for one minute in ten. In between, the picture stands still."""
    frames = [cv2.resize(frame, (320, 180)) for frame in all_frames(asset("videos/mmaction2_demo_arm_wrestling.mp4"))]
    lap, count = path.with_name(f"lap{seconds}.mp4"), min(seconds, 600) * FPS // 2
    places = np.abs(np.minimum(np.arange(count), 30 * FPS) % 250 - 125)
    write_video(lap, ((2 * i / FPS, frames[2 * place]) for i, place in enumerate(places)), FPS / 2)
    return looped(lap, max(1, seconds // 600), path)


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


def distinct_clips(count: int, folder: Path) -> Path:
    """One folder a class of one-second clips of Weizmann's actions. Each is cropped differently, so none is a copy."""
    sources, random = sorted(asset("datasets/weizmann").glob("*/*.avi")), np.random.default_rng(0)
    for number, source in enumerate(sources):
        frames = all_frames(source)[:FPS]
        for take in range(number, count, len(sources)):
            top, left = random.integers(0, 48, 2)
            cropped = frames[:, top : top + 96, left : left + 128]
            write_video(
                folder / source.parent.name / f"{take}.mp4", zip(np.arange(FPS) / FPS, cropped, strict=True), FPS
            )
    return folder
