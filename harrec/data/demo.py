"""Synthetic clips of jointed figures, rendered on the spot."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harrec.core.progress import track
from harrec.data.clips import Clip
from harrec.data.figures import ACTIONS, Stage
from harrec.data.listing import Listing
from harrec.video.writer import write_video

CAVEAT = "These clips are synthetic: the score shows that the pipeline works, not how it does on real video."
FOLDER = "demo-1"  # Number it anew when the drawing changes.
ACTORS, TAKES, FRAMES, FPS = 15, 2, 24, 12


def read_demo(cache: Path) -> Listing:
    clips = []
    for actor, (number, action), take in itertools.product(range(ACTORS), enumerate(ACTIONS), range(TAKES)):
        name = f"{action}/actor{actor:02}_{take}.mp4"
        clip = Clip(path=cache / FOLDER / name, name=name, label=action, group=f"actor{actor:02}")
        clips.append((clip, actor, (actor, number, take)))
    if absent := [entry for entry in clips if not entry[0].path.exists()]:
        for clip, actor, seed in track(absent, "Rendering synthetic clips"):
            write_video(clip.path, zip(np.arange(FRAMES) / FPS, render(clip.label, actor, seed), strict=True), FPS)
    return Listing([clip for clip, _, _ in clips])


def render(action: str, actor: int, seed: tuple[int, ...]) -> Iterator[np.ndarray]:
    """Yields uint8 RGB frames. The scene and the pace follow `seed`."""
    random = np.random.default_rng(seed)
    stage = Stage(actor, random)
    cycles, phase, side = random.uniform(1.5, 2.5), random.uniform(0, 2 * np.pi), int(random.choice([-1, 1]))
    sway = random.uniform(0, 2 * np.pi, 2)
    for progress in np.linspace(0, 1, FRAMES):
        swing = 0.5 + 0.5 * np.sin(phase + 2 * np.pi * cycles * progress)
        yield stage.show(ACTIONS[action](progress, swing), side, sway + 2 * np.pi * progress)
