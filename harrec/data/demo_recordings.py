"""Unbroken synthetic recordings, in which a figure passes smoothly from one action to the next, with idle spells."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harrec.core.progress import track
from harrec.data.clips import Clip
from harrec.data.figures import ACTIONS, REST, Stage
from harrec.data.listing import Listing, span_suffix
from harrec.video.writer import write_video

FOLDER = "demo-recordings-1"  # Number it anew when the drawing changes.
ACTORS, ROUNDS, FPS = 10, 3, 12
BLEND_SECONDS = 0.5  # One pose turns into the next over this time. The label changes halfway.
IDLE_CHANCE = 0.4  # Of a spell of standing before an action.
ROUTINES = (("wave",), ("kick",), ("jumping_jack",), ("crouch_down", "stand_up"))


class Spell(NamedTuple):
    action: str | None  # None while the figure stands idle.
    start: float
    end: float
    swings_a_second: float


def read_demo_recordings(cache: Path) -> Listing:
    listing = Listing()
    paths = [cache / FOLDER / f"actor{actor:02}.mp4" for actor in range(ACTORS)]
    if absent := [actor for actor, path in enumerate(paths) if not path.exists()]:
        for actor in track(absent, "Rendering synthetic recordings"):
            write_video(paths[actor], _render(actor), FPS)
    for actor, path in enumerate(paths):
        listing.throughout.add(path)
        for action, start, end, _ in _script(actor):
            if action:
                name = path.name + span_suffix(start, end)
                listing.clips.append(Clip(path=path, name=name, label=action, group=path.stem, start=start, end=end))
    return listing


def _script(actor: int) -> list[Spell]:
    random = np.random.default_rng([actor, 1])
    actions: list[str | None] = [None]
    for routine in itertools.chain.from_iterable(random.permutation(len(ROUTINES)) for _ in range(ROUNDS)):
        if actions[-1] and (random.random() < IDLE_CHANCE or actions[-1] == ROUTINES[routine][0]):
            actions.append(None)
        actions += ROUTINES[routine]
    edges = np.cumsum([0, *random.uniform(1.6, 3.0, len(actions) + 1)]).round(2).tolist()
    spans = zip([*actions, None], itertools.pairwise(edges), strict=True)
    return [Spell(action, start, end, random.uniform(0.8, 1.3)) for action, (start, end) in spans]


def _render(actor: int) -> Iterator[tuple[float, np.ndarray]]:
    random, script = np.random.default_rng([actor, 2]), _script(actor)
    stage, side, sway = Stage(actor, random), int(random.choice([-1, 1])), random.uniform(0, 2 * np.pi, 2)
    for time in np.arange(round(script[-1].end * FPS)) / FPS:
        first, second = map(tuple, _blended_pose(script, time))
        yield time, stage.show((first, second), side, sway + time)


def _blended_pose(script: Sequence[Spell], time: float) -> np.ndarray:
    weights = [np.clip(min(time - each.start, each.end - time) / BLEND_SECONDS + 0.5, 0, 1) for each in script]
    return np.average([_pose(spell, time) for spell in script], 0, weights)


def _pose(spell: Spell, time: float) -> np.ndarray:
    if spell.action is None:
        return np.array([REST, REST])
    progress = float(np.clip((time - spell.start) / (spell.end - spell.start), 0, 1))
    swing = 0.5 - 0.5 * np.cos(2 * np.pi * spell.swings_a_second * (time - spell.start))
    # Spread over the whole spell, or the figure would hold still at both ends, where no label could be told.
    return np.array(ACTIONS[spell.action](0.25 + progress / 2, swing))
