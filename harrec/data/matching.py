"""Search many fingerprints for those of the same footage, without comparing every pair.

A moment is what changes in a third of a second. Each gets codes whose bits say on which side of random planes it lies,
so that like moments have like codes, and lie close together once the codes are sorted. Each moment votes for the clip
and offset of its closest neighbour, and only a clip's few best offers are compared in full.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harrec.data.fingerprints import CELLS, RATE, is_motionless, same_footage, same_scene

MOMENT = RATE // 3  # In pictures.
LEAST_CHANGE = 0.05  # In grey levels. A moment with less change is not indexed.
CODES, BITS = 8, 64
PLANES = np.random.RandomState(0).standard_normal((CELLS, CODES * BITS)).astype(np.float32)
FARTHEST = CODES * BITS // 5  # Moments that differ in more bits are unrelated.
OFFERS = 4  # How many are compared for each clip.
REACH = 60 * RATE  # Long clips are compared this many pictures either side of the moment that matched.
# A picture that more clips than this show is a camera's view, and not one clip's.
MOST_MOTIONLESS_COPIES = 4
VIEW_TOLERANCE = 0.3  # Takes before one camera differ by less than this share of their contrast.


@dataclass(frozen=True)
class _Moments:
    """The moments of several fingerprints, one a row."""

    codes: np.ndarray  # uint64 [moments, CODES].
    clips: np.ndarray  # The fingerprint that each is from.
    pictures: np.ndarray  # Where in it each starts.

    def of(self, clips: Sequence[int]) -> "_Moments":
        rows = np.isin(self.clips, clips)
        return _Moments(self.codes[rows], self.clips[rows], self.pictures[rows])


class Matcher:
    """Finds copies among fingerprints, which it knows by their position. Time grows as n log n of their length."""

    def __init__(self, fingerprints: Sequence[np.ndarray], recordings: Sequence[str]) -> None:
        """Clips of one recording are not compared: their times tell better what they share."""
        self._fingerprints = fingerprints
        self._recordings = np.unique(recordings, return_inverse=True)[1]
        self._moments = _moments(fingerprints)
        self._motionless = [(i, j) for i, j in _motionless_copies(fingerprints) if recordings[i] != recordings[j]]

    def originals(self, clips: Sequence[int], among: Sequence[int]) -> dict[int, int]:
        """Maps each of `clips` that is a copy of one of `among` to such a one."""
        asked, offered = set(clips), set(among)
        motionless = {i: j for i, j in self._motionless if i in asked and j in offered}
        return motionless | dict(self._search(clips, among, self._recordings))

    def links(self, clips: Sequence[int]) -> list[tuple[int, int]]:
        """Pairs of copies among `clips`: not all, but enough to connect every clip with all its copies."""
        from scipy.cluster.hierarchy import DisjointSet

        wanted = set(clips)
        links = [(i, j) for i, j in self._motionless if i in wanted and j in wanted]
        families, asked = DisjointSet(self._recordings.tolist()), list(clips)
        # A clip finds only its closest copy, so those that found one ask again, outside the family that they now have.
        while found := list(self._search(asked, clips, np.array([families[each] for each in self._recordings]))):
            for i, j in found:
                families.merge(self._recordings[i], self._recordings[j])
            links += found
            asked = sorted({clip for pair in found for clip in pair})
        return links

    def _search(self, clips: Sequence[int], among: Sequence[int], families: np.ndarray) -> Iterator[tuple[int, int]]:
        """Yields each clip for which there is a copy in another family, with one such copy."""
        asked, offered = self._moments.of(clips), self._moments.of(among)
        if not len(asked.clips) or not len(offered.clips):
            return
        settled = set()
        for clip, picture, other, other_picture in _offers(asked, offered, families):
            if clip in settled:
                continue
            start, other_start = max(0, picture - REACH), max(0, other_picture - REACH)
            first = self._fingerprints[clip][start : picture + REACH]
            second = self._fingerprints[other][other_start : other_picture + REACH]
            if same_footage(first, second, (picture - start) - (other_picture - other_start)):
                settled.add(clip)
                yield clip, other


def _moments(fingerprints: Sequence[np.ndarray]) -> _Moments:
    codes, clips, pictures = [np.empty((0, CODES), np.uint64)], [np.empty(0, int)], [np.empty(0, int)]
    for clip, fingerprint in enumerate(fingerprints):
        for start in range(0, len(fingerprint), REACH):  # In pieces, to bound the memory.
            piece = fingerprint[start : start + REACH + MOMENT].astype(np.float32)
            change = piece[MOMENT:] - piece[:-MOMENT]
            change -= change.mean(1, keepdims=True)
            moving = np.flatnonzero(change.std(1) > LEAST_CHANGE)
            codes.append(np.packbits(change[moving] @ PLANES > 0, axis=1).view(np.uint64))
            clips.append(np.full(len(moving), clip))
            pictures.append(start + moving)
    return _Moments(np.concatenate(codes), np.concatenate(clips), np.concatenate(pictures))


def _offers(asked: _Moments, offered: _Moments, families: np.ndarray) -> list[list[int]]:
    """Each asked clip's likeliest copies, best first: rows of the clip, a picture in it, the copy, and its picture."""
    nearest, distances = _nearest(asked, offered, families)
    voters = np.flatnonzero(distances < FARTHEST)
    chosen = nearest[voters]
    rows = np.column_stack(
        [asked.clips[voters], asked.pictures[voters], offered.clips[chosen], offered.pictures[chosen]]
    )
    ballots = np.column_stack([rows[:, 0], rows[:, 2], rows[:, 1] - rows[:, 3]])
    _, examples, counted_as = np.unique(ballots, axis=0, return_index=True, return_inverse=True)
    votes = np.bincount(counted_as.ravel(), (FARTHEST - distances[voters]) ** 2)
    offers = rows[examples]
    offers = offers[np.lexsort((-votes, offers[:, 0]))]
    ranks = np.arange(len(offers)) - np.searchsorted(offers[:, 0], offers[:, 0])
    return offers[ranks < OFFERS].tolist()


def _nearest(asked: _Moments, offered: _Moments, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each asked moment, a close offered moment of another family, and how many bits differ, up to FARTHEST."""
    nearest, distances = np.zeros(len(asked.clips), int), np.full(len(asked.clips), FARTHEST)
    own = families[asked.clips]
    for code in range(CODES):
        order = np.argsort(offered.codes[:, code], kind="stable")
        theirs = families[offered.clips[order]]
        places = np.searchsorted(offered.codes[order, code], asked.codes[:, code])
        # A moment's neighbours are mostly its own clip's, so a run of its own family is stepped over.
        edges = np.flatnonzero(np.diff(theirs, prepend=-1, append=-1))
        run_starts, run_ends = np.repeat(edges[:-1], np.diff(edges)), np.repeat(edges[1:], np.diff(edges))
        for beside, past_run in ((places - 1, run_starts - 1), (places, run_ends)):
            place = beside.clip(0, len(order) - 1)
            place = np.where(theirs[place] == own, past_run[place], place).clip(0, len(order) - 1)
            distance = np.bitwise_count(asked.codes ^ offered.codes[order[place]]).sum(1, dtype=int)
            closer = (distance < distances) & (theirs[place] != own)
            nearest[closer], distances[closer] = order[place[closer]], distance[closer]
    return nearest, distances


def _motionless_copies(fingerprints: Sequence[np.ndarray]) -> Iterator[tuple[int, int]]:
    """Pairs, both ways round, in which nothing moves and whose picture is theirs alone.

    An empty scene looks the same in every take, so its picture proves nothing if other clips show that view too.
    """
    clips = [clip for clip, fingerprint in enumerate(fingerprints) if len(fingerprint)]
    motionless = [is_motionless(fingerprints[clip]) for clip in clips]
    if sum(motionless) < 2:
        return
    from scipy.spatial import KDTree

    scenes = np.array([np.median(fingerprints[clip].astype(np.float32), 0) for clip in clips])
    scenes -= scenes.mean(1, keepdims=True)
    sketches = scenes @ PLANES[:, :8]  # A tree is quick only in few dimensions.
    tree = KDTree(sketches)
    for i in np.flatnonzero(motionless):
        near = tree.query(sketches[i], min(2 * MOST_MOTIONLESS_COPIES, len(clips)))[1]
        others = [j for j in near if j != i and same_scene(scenes[i], scenes[j], VIEW_TOLERANCE)]
        all_alike = all(motionless[j] and same_scene(scenes[i], scenes[j], VIEW_TOLERANCE / 10) for j in others)
        if all_alike and len(others) < MOST_MOTIONLESS_COPIES:
            yield from ((clips[i], clips[j]) for j in others)
