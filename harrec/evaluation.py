"""Score a saved run on other labelled clips."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from harrec import results, run_record, saving
from harrec.console import track
from harrec.datasets.check import Inspection
from harrec.datasets.clips import Fold, Protocol
from harrec.datasets.listing import some
from harrec.errors import HarrecError, suggest
from harrec.files import write_json
from harrec.fusion import fuse, fusion_weights
from harrec.recognizer import Recognizer
from harrec.video.reader import FileVideo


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

    trained_on, groups = saving.trained_on(run_dir, clips)
    familiar = sum(clip.group in groups and not known for clip, known in zip(clips, trained_on, strict=True))
    caveats = {
        "The run was trained on {} of these clips, or on their recordings or copies, so the score flatters.": sum(
            trained_on
        ),
        "{} new clips belong to groups that the run was trained on, so the score may flatter.": familiar,
    }
    description = f"The saved recogniser scored {f'the {side} clips' if side else 'every clip'}, and was not changed."
    warnings = tuple(text.format(count) for text, count in caveats.items() if count)
    protocol = Protocol("saved_run", description, (Fold("all", (), tested),), False, warnings)

    found = [recognizer.predict(FileVideo(clip.path, clip.start, clip.end)) for clip in track(clips, "Scoring")]
    streams = {s.name: np.array([list(each.streams[s.name].values()) for each in found]) for s in recognizer.streams}
    accuracies = saving.validation_accuracies(run_dir)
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
