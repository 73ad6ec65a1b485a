"""IDF1 (Ristani et al., 2016) of tracks against MOTChallenge's boxes."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.assets import asset
from harrec.data.tracks import Track, overlaps
from harrec.extraction.footage import Footage
from harrec.extraction.people import PeopleFinder

SCENES = ("TUD-Campus", "TUD-Stadtmitte", "MOT16-11")
LEAST_OVERLAP = 0.5


def scene_idf1(finder: PeopleFinder, scene: str) -> float:
    footage = Footage.of(asset(f"datasets/mot/{scene}.mp4"), finder.cache)
    truth = np.loadtxt(asset(f"datasets/mot/{scene}.gt.txt"), delimiter=",")
    if scene.startswith("MOT16"):  # Only pedestrians count. A box on any other person is a false one here.
        truth = truth[(truth[:, 6] == 1) & (truth[:, 7] == 1)]
    return idf1(finder.tracks(footage), footage.video.origin + footage.video.times, truth)


def idf1(tracks: Sequence[Track], times: np.ndarray, truth: np.ndarray) -> float:
    """`times` are the frames'. `truth` has rows of frame from 1, identity, left, top, width and height."""
    when, identities = times[truth[:, 0].astype(int) - 1], np.unique(truth[:, 1], return_inverse=True)[1]
    boxes = np.hstack([truth[:, 2:4], truth[:, 2:4] + truth[:, 4:6]])
    shared, found = np.zeros((len(tracks), identities.max() + 1)), 0
    for counts, track in zip(shared, tracks, strict=True):
        found += np.sum((track.start <= times) & (times < track.end))
        hits = (track.start <= when) & (when < track.end) & (overlaps(track.at(when), boxes) >= LEAST_OVERLAP)
        counts += np.bincount(identities[hits], minlength=len(counts))
    return float(2 * shared[linear_sum_assignment(shared, maximize=True)].sum() / (found + len(truth)))
