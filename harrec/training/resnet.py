"""Fit the ResNet stream: choose its frames and its classifier on validation data, and test all six."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from harrec.errors import HarrecError
from harrec.features.classifiers import PRESETS
from harrec.features.projection import ABLATIONS
from harrec.metrics import accuracy
from harrec.streams.base import Head
from harrec.training.calibration import calibrate
from harrec.training.frames import Frames
from harrec.training.task import Outcome, Task

SPANS = ["whole", "middle"]


def fit_resnet(task: Task) -> Outcome:
    stream = task.extractor.stream
    samples = Frames(task)
    train, test, splits = samples.divide()
    for kept, _ in splits:
        if not 1 < len(set(samples.labels[kept])) < len(kept):
            raise HarrecError(
                f"The split {task.fold.name} leaves the resnet stream too few clips both to fit and to validate. "
                "Add clips from more groups, or raise --frames_per_clip."
            )
    record = samples.transfer(*splits[0]) if stream.settings.tunes("resnet") else {}
    samples.extract(tuned=bool(record))

    validation = np.unique(samples.clip[np.concatenate([held for _, held in splits])])
    labels, settings = task.dataset.labels[validation], stream.settings
    names = list(PRESETS) if settings.classifier == "auto" else [settings.classifier]
    spans = ["whole"] if task.fold.by_frame else SPANS if settings.frame_span == "auto" else [settings.frame_span]
    by_clip = {(span, name): scores for span in spans for name, scores in samples.validate(splits, span, names).items()}
    calibrated = {choice: calibrate(scores, labels) for choice, scores in by_clip.items()}
    span, chosen = min(calibrated, key=lambda choice: calibrated[choice][1])  # On few clips, steadier than accuracy.
    factor, choices = calibrated[span, chosen][0], {"classifier": chosen, "frame_span": span}

    train, test = samples.within(span, train), samples.within(span, test)
    models, widths = samples.fit(train, list(PRESETS) if len(test) else [chosen])
    stream.set_head(Head(models[chosen] | {"sharpness": np.array(factor, np.float32)}, choices))
    record |= choices | widths | {"validation_top1": {name: accuracy(by_clip[span, name], labels) for name in names}}
    if len(test):
        record["classifiers"] = {name: samples.test(name, fitted, test) for name, fitted in models.items()}
        if stream.settings.ablation:
            record["ablation"] = {variant: samples.ablate(variant, train, test) for variant in ABLATIONS}

    def rows(clips: Sequence[int]) -> Iterator[np.ndarray]:
        frames = test if task.fold.by_frame else np.arange(len(samples.clip))
        return (samples.features[frames[samples.clip[frames] == clip]] for clip in clips)

    return task.outcome(validation, special.softmax(factor * by_clip[span, chosen], 1), rows, **record)
