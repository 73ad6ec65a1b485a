"""Divide a recording at its cuts and at the edges of its still spells, so that no window need straddle one."""

import bisect
import itertools

import numpy as np

from harrec.extraction.features import RecordingFeatures, Span
from harrec.perception import activity

# These two are in windows.
STILL_SPELL = 0.75  # Stillness for this long ends a stretch.
SHORTEST_STRETCH = 0.25

STILL_SHARE_OF_IDLE = 0.4  # A spell must be stiller than what is idle, or it would reach into the next action.
STILL_STEPS = 16  # A spell is looked for at this many places in its own length.
GRIDS_AT_ONCE = 4096


def find_stretches(features: RecordingFeatures, window: float, idle_level: float | None) -> list[Span]:
    edges = [features.start, features.end]
    for edge in np.concatenate([_cuts(features), _edges_of_still_spells(features, window, idle_level)]).tolist():
        place = bisect.bisect(edges, edge)
        if min(abs(edge - other) for other in edges[max(place - 1, 0) : place + 1]) >= SHORTEST_STRETCH * window:
            edges.insert(place, edge)
    return list(itertools.pairwise(edges))


def _cuts(features: RecordingFeatures) -> np.ndarray:
    grids = features.grids
    firsts = range(0, len(grids.times), GRIDS_AT_ONCE)
    changes = [activity.changes(grids.read(first, first + GRIDS_AT_ONCE + 1)) for first in firsts]
    return grids.times[activity.find_cuts(np.concatenate(changes))]


def _edges_of_still_spells(features: RecordingFeatures, window: float, idle_level: float | None) -> np.ndarray:
    grids, count = features.grids, len(features.grids.times)
    still, spell = np.zeros(count, bool), max(2, round(STILL_SPELL * window * count / (features.end - features.start)))
    if idle_level:
        firsts = np.arange(0, count - spell + 1, max(1, spell // STILL_STEPS))
        at_once = max(1, GRIDS_AT_ONCE // spell)
        for place in range(0, len(firsts), at_once):
            for first in _still_among(firsts[place : place + at_once], spell, features, idle_level):
                still[first : first + spell] = True
    return grids.times[1 + np.flatnonzero(np.diff(still))]


def _still_among(firsts: np.ndarray, spell: int, features: RecordingFeatures, idle_level: float) -> np.ndarray:
    """Those of `firsts` from which the next `spell` grids make a still spell."""
    grids = features.grids
    spells = grids.read(firsts[0], firsts[-1] + spell)[(firsts - firsts[0])[:, None] + np.arange(spell)]
    levels = activity.level(spells).numpy() * features.gain_at(grids.times[firsts + spell // 2])
    return firsts[levels < STILL_SHARE_OF_IDLE * idle_level]
