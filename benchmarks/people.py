"""--subjects=people: three unseen people at once, IDF1 in street scenes, and a timeline's speed and memory.

python -m benchmarks.people [three_people] [tracking] [speed]
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

import harrec
from benchmarks import crowds, tracking
from benchmarks.assets import all_frames, trained_on
from benchmarks.footage import FPS
from benchmarks.measuring import process
from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.extraction.people import PeopleFinder

FOLDS = 3  # Of Weizmann's nine actors.
WARMING_SECONDS, TIMED_SECONDS = 2, (30, 120)
TIMED_CLIPS = ("jack/daria_jack.avi", "side/ido_side.avi", "wave1/moshe_wave1.avi")


def three_people(folder: Path) -> None:
    clips, total = crowds.weizmann_clips(), Counter[str]()
    for fold in range(FOLDS):
        recognizer, unseen = harrec.load(_run_without(fold, folder)), _actors(fold)
        for scene in crowds.scenes_of([clip for clip in clips if clip.group in unseen], folder, fold):
            total.update(crowds.score(recognizer, scene))
    print("Three at once: " + "; ".join(f"{name} {count}" for name, count in total.items()))


def street_scenes(folder: Path) -> None:
    finder = PeopleFinder.start(Settings(), runtime.this_machine("auto"), Cache(Settings()))
    print("IDF1: " + "; ".join(f"{scene} {tracking.scene_idf1(finder, scene):.2f}" for scene in tracking.SCENES))


def speed(folder: Path) -> None:
    """Each command starts afresh, with a store that holds the traced graphs and nothing of its video."""
    run = _run_without(0, folder)
    clips = [clip for clip in crowds.weizmann_clips() if clip.path.as_posix().endswith(TIMED_CLIPS)]
    there_and_back = [[*frames, *frames[::-1]] for frames in (all_frames(clip.path) for clip in clips)]
    for seconds in (WARMING_SECONDS, *TIMED_SECONDS):
        scene = crowds.Scene(folder / f"{seconds}.mp4", clips, np.array([(100, 80), (560, 480), (1000, 260)]))
        tiles = [[frames[(seconds + i) % len(frames)] for i in range(seconds * FPS)] for frames in there_and_back]
        crowds.write_scene(scene, np.full((crowds.HEIGHT, crowds.WIDTH, 3), 128, np.uint8), tiles)
        flags = f"--run_dir={run}", f"--cache_dir={folder / 'cache'}", f"--output={scene.path.with_suffix('.json')}"
        before = os.times()
        wall, peak = process("-m", "harrec.main", "timeline", scene.path, *flags)
        cpu = sum(os.times()[2:4]) - sum(before[2:4])
        people = {each.subject for each in harrec.read_annotations(scene.path.with_suffix(".json"))}
        if seconds in TIMED_SECONDS:
            print(
                f"Timeline of {seconds} s, {len(people)} people: {wall:.0f} s ({wall / seconds:.2f}x its length), "
                f"{cpu:.0f} CPU-s, peak {peak:.0f} MB"
            )


def _actors(fold: int) -> list[str]:
    return sorted({clip.group for clip in crowds.weizmann_clips()})[fold::FOLDS]


def _run_without(fold: int, folder: Path) -> Path:
    """A run on the plain clips of the other actors."""
    clips = [clip for clip in crowds.weizmann_clips() if clip.group not in _actors(fold)]
    return trained_on(clips, folder / f"without{fold}", subjects="people").run_dir


PARTS = {"three_people": three_people, "tracking": street_scenes, "speed": speed}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            PARTS[part](Path(scratch))
