"""Which clips hold the same footage: by their times within one recording, and by fingerprint between recordings."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from harrec.data.clips import Clip
from harrec.data.fingerprints import fingerprint, is_enough, pack, unpack
from harrec.data.matching import Matcher


class Copies:
    """Finds copies among indexed clips, which it knows by their position."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        self._matcher = Matcher([_fingerprint(clip) for clip in clips], [clip.recording for clip in clips])

    def originals(self, clips: Sequence[int], among: Sequence[int]) -> dict[int, int]:
        """Maps each of `clips` that shares footage with one of `among` to such a one."""
        return self._matcher.originals(clips, among) | dict(self._overlaps(clips, among))

    def links(self, clips: Sequence[int]) -> list[tuple[int, int]]:
        """Pairs of `clips` that share footage: not all, but enough to connect every clip with all its copies."""
        return [*self._overlaps(clips, clips), *self._matcher.links(clips)]

    def _overlaps(self, clips: Sequence[int], among: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Tries each clip against two of its recording: the next to start, and the earlier one that ends last."""
        starts = [clip.start or 0.0 for clip in self._clips]
        ends = [math.inf if clip.end is None else clip.end for clip in self._clips]

        def rank(i: int) -> tuple[float, int]:
            return starts[i], i

        def ending_later(i: int, j: int) -> int:
            return j if ends[j] > ends[i] else i

        in_order = defaultdict(list)
        for i in sorted(among, key=rank):
            in_order[self._clips[i].recording].append(i)
        last_ending = {name: list(itertools.accumulate(each, ending_later)) for name, each in in_order.items()}
        for i in clips:
            recording = self._clips[i].recording
            others = in_order.get(recording, [])
            before, after = (find(others, rank(i), key=rank) for find in (bisect.bisect_left, bisect.bisect_right))
            candidates = others[after : after + 1]
            if before:
                candidates.append(last_ending[recording][before - 1])
            for j in candidates:
                shared = min(ends[i], ends[j]) - max(starts[i], starts[j])
                if is_enough(shared, min(self._clips[i].seconds, self._clips[j].seconds)):
                    yield i, j


def remember(clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    """The fingerprints that `clips` have, as two arrays to be saved with a run. They take 1.5 KB a second."""
    return pack([_fingerprint(clip) for clip in clips])


def are_remembered(clips: Sequence[Clip], remembered: Mapping[str, np.ndarray]) -> list[bool]:
    """Says for each clip whether its fingerprint shows it to be a copy of one that was given to `remember`."""
    old = unpack(remembered)
    matcher = Matcher([*map(_fingerprint, clips), *old], ["new"] * len(clips) + ["old"] * len(old))
    found = matcher.originals(range(len(clips)), among=range(len(clips), len(clips) + len(old)))
    return [i in found for i in range(len(clips))]


def _fingerprint(clip: Clip) -> np.ndarray:
    return fingerprint([]) if clip.fingerprint is None else clip.fingerprint
