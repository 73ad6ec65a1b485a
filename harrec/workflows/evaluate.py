"""Score a saved run on other labelled clips."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from harrec.core.errors import HarrecError, suggest
from harrec.core.files import write_json
from harrec.data.check import Inspection
from harrec.data.clips import Fold, Protocol
from harrec.data.listing import some
from harrec.extraction.clips import extract_in_order, require_all
from harrec.heads.fusion import fuse, fusion_weights
from harrec.inference.recognizer import Recognizer
from harrec.runs import record as run_record
from harrec.runs import saving
from harrec.scoring import results


def evaluate(recognizer: Recognizer, run_dir: Path, inspection: Inspection, output: Path | None) -> dict[str, Any]:
    """Classes are matched by name. Where the clips come with a split, only its test side is scored."""
    dataset = inspection.dataset
    if strange := [name for name in dataset.classes if name not in recognizer.classes]:
        raise HarrecError(
            f"The run in {run_dir} does not know the class {some(strange)}. Rename or remove it."
            f"{suggest(strange[0], recognizer.classes)}"
        )
    dataset = dataclasses.replace(dataset, classes=recognizer.classes)
    side = next((side for side in ("test", "val") if any(clip.split == side for clip in dataset.clips)), None)
    tested = tuple(i for i, clip in enumerate(dataset.clips) if side in (None, clip.split))
    if inspection.protocol:  # --splits named some.
        side, tested = "test", tuple(sorted({i for fold in inspection.protocol.folds for i in fold.test}))
    clips = [dataset.clips[i] for i in tested]

    model = saving.read_model(run_dir)
    trained_on = model.was_fitted_on(clips)
    familiar = sum(clip.group in model.groups and not known for clip, known in zip(clips, trained_on, strict=True))
    caveats = []
    if any(trained_on):
        caveats.append(
            f"The run was trained on {sum(trained_on)} of these clips, or on their recordings or copies, so the score "
            "flatters."
        )
    if familiar:
        caveats.append(f"{familiar} new clips belong to groups that the run was trained on, so the score may flatter.")
    description = f"The saved recogniser scored {f'the {side} clips' if side else 'every clip'}, and was not changed."
    protocol = Protocol("saved_run", description, (Fold("all", (), tested),), False, tuple(caveats))
    found = [
        recognizer.answer(features)
        for features in require_all(extract_in_order(clips, recognizer.wanted(), recognizer.cache))
    ]
    streams = {name: np.array([list(each.streams[name].values()) for each in found]) for name in model.settings.streams}
    accuracies = model.accuracies
    fused = {
        kind: fuse(list(streams.values()), fusion_weights(accuracies, kind), recognizer.settings.fusion_scores).numpy()
        for kind in results.FUSIONS
    }
    scores = results.Scores(dataset, protocol, streams, fused, dict(zip(streams, accuracies, strict=True)))
    metrics = results.describe(scores, recognizer.settings.fusion)
    metrics["trained_on"] = [clip.name for clip, known in zip(clips, trained_on, strict=True) if known]
    metrics["unknown"] = sum(each.unknown for each in found)
    if output:
        extra: dict[str, list[Any]] = {"unknown": [each.unknown for each in found], "trained_on": trained_on}
        extra["unknown_reason"] = [each.unknown_reason for each in found]
        results.write_predictions(output / run_record.PREDICTIONS, scores, recognizer.settings.fusion, extra)
        write_json(output / run_record.METRICS, metrics)
    return metrics
