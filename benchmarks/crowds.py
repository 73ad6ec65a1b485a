"""Scenes of three Weizmann actors at once, and how many of them a run gets right."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset
from benchmarks.footage import FPS
from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.data.clips import Clip
from harrec.inference.people import PeopleRecognizer
from harrec.video.writer import write_video

HEIGHT, WIDTH = 720, 1280
TILE = np.array([180, 144])  # A Weizmann clip's width and height. The actors in it are about 65 pixels tall.


@dataclass(frozen=True)
class Scene:
    path: Path
    clips: Sequence[Clip]
    corners: np.ndarray  # The left and top of each clip.


def weizmann_clips() -> list[Clip]:
    return layouts.read_weizmann(asset("datasets/weizmann"), Settings()).clips


def scenes_of(clips: Sequence[Clip], folder: Path, seed: int) -> Iterator[Scene]:
    """The clips are three actors'. Each is in one scene, at a random place on a grey, black or mottled field."""
    random = np.random.default_rng(seed)
    by_actor = [[clip for clip in clips if clip.group == actor] for actor in sorted({clip.group for clip in clips})]
    shuffled = ([own[i] for i in random.permutation(len(own))] for own in by_actor)
    for number, together in enumerate(zip(*shuffled, strict=True)):
        mottled = cv2.resize(random.integers(40, 200, (9, 16, 3), np.uint8), (WIDTH, HEIGHT))
        field = (np.full_like(mottled, 128), np.zeros_like(mottled), mottled)[number % 3]
        corners = random.integers(0, [WIDTH // 3, HEIGHT] - TILE, (3, 2)) + np.outer(range(3), [WIDTH // 3, 0])
        scene = Scene(folder / f"{seed}-{number}.mp4", together, corners)
        write_scene(scene, field, [all_frames(clip.path) for clip in together])
        yield scene


def write_scene(scene: Scene, field: np.ndarray, tiles: Sequence[np.ndarray]) -> None:
    """Each tile's frames are shown once. It lasts as long as the longest."""

    def frame(number: int) -> np.ndarray:
        picture = field.copy()
        for frames, (left, top) in zip(tiles, scene.corners, strict=True):
            if number < len(frames):
                picture[top : top + TILE[1], left : left + TILE[0]] = frames[number]
        return picture

    write_video(scene.path, ((number / FPS, frame(number)) for number in range(max(map(len, tiles)))), FPS)


def score(recognizer: PeopleRecognizer, scene: Scene) -> Counter[str]:
    """A person is right if the longest track on their tile has their action, and is not unknown.

    In a timeline, their label is the one that lasts longest. "spare tracks" are those that are nobody's longest.
    """
    people, segments = recognizer.predict(scene.path).people, harrec.find_actions(recognizer, scene.path).segments
    counts = Counter({"people": len(scene.clips), "spare tracks": len(people)})
    for clip, corner in zip(scene.clips, scene.corners, strict=True):
        on_tile = [each for each in people if _is_on(each.box, corner)]
        if not on_tile:
            continue
        person, seconds = max(on_tile, key=lambda each: each.end - each.start), Counter[str]()
        for segment in (each for each in segments if each.subject == person.subject):
            seconds[segment.label] += segment.end - segment.start
        counts.update({"found": 1, "spare tracks": -1})
        counts["right by predict"] += person.label == clip.label and not person.unknown
        counts["right by timeline"] += seconds.most_common(1)[0][0] == clip.label
    return counts


def _is_on(box: Sequence[float], corner: np.ndarray) -> bool:
    centre = np.reshape(box, (2, 2)).mean(0)
    return bool(np.all((corner <= centre) & (centre < corner + TILE)))
