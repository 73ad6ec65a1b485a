"""Fit the head that labels every moment. Its later steps learn from scores of groups that the first did not see."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from harrec.core.parallel import ordered_map
from harrec.core.partition import grouped_parts
from harrec.data.clips import Dataset
from harrec.heads.decoding import runs_of
from harrec.heads.discriminant import fit_on_roots
from harrec.heads.sequence import STEPS_A_MOMENT, MomentScorer, SequenceHead, Source, with_context
from harrec.training.context import fit_context
from harrec.training.marking import Marked, Placement

INNER_FOLDS = 3
SHRINKAGE = 2.0  # It is more than for clips, since neighbouring moments are nearly alike.
MOST_MOMENTS = 5000  # For a discriminant. Beyond this, the commonest classes are thinned.
MOST_PIECES = 60  # For the later steps. Those with the rarest classes come first.
EVIDENCE_WEIGHTS = (0.75, 1.5, 3.0)  # How much a step's probabilities count against the classes' usual lengths.
UNSEEN_VARIANCE = 0.5  # Scores vary about this much less on footage that the discriminant has not seen.
# The scene is removed only if two moments of a piece have different classes at least this often,
LEAST_MIX = 0.5
LEAST_SHARE_OF_MIX = 0.8  # and nearly as often as any two moments have.


def fit_sequence(
    placement: Placement, dataset: Dataset, clips: Sequence[int], sources: Sequence[Source], mirror: bool, seed: int
) -> SequenceHead:
    """`clips` are the training side. With `mirror`, any second view is a further example."""
    train = np.array(clips)
    marked = placement.mark(train)
    removes_scene = placement.pieces_keep_to_groups and _is_mixed(marked)

    def fit_scorers(own: Sequence[Marked]) -> SequenceHead:
        scorers = list(ordered_map(lambda source: _fit_scorer(own, source, mirror, removes_scene), sources))
        return SequenceHead(scorers, {}, dataset.has_overlaps)

    held_out: list[tuple[Marked, np.ndarray]] = []
    parts = grouped_parts(dataset.labels[train], dataset.groups[train], INNER_FOLDS, seed)
    for part in parts:
        inner = fit_scorers(placement.mark(np.delete(train, part)) or marked)
        chosen = _most_telling(placement.mark(train[part]), MOST_PIECES // len(parts))
        held_out += [(each, inner.scores(each.piece.roots)) for each in chosen]

    spread = max(float(np.concatenate([scores for _, scores in held_out]).std()), 1e-6)
    inputs = np.concatenate([with_context(scores / spread)[each.known] for each, scores in held_out])
    truth = np.concatenate([each.truth[each.known] for each, _ in held_out])
    arrays = {"spread": np.array(spread, np.float32), "lengths": _usual_lengths(marked, dataset.has_overlaps)}
    arrays |= fit_context(inputs, truth, dataset.has_overlaps) | _fit_cues([each for each, _ in held_out])
    head = dataclasses.replace(fit_scorers(marked), arrays=arrays)
    candidates = [
        dataclasses.replace(head, arrays=head.arrays | {"evidence_weight": np.array(weight, np.float32)})
        for weight in EVIDENCE_WEIGHTS
    ]
    return max(candidates, key=lambda candidate: _hits(candidate, held_out))


def _is_mixed(marked: Sequence[Marked]) -> bool:
    counts = np.array([each.truth.sum(0) for each in marked])

    def mix(counts: np.ndarray) -> np.ndarray:
        return 1 - np.square(counts / counts.sum(-1, keepdims=True)).sum(-1)

    within = np.average(mix(counts), weights=counts.sum(1))
    return bool(within >= max(LEAST_MIX, LEAST_SHARE_OF_MIX * mix(counts.sum(0))))


def _fit_scorer(marked: Sequence[Marked], source: Source, mirror: bool, removes_scene: bool) -> MomentScorer:
    counts = np.sum([each.truth.sum(0) for each in marked], 0)
    strides = np.ceil(np.maximum(counts, 1) / _most_a_class(counts)).astype(int)
    examples, labels, scenes = [], [], []
    for each in marked:
        moments, own = np.nonzero(each.truth)
        kept = moments % strides[own] == 0
        views = source.views({source.stream: each.piece.roots[source.stream][moments[kept]]})[:, : 2 if mirror else 1]
        if removes_scene:
            scenes.append(source.views({source.stream: each.piece.scene(source.stream)})[0, : views.shape[1]])
            views -= scenes[-1]
        examples.append(views.reshape(-1, views.shape[-1]))
        labels.append(own[kept].repeat(views.shape[1]))
    roots, usual_scene = np.concatenate(examples), np.mean(scenes, (0, 1)) if scenes else 0
    layer = fit_on_roots(roots + usual_scene, np.concatenate(labels), len(counts), True, SHRINKAGE)
    if not removes_scene:
        return MomentScorer(source, layer, None)
    in_full = MomentScorer(source, layer | {"scene": np.asarray(usual_scene, np.float32)}, 1e-12)
    variances = [in_full.scores(each.piece.roots).var(0).mean() for each in marked[:: math.ceil(len(marked) / 10)]]
    return dataclasses.replace(in_full, usual_variance=max(UNSEEN_VARIANCE * float(np.median(variances)), 1e-12))


def _most_a_class(counts: np.ndarray) -> int:
    """The highest cap on each class's moments that keeps their total within `MOST_MOMENTS`."""
    caps = np.arange(1, MOST_MOMENTS + 1)
    return int(caps[np.minimum(counts, caps[:, None]).sum(1) <= max(MOST_MOMENTS, len(counts))][-1])


def _most_telling(marked: Sequence[Marked], most: int) -> list[Marked]:
    shares = np.array([each.truth.sum(0) for each in marked], float).reshape(len(marked), -1)
    worth = np.sqrt(shares / np.maximum(shares.sum(0), 1)).sum(1)
    return [marked[i] for i in np.sort(np.argsort(-worth, kind="stable")[:most])]


def _usual_lengths(marked: Sequence[Marked], separate_tracks: bool) -> np.ndarray:
    """The mean steps for which each class stays, `[1, classes]`, or each track stays off and on, `[classes, 2]`."""
    runs = np.maximum(np.sum([[len(runs_of(track)) for track in each.truth.T] for each in marked], 0), 1)
    present, known = np.sum([each.truth.sum(0) for each in marked], 0), sum(each.known.sum() for each in marked)
    moments = np.column_stack([known - present, present]) / runs[:, None] if separate_tracks else (present / runs)[None]
    return (STEPS_A_MOMENT * moments).astype(np.float32)


def _fit_cues(marked: Sequence[Marked]) -> dict[str, np.ndarray]:
    """How much likelier than usual a label is to change, in log odds, given how the picture changes."""
    from sklearn.linear_model import LogisticRegression

    cues = np.concatenate([each.piece.cues[each.known.repeat(STEPS_A_MOMENT)] for each in marked])
    changes = np.concatenate([each.boundaries[each.known.repeat(STEPS_A_MOMENT)] for each in marked])
    kernel, bias = np.zeros(cues.shape[1]), np.zeros(())
    if 0 < changes.sum() < len(changes):
        model = LogisticRegression(max_iter=1000).fit(cues, changes)
        kernel, bias = model.coef_[0], model.intercept_[0] - special.logit(changes.mean())
    return {"cue_kernel": np.asarray(kernel, np.float32), "cue_bias": np.asarray(bias, np.float32)}


def _hits(head: SequenceHead, held_out: Sequence[tuple[Marked, np.ndarray]]) -> int:
    """The moments that get exactly their classes."""
    hits = 0
    for each, scores in held_out:
        found = head.decode(head.probabilities(scores), each.piece.cues)[::STEPS_A_MOMENT]
        hits += int(np.sum((found == each.truth).all(1) & each.known))
    return hits
