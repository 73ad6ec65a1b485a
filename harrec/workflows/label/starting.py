"""From the flags to the settings and the labels that a sitting starts with."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.fields import as_flag
from harrec.core.files import atomic
from harrec.core.settings import Settings
from harrec.data.check import take_survey
from harrec.data.demo_recordings import read_demo_recordings
from harrec.data.listing import some
from harrec.data.timelines import BACKGROUND, usual_seconds
from harrec.labelling.labels import Labels, overlap
from harrec.labelling.labels_file import spans_of
from harrec.labelling.library import Library
from harrec.runs import migration
from harrec.runs.flagfile import FIELDS
from harrec.runs.record import FREE, read_record, require_model

DEMO = "demo_recordings"
USUAL_ACTION_SECONDS = 2.0
LEAST_SPANS_FOR_LENGTH = 10
STREAM_TOPICS = ("model", "rgb", "resnet")  # The flags that decide what the features are.


def settings_for(folder: Path, given: Mapping[str, Any]) -> Settings:
    """With --run_dir, the streams are that run's."""
    if given.get("data_dir") and Path(given["data_dir"]).resolve() != folder.resolve():
        raise HarrecError(f"The recordings are those in {folder}. Drop --data_dir.")
    if given.get("dataset", "").casefold() == "demo":
        raise HarrecError(f"The demo for labelling is --dataset={DEMO}. Use that.")
    flags = {"run_dir": ""} | dict(given) | {"data_dir": folder}
    if not flags["run_dir"]:
        return Settings.create(**flags)
    require_model(Path(flags["run_dir"]))
    run = migration.current(read_record(Path(flags["run_dir"]))).settings
    kept = {name: value for name, value in run.items() if FIELDS[name].metadata["topic"] in STREAM_TOPICS}
    settings = Settings.create(**kept | {"background_class": run["background_class"]} | flags)
    for name, value in kept.items():
        if name not in FREE and as_flag(name, value) != as_flag(name, getattr(settings, name)):
            raise HarrecError(f"--run_dir={settings.run_dir} was trained with {as_flag(name, value)}. Drop --{name}.")
    return settings


def background_of(settings: Settings) -> str:
    return settings.background_class or BACKGROUND


def place_demo(folder: Path, settings: Settings) -> None:
    """Puts the rendered recordings in the folder, without their annotations. No file there is replaced."""
    for path in sorted(read_demo_recordings(settings.cache).throughout):
        if not (folder / path.name).exists():
            with atomic(folder / path.name) as partial:
                shutil.copyfile(path, partial)


def with_classes_of_run(labels: Labels, run_dir: Path) -> Labels:
    taken = {name.casefold() for name in (*labels.classes, *labels.renamed)}
    names = sorted({label for _, label, *_ in read_record(run_dir).clips.values() if label.casefold() not in taken})
    return replace(labels, classes=(*labels.classes, *names))


def with_imported(labels: Labels, settings: Settings, library: Library, cache: Cache) -> tuple[Labels, list[str]]:
    """Adds --dataset's annotations for the recordings that have no label yet. Also returns what is worth saying.

    Time between them becomes background only where training would take it so.
    """
    if settings.subjects == "people":  # They are not tracked yet, and their gaps would become the whole picture's.
        settings = settings.replace(subjects="scene", subject_class="person", annotated="partly")
    survey = take_survey(settings, cache, split=False)
    if survey.listing.problems:
        raise HarrecError("\n".join(survey.listing.problems[:20]))
    labelled = {view.recording for view in labels.by_view}
    clips = [clip for clip in survey.clips if library.name_of(clip.path) in library.paths]
    spans = spans_of((clip for clip in clips if library.name_of(clip.path) not in labelled), library)
    if not clips:
        raise HarrecError(
            f"--dataset={settings.dataset} has no annotation of a recording in {library.folder}. Check both paths."
        )
    notes = list(survey.listing.notes) if spans else []
    if left_out := sorted({clip.name for clip in survey.listing.clips} - {clip.name for clip in clips}):
        notes.append(f"Not imported, since their footage is not in the folder or cannot be read: {some(left_out)}.")
    if len(spans) < len(clips):
        notes.append("Recordings that already have labels keep them, and take nothing from --dataset.")
    if spans and any(clip.split for clip in clips):
        notes.append("The split of --dataset is not kept. Training deals whole groups or recordings into folds.")
    return replace(labels.with_further(spans), may_overlap=labels.may_overlap or overlap(spans)), notes


def action_seconds(labels: Labels) -> float:
    """The length that training will seek, once there are enough labels to tell."""
    lengths = [span.seconds for span in labels.spans if span.label != labels.background]
    return usual_seconds(lengths) if len(lengths) >= LEAST_SPANS_FOR_LENGTH else USUAL_ACTION_SECONDS
