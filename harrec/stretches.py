"""Divide a video where the shot changes and where a still spell begins or ends, so that no window straddles them."""

import itertools

import numpy as np
from scipy import ndimage

from harrec.inputs.feeding import feed
from harrec.recognizer import Recognizer
from harrec.streams.windows import Window, slide
from harrec.video.reader import Video

# At a cut the picture changes this much, and this many times more than nearby.
CUT_LEVELS, CUT_RATIO = 3.0, 3.0
STILL, SHORTEST, LONGEST = 0.75, 0.25, 1.4  # In windows: a still spell; a stretch; and a stretch that is one window.
STILLER = 0.4  # Than what is idle. At that level itself, a spell would reach into the next action.


def place_windows(recognizer: Recognizer, video: Video, seconds: float, hop: float) -> list[Window]:
    """Slides windows along each stretch. One that is about as long as a window is taken whole."""
    frames, windows = seconds * len(video.times) / video.duration, []
    for first, stop in itertools.pairwise(_edges(recognizer, video, frames)):
        windows += [(first, stop)] if stop - first <= LONGEST * frames else slide(video, seconds, hop, (first, stop))
    return windows


def _edges(recognizer: Recognizer, video: Video, window: float) -> list[int]:
    count, activity = len(video.times), recognizer.activity
    batches = np.array_split(np.arange(count), -(-count // activity.chunk))
    frames = feed(video, batches, recognizer.settings, rough=True)
    cells = np.concatenate([activity.graph.normalize(each) for each in frames])
    change = np.array([0, *(np.abs(b - a).mean() for a, b in itertools.pairwise(cells))])
    around = ndimage.maximum_filter(change, footprint=np.arange(9) != 4, mode="constant")
    cuts = np.flatnonzero(change > np.maximum(CUT_LEVELS, CUT_RATIO * around))

    still, span = np.zeros(count, bool), max(2, round(STILL * window))
    if recognizer.novelty is not None:
        quietest = STILLER * np.min(recognizer.novelty.arrays["least_activity"])
        for start in range(0, count - span + 1, max(1, span // 16)):
            still[start : start + span] |= bool(activity.graph.embed(cells[start : start + span]) < quietest)

    edges = np.array([0, count])
    for edge in (*cuts, *(1 + np.flatnonzero(np.diff(still)))):
        if np.abs(edges - edge).min() >= SHORTEST * window:
            edges = np.append(edges, edge)
    return sorted(edges.tolist())
