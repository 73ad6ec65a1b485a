"""Score a saved run on other labelled clips."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import numpy as np

from harrec.core.errors import HarrecError, VideoError, suggest
from harrec.core.files import write_json
from harrec.data import subjects
from harrec.data.check import Inspection
from harrec.data.clips import Dataset, Fold, Protocol
from harrec.data.listing import some
from harrec.extraction.annotated import extract_annotated
from harrec.extraction.clips import ClipFeatures, extract_in_order, require_all
from harrec.heads.fusion import fuse, fusion_weights
from harrec.inference import timeline
from harrec.inference.recognizer import Recognizer
from harrec.reporting.ethogram import PAGE, write_page
from harrec.runs import saving
from harrec.runs.record import METRICS, PREDICTIONS
from harrec.scoring import results
from harrec.workflows.comparing import Comparison, compare


def evaluate(
    recognizer: Recognizer, run_dir: Path, inspection: Inspection, output: Path | None, skip_unreadable: bool
) -> dict[str, Any]:
    """Classes are matched by name. Where the clips come with a split, only its test side is scored."""
    dataset, model = inspection.dataset, saving.read_model(run_dir)
    gaps = dataset.background if dataset.is_timelines else None
    if strange := [name for name in dataset.classes if name not in (*recognizer.classes, gaps)]:
        raise HarrecError(
            f"The run in {run_dir} does not know the class {some(strange)}. Rename or remove it."
            f"{suggest(strange[0], recognizer.classes)}"
        )
    side = next((side for side in ("test", "val") if any(clip.split == side for clip in dataset.clips)), None)
    chosen = [i for i, clip in enumerate(dataset.clips) if side in (None, clip.split)]
    if inspection.protocol:  # --splits named some.
        side, chosen = "test", sorted({i for fold in inspection.protocol.folds for i in fold.test})
    dataset = dataclasses.replace(dataset, clips=tuple(dataset.clips[i] for i in chosen))
    dataset, features, comparison = _read(recognizer, dataset, skip_unreadable)
    known = [i for i, clip in enumerate(dataset.clips) if clip.label in recognizer.classes]
    if not known:
        raise HarrecError("The annotations hold no action, so there is nothing to score. Check --dataset and --tiers.")
    clips, found = [dataset.clips[i] for i in known], [recognizer.answer(features[i]) for i in known]
    if comparison and not any(clip.track for clip in clips):
        clips = [
            dataclasses.replace(clip, fingerprint=features[i].fingerprint) for i, clip in zip(known, clips, strict=True)
        ]
    dataset = dataclasses.replace(dataset, clips=tuple(clips), classes=recognizer.classes)
    trained_on = model.was_fitted_on(clips)
    familiar = sum(clip.group in model.groups and not known for clip, known in zip(clips, trained_on, strict=True))
    caveats = subjects.caveats_of(dataset)
    if any(trained_on):
        caveats.append(
            f"The run was trained on {sum(trained_on)} of these clips, or on their recordings or copies, so the score "
            "flatters."
        )
    if familiar:
        caveats.append(f"{familiar} new clips belong to groups that the run was trained on, so the score may flatter.")
    description = f"The saved recogniser scored {f'the {side} clips' if side else 'every clip'}, and was not changed."
    protocol = Protocol("saved_run", description, (Fold("all", (), tuple(range(len(clips)))),), False, tuple(caveats))
    streams = {name: np.array([list(each.streams[name].values()) for each in found]) for name in model.settings.streams}
    accuracies = model.accuracies
    fused = {
        kind: fuse(
            list(streams.values()), fusion_weights(accuracies, kind), kind, recognizer.settings.fusion_scores
        ).numpy()
        for kind in results.FUSIONS
    }
    fused[recognizer.settings.fusion] = np.array([list(each.probabilities.values()) for each in found])
    scores = results.Scores(dataset, protocol, streams, fused, dict(zip(streams, accuracies, strict=True)))
    metrics: dict[str, Any] = {"timeline": comparison.to_json()} if comparison else {}
    metrics |= results.describe(scores, recognizer.settings.fusion)
    metrics["trained_on"] = [clip.name for clip, known in zip(clips, trained_on, strict=True) if known]
    metrics["unknown"] = sum(each.unknown for each in found)
    if output:
        extra: dict[str, list[Any]] = {"unknown": [each.unknown for each in found], "trained_on": trained_on}
        extra["unknown_reason"] = [each.unknown_reason for each in found]
        results.write_predictions(output / PREDICTIONS, scores, recognizer.settings.fusion, extra)
        write_json(output / METRICS, metrics)
        if comparison:
            write_page(output / PAGE, comparison.ethograms, metrics=metrics)
    return metrics


def _read(
    recognizer: Recognizer, dataset: Dataset, skip_unreadable: bool
) -> tuple[Dataset, list[ClipFeatures], Comparison | None]:
    """The clips that can be read, their features and, for recordings, their timelines beside the annotations."""
    if not dataset.is_timelines:
        return dataset, list(require_all(extract_in_order(dataset.clips, recognizer.wanted(), recognizer.cache))), None
    found, stretches = extract_annotated(
        dataset.clips,
        recognizer.recording_pass,
        functools.partial(timeline.label, recognizer),
        lambda clip: clip.label != dataset.background and not clip.track,
        recognizer.cache,
    )
    if skip_unreadable:  # The check did not decode the recordings, so damage shows only now.
        pairs = list(zip(dataset.clips, found, strict=True))
        skipped = ((clip.name, str(each)) for clip, each in pairs if isinstance(each, VideoError))
        clips = tuple(clip for clip, each in pairs if isinstance(each, ClipFeatures))
        dataset = dataclasses.replace(dataset, clips=clips, skipped=(*dataset.skipped, *skipped))
        found = [each for each in found if isinstance(each, ClipFeatures)]
    features = list(require_all(found))
    own_background = None if recognizer.background is None else recognizer.classes[recognizer.background]
    tests = ((stretch, range(len(dataset.clips))) for stretch in stretches)
    return dataset, features, compare(dataset, tests, recognizer.classes, {dataset.background, own_background})
