"""Fit one stream on every fold of a protocol. Each finished fold is kept on disk, and never fitted again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harrec.core.progress import track
from harrec.data.clips import Dataset, Fold, Protocol
from harrec.scoring.outcome import Outcome
from harrec.streams.backbones import ResNetBackbone
from harrec.streams.stream import Stream
from harrec.training.distribution import from_chief, is_chief
from harrec.training.frozen import fit_frozen
from harrec.training.task import Fit, Job, Task
from harrec.training.work import Work


@dataclass(frozen=True)
class Keeper:
    """Takes the fit that a run saves."""

    fold: Fold
    is_saved: bool  # If it is not, the fold is fitted again even if it is finished.
    save: Callable[[Fit], None]


def final_fold(dataset: Dataset, protocol: Protocol) -> Fold:
    """The fold whose fit is saved."""
    return Fold("all", tuple(range(len(dataset.clips))), ()) if protocol.refit else protocol.folds[0]


def fit_folds(
    job: Job, folds: Sequence[Fold], work: Work, mirrors: Callable[[Fold], bool], keeper: Keeper | None = None
) -> dict[Fold, Outcome]:
    """Gives the outcome of each of `folds`, and of the keeper's. A host that is not the chief gets none."""
    stream = job.stream
    if not (stream.tuned or is_chief()):
        return {}
    folds = list(dict.fromkeys([*folds, keeper.fold] if keeper else folds))
    unsaved = keeper.fold if keeper and not keeper.is_saved else None
    to_do = [fold for fold in folds if fold == unsaved or not work.of(fold).is_finished]
    for fold in to_do if stream.tuned else track(to_do, f"Fitting {stream.name}", transient=True):
        mirror = stream.mirror_use != "none" and mirrors(fold)
        if stream.tuned:
            mirror = bool(from_chief(mirror)[0])
        kept = keeper is not None and fold == keeper.fold
        fit = _learner(stream)(Task(job, fold, work.of(fold), kept, mirror))
        if is_chief():
            if keeper and kept:
                keeper.save(fit)
            work.of(fold).finish(fit.outcome)
    if stream.tuned:
        from_chief(0)
    return finished_folds(work, folds) if is_chief() else {}


def finished_folds(work: Work, folds: Sequence[Fold]) -> dict[Fold, Outcome]:
    return {fold: work.of(fold).read_outcome() for fold in folds if work.of(fold).is_finished}


def _learner(stream: Stream) -> Callable[[Task], Fit]:
    """The first two bring slow imports, which most runs do not need."""
    if isinstance(stream.backbone, ResNetBackbone):
        from harrec.training.voting import fit_voting

        return fit_voting
    if stream.tuned:
        from harrec.training.end_to_end import fit_end_to_end

        return fit_end_to_end
    return fit_frozen
