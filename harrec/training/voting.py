"""Fit paper 2's head: choose its frames and its classifier on validation data, and test all six."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from harrec.core.errors import HarrecError
from harrec.heads.calibration import calibrate
from harrec.heads.classifiers import PRESETS
from harrec.heads.projection import ABLATIONS
from harrec.heads.voting import VotingHead
from harrec.scoring.metrics import accuracy
from harrec.scoring.outcome import Details
from harrec.training.frames import Frames, Split
from harrec.training.task import Fit, Task


def fit_voting(task: Task) -> Fit:
    job, settings = task.job, task.job.settings
    samples = Frames(task)
    train, test, splits = samples.divide()
    _require_enough(task, samples, splits)
    loaded, details = job.extractor.loaded, Details()
    if job.stream.tuned:
        best = samples.transfer(*splits[0])
        loaded, details = best.loaded, best.details
    samples.extract(loaded)

    validation = np.unique(samples.clip[np.concatenate([held for _, held in splits])])
    labels = job.dataset.labels[validation]
    names = list(PRESETS) if settings.classifier == "auto" else [settings.classifier]
    by_clip = {
        (span, name): scores for span in _spans(task) for name, scores in samples.validate(splits, span, names).items()
    }
    calibrated = {choice: calibrate(scores, labels) for choice, scores in by_clip.items()}
    span, chosen = min(calibrated, key=lambda choice: calibrated[choice][1])  # On few clips, steadier than accuracy.
    factor = calibrated[span, chosen][0]

    train, test = samples.within(span, train), samples.within(span, test)
    models, widths = samples.fit(train, list(PRESETS) if len(test) else [chosen])
    head = VotingHead(models[chosen] | {"sharpness": np.array(factor, np.float32)}, chosen, span)
    details = dataclasses.replace(
        details,
        classifier=chosen,
        frame_span=span,
        fused_features=widths.fused,
        selected_features=widths.selected,
        validation_top1={name: accuracy(by_clip[span, name], labels) for name in names},
    )
    if len(test):
        tests = {name: samples.test(name, fitted, test) for name, fitted in models.items()}
        ablation = {name: samples.ablate(name, train, test) for name in ABLATIONS} if settings.ablation else None
        details = dataclasses.replace(details, classifiers=tests, ablation=ablation)

    def features_of(clips: Sequence[int]) -> Iterator[np.ndarray]:
        frames = test if task.fold.by_frame else np.arange(len(samples.clip))
        return (samples.features[frames[samples.clip[frames] == clip]] for clip in clips)

    held_out = validation, special.softmax(factor * by_clip[span, chosen], 1)
    return task.finish(loaded, head, held_out, features_of, details)


def _spans(task: Task) -> list[str]:
    """The choices of which frames vote."""
    if task.fold.by_frame:
        return ["whole"]
    asked = task.job.settings.frame_span
    return ["whole", "middle"] if asked == "auto" else [asked]


def _require_enough(task: Task, samples: Frames, splits: Sequence[Split]) -> None:
    for kept, _ in splits:
        if not 1 < len(set(samples.labels[kept])) < len(kept):
            raise HarrecError(
                f"The split {task.fold.name} leaves the {task.job.stream.name} stream too few clips both to fit and to "
                "validate. Add clips from more groups, or raise --frames_per_clip."
            )
