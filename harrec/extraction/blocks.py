"""Divide a part of a recording into blocks, and find the window on each."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.extraction.framer import IMAGES, RoughFramer, Window, brightened, rough_detail, window_of
from harrec.perception import activity, zoom
from harrec.perception.framing import Framing
from harrec.video.picture import Picture, Scale

SHORTEST_BLOCK = 0.25  # As a share of a block's usual length. A cut does not end a block sooner.
LONGEST_BLOCK = 1.4  # A block is stretched this far to reach a cut, or the part's end.
FRAMES_A_CALL = 16  # Grids are made for this many at once.


@dataclass(frozen=True)
class Outline:
    """What is known of a block before any network runs."""

    frames: range  # Its positions in the part.
    grids: np.ndarray  # Those of the whole frames.
    window: Window | None
    gain: float  # How many times as much activity the streams see, closer or brighter, as the grids show.


def to_stored(outlines: Sequence[Outline]) -> dict[str, np.ndarray]:
    """Those of a whole part, as the store holds them."""
    return {
        "grids": np.concatenate([each.grids for each in outlines]),
        "stops": np.array([each.frames.stop for each in outlines]),
        "windows": np.array([each.window or (0, 0, 0, 0) for each in outlines]),
        "gains": np.array([each.gain for each in outlines]),
    }


def from_stored(stored: Mapping[str, np.ndarray]) -> Iterator[Outline]:
    edges = itertools.pairwise([0, *stored["stops"].tolist()])
    for (start, stop), window, gain in zip(edges, stored["windows"], stored["gains"], strict=True):
        own_window = tuple(window.tolist()) if window.any() else None
        yield Outline(range(start, stop), stored["grids"][start:stop], own_window, float(gain))


def scan(
    pictures: Iterator[Picture], edges: np.ndarray, seconds: float, framing: Framing, others: Iterable[Framing]
) -> Iterator[tuple[Outline, list[Picture]]]:
    """Yields each block of a part with its pictures, and holds the frames of little more than one.

    Args:
        pictures: The part's frames.
        edges: Each frame's start, and then the last one's end.
        seconds: A block's usual length.
        framing: That in which activity is measured and windows are found.
        others: Further framings, for which the pictures are also made ready.
    """
    framings, held = {framing, *others}, deque[Picture]()
    scales: list[Scale] = [RoughFramer(each) for each in framings]
    if framing.zooms:
        scales.append(rough_detail)

    def to_hold(picture: Picture) -> Picture:
        """Most blocks need no detail, so a frame that is no larger than its detail waits as it was decoded."""
        if framing.zooms and max(picture.shown_size) <= zoom.DETAIL:
            return picture
        return picture.reduced_to(scales)

    def grids() -> Iterator[np.ndarray]:
        while new := [to_hold(picture) for picture in itertools.islice(pictures, FRAMES_A_CALL)]:
            held.extend(new)
            yield from _traced_grids(framing)(_framed(new, framing)).numpy()

    for frames, own_grids in divide(edges, grids(), seconds):
        own = [held.popleft() for _ in frames]
        sample = [own[i] for i in activity.spread_over(len(own))]
        whole = _framed(sample, framing)
        window = window_of(whole, own[0].as_made_by(rough_detail)) if framing.zooms else None
        shown = brightened(_framed(sample, framing, window) if window else whole, framing)
        outline = Outline(frames, own_grids, window, _gain(whole, shown, framing))
        framers = [RoughFramer.of(each, window) for each in framings]
        yield outline, [picture.reduced_to(framers) for picture in own]


def divide(edges: np.ndarray, grids: Iterable[np.ndarray], seconds: float) -> Iterator[tuple[range, np.ndarray]]:
    """Divides frames into blocks, and yields each one's positions and grids.

    `edges` holds each frame's start and then the last one's end. `grids` is read only a little past each block.
    """
    count, start, grids = len(edges) - 1, 0, iter(grids)
    seen: list[np.ndarray] = []
    while start < count:
        shortest, usual, longest = (
            max(int(np.searchsorted(edges, edges[start] + share * seconds - 1e-6)), start + 1)
            for share in (SHORTEST_BLOCK, 1, LONGEST_BLOCK)
        )
        seen += itertools.islice(grids, max(0, longest + activity.CUT_REACH + 1 - len(seen)))
        first = max(0, start - activity.CUT_REACH)
        cuts = first + activity.find_cuts(activity.changes(np.stack(seen[first:])))
        ends = [cut for cut in (*cuts.tolist(), count) if min(shortest, count) <= cut <= longest]
        stop = ends[0] if ends else usual
        yield range(start, stop), np.stack(seen[start:stop])
        start = stop


def _gain(whole: np.ndarray, shown: np.ndarray, framing: Framing) -> float:
    if shown is whole:
        return 1.0
    before, after = (float(activity.level(_traced_grids(framing)(frames))) for frames in (whole, shown))
    return max(after / max(before, 1e-6), 1.0)


def _framed(pictures: Sequence[Picture], framing: Framing, window: Window | None = None) -> np.ndarray:
    return np.stack([picture.as_made_by(RoughFramer(framing, window)).framed for picture in pictures])


@functools.cache
def _traced_grids(framing: Framing) -> Callable[[np.ndarray], tf.Tensor]:
    return tf.function(lambda frames: activity.grids(frames, framing), [IMAGES], autograph=False)
