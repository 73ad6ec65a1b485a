"""Lay annotations over the moments of their recordings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from harrec.data.clips import Dataset
from harrec.extraction.annotated import Stretch
from harrec.extraction.moments import Piece
from harrec.heads.sequence import STEPS_A_MOMENT


@dataclass(frozen=True)
class Marked:
    piece: Piece
    truth: np.ndarray  # bool `[T, classes]`.
    boundaries: np.ndarray  # bool `[T * STEPS_A_MOMENT]`: an annotation starts or ends nearest to this step's start.

    @property
    def known(self) -> np.ndarray:
        return self.truth.sum(1) > 0


class Placement:
    """Knows which moments each clip covers."""

    def __init__(self, stretches: Sequence[Stretch[list[Piece]]], dataset: Dataset) -> None:
        self._dataset = dataset
        self._pieces = [piece for stretch in stretches for piece in stretch.made]
        self._covers: dict[int, list[tuple[int, float, float]]] = defaultdict(list)  # Pieces, and moments in them.
        groups, number = [], 0
        for stretch in stretches:
            clips, starts, ends = dataset.spans_in(stretch.footage.path, stretch.footage.track)
            starts, ends = (np.clip(each - stretch.footage.video.origin, *stretch.span) for each in (starts, ends))
            for piece in stretch.made:
                firsts, stops = (starts - piece.start) / piece.hop, (ends - piece.start) / piece.hop
                inside = np.flatnonzero((stops > 0) & (firsts < len(piece.times)) & (stops > firsts))
                for i in inside:
                    self._covers[clips[i]].append((number, firsts[i], stops[i]))
                groups.append(len(set(dataset.groups[clips[inside]])))
                number += 1
        self.pieces_keep_to_groups = max(groups, default=0) <= 1

    def mark(self, clips: Iterable[int]) -> list[Marked]:
        """The pieces that these clips cover, with their labels only. Even the shortest clip has a moment."""
        marked: dict[int, Marked] = {}
        for clip in clips:
            for number, first, stop in self._covers[clip]:
                piece = self._pieces[number]
                count = len(piece.cues) // STEPS_A_MOMENT
                if number not in marked:
                    truth = np.zeros((count, len(self._dataset.classes)), bool)
                    marked[number] = Marked(piece, truth, np.zeros(len(piece.cues), bool))
                begin = min(max(round(first), 0), count - 1)
                marked[number].truth[begin : max(round(stop), begin + 1), self._dataset.labels[clip]] = True
                steps = (round(edge * STEPS_A_MOMENT) for edge in (first, stop))
                marked[number].boundaries[[step for step in steps if 1 < step < len(piece.cues) - 1]] = True
        return [marked[number] for number in sorted(marked)]
