"""The names in a run folder, and its record: what ties it to one set of settings, weights and clips."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harrec.core import outputs
from harrec.core.errors import HarrecError
from harrec.core.fields import as_flag
from harrec.core.settings import DATASETS, PATHS, Settings

FORMAT = 3
RECORD, FLAGS, METRICS, PREDICTIONS, REPORT = "run.json", "flags.txt", "metrics.json", "predictions.csv", "report.html"
MODEL, SAVED_MODEL, WORK, TABLES = "model", "saved_model", "work", "tables"
RECOGNIZER = "recognizer.safetensors"  # In the model folder. It is written last, so it marks a finished model.
DETECTOR = "detector.safetensors"  # In the model folder of a run with --subjects=people.
EXPORT_FILES = (
    "saved_model.pb",
    "fingerprint.pb",
    "variables/variables.index",
    "variables/variables.data-00000-of-00001",
)

RUN_FILES = outputs.Outputs("part of a run")

# Settings that may differ when a run is resumed. Clips and weights are compared by content instead of by place.
FREE = (
    *PATHS,
    *("overwrite", "download", "skip_unreadable", "cache_limit_gb", "precision", "export", "xla", "trusted_network"),
)


@dataclasses.dataclass(frozen=True)
class Record:
    """What run.json holds."""

    format: int
    begun_in: int  # The format in which the run was started. Its flags keep the meaning that they had then.
    settings: dict[str, Any]
    weights: dict[str, str]  # From a flag to the fingerprint of what it names.
    clips: dict[str, list[str]]  # From a clip's name to its hash, label, group and split.

    def differences(self, new: "Record") -> list[str]:
        """What makes `new` another run than this one, in words."""
        changes = changed_settings(self.settings, new.settings)
        if not changes:
            renamed = (flag for flag, mark in new.weights.items() if self.weights.get(flag) != mark)
            changes += [f"--{flag} names something else" for flag in renamed]
        changes += [f"{name} is gone" for name in self.clips if name not in new.clips]
        for name, facts in new.clips.items():
            if name not in self.clips:
                changes.append(f"{name} is new")
            else:
                parts = zip(("content", "label", "group", "split"), self.clips[name], facts, strict=True)
                changes += [f"the {part} of {name} changed" for part, was, now in parts if was != now]
        if not changes and list(self.clips) != list(new.clips):
            changes.append("the clips are in another order")
        return changes


def changed_settings(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    before = Settings().as_dict() | old
    return [
        f"it has {as_flag(name, before[name])}, not {as_flag(name, value)}"
        for name, value in new.items()
        if name not in FREE and as_flag(name, before[name]) != as_flag(name, value)
    ]


def read_record(folder: Path) -> Record:
    outputs.finish_moving(folder)
    path = folder / RECORD
    if not path.is_file():
        raise HarrecError(f"--run_dir={folder} holds no {RECORD}. Name a folder that harrec train made.")
    try:
        values = json.loads(path.read_text(encoding="utf-8"))
        if values["format"] > FORMAT:
            raise HarrecError(f"{folder} has format {values['format']}, from a newer harrec. Upgrade harrec.")
        parts = (dict(values[key]) for key in ("settings", "weights", "clips"))
        record = Record(values["format"], int(values.get("begun_in", values["format"])), *parts)
        if not record.settings["streams"]:
            raise ValueError("it names no stream")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HarrecError(f"{path} is damaged, or is not harrec's. Restore it, or choose another --run_dir.") from error
    return record


def read_metrics(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / METRICS).read_text(encoding="utf-8"))
    except ValueError as error:
        raise HarrecError(f"{folder / METRICS} is damaged. Delete it, and run the same command again.") from error


def stream_path(folder: Path, name: str) -> Path:
    return folder / MODEL / f"{name}.safetensors"


def model_files(folder: Path, settings: Mapping[str, Any]) -> list[Path]:
    detector = [folder / MODEL / DETECTOR] if settings.get("subjects") == "people" else []
    return [*(stream_path(folder, name) for name in settings["streams"]), *detector, folder / MODEL / RECOGNIZER]


def has_model(folder: Path) -> bool:
    return all(path.is_file() for path in model_files(folder, read_record(folder).settings))


def require_model(folder: Path) -> None:
    if not has_model(folder):
        raise HarrecError(f"{folder} holds no finished model. Carry on with: harrec --flagfile={folder / FLAGS}")


def flag_lines(settings: Settings) -> str:
    """A flagfile that replays the run. It names no run folder, so that no copy of it can replace the original."""
    values = lasting(settings)
    return "".join(as_flag(name, values[name]) + "\n" for name in values if name not in ("overwrite", "run_dir"))


def lasting(settings: Settings) -> dict[str, Any]:
    """The settings as JSON holds them, with absolute paths, and without what must be asked for each time."""
    values = json.loads(json.dumps(settings.as_dict())) | {"overwrite": False, "trusted_network": False}
    for name in PATHS:
        is_folder = name == "dataset" and values[name] not in DATASETS
        is_path = (
            name.endswith("_dir") or is_folder or (set(values[name]) & set("./\\") and Path(values[name]).exists())
        )
        if values[name] and is_path:
            values[name] = str(Path(values[name]).resolve())
    return values
