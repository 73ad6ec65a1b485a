"""The run folder's layout, and the record that ties it to one set of settings and clips. It needs no TensorFlow."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harrec.datasets.clips import Dataset
from harrec.datasets.listing import some
from harrec.errors import HarrecError
from harrec.fields import as_flag
from harrec.files import write_json, write_text
from harrec.settings import PATHS, Settings

FORMAT = 2
RECORD, FLAGS, METRICS, PREDICTIONS, REPORT = "run.json", "flags.txt", "metrics.json", "predictions.csv", "report.html"
MODEL, SAVED_MODEL, WORK, TABLES = "model", "saved_model", "work", "tables"
RECOGNIZER = "recognizer.safetensors"  # In the model folder.
OWN = (MODEL, SAVED_MODEL, WORK, TABLES, METRICS, PREDICTIONS, REPORT, FLAGS, RECORD)

# Settings that may differ when a run is resumed. Clips and weights are compared by content instead of by place.
FREE = (*PATHS, "overwrite", "download", "skip_unreadable", "cache_limit_gb", "precision", "export", "xla")
FREE += ("trusted_network",)


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        raise HarrecError(f"--run_dir={folder} holds no {RECORD}. Name a folder that harrec train made.")
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
        if record["format"] > FORMAT:
            raise HarrecError(f"{folder} has format {record['format']}, from a newer harrec. Upgrade harrec.")
        return {"format": record["format"]} | {key: dict(record[key]) for key in ("settings", "weights", "clips")}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HarrecError(f"{path} is damaged. Restore it, or train again with --overwrite.") from error


def finished(folder: Path) -> Path:
    """Returns the folder of a finished run's model."""
    read_record(folder)
    if not (folder / MODEL / RECOGNIZER).is_file():
        raise HarrecError(f"{folder} holds no finished model. Carry on with: harrec --flagfile={folder / FLAGS}")
    return folder / MODEL


def require(settings: Settings) -> Path:
    """Returns --run_dir, if a run may be put there."""
    folder = Path(settings.run_dir)
    if not settings.run_dir or folder.is_file():
        raise HarrecError("Name a folder for the results with --run_dir, such as --run_dir=runs/mine.")
    if not (folder / RECORD).exists() and (found := [name for name in OWN if (folder / name).exists()]):
        raise HarrecError(f"--run_dir={folder} is not a run, but holds {some(found)}. Choose another folder.")
    return folder


def continued(settings: Settings) -> Settings:
    """The settings as the run that is already in --run_dir meant them. In format 1, from_rgb was from_rgb_grey."""
    if settings.flow_weights == "from_rgb" and _format(settings) == 1:
        return settings.replace(flow_weights="from_rgb_grey")
    return settings


def _format(settings: Settings) -> int:
    """A run keeps the format in which it was started."""
    folder = require(settings)
    return read_record(folder)["format"] if (folder / RECORD).exists() and not settings.overwrite else FORMAT


@contextmanager
def claim(settings: Settings, dataset: Dataset, weights: Mapping[str, str]) -> Iterator[Path]:
    """Starts or resumes the run, and keeps other processes out of it. `weights` maps flags to fingerprints."""
    folder = require(settings)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise HarrecError(f"Another process is using --run_dir={folder}. Wait for it, or choose another.") from error
    except OSError as error:
        raise HarrecError(f"Cannot use --run_dir={folder}: {error.strerror}. Choose another folder.") from error
    with lock:
        clips = {clip.name: [clip.digest, clip.label, clip.group, clip.split] for clip in dataset.clips}
        record = {"format": _format(settings), "settings": lasting(settings), "weights": dict(weights), "clips": clips}
        if settings.overwrite:
            for path in (folder / name for name in OWN):
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        elif (folder / RECORD).exists() and (changes := _differences(read_record(folder), record)):
            raise HarrecError(
                f"--run_dir={folder} holds another run: {some(changes)}. Choose a new folder, or add --overwrite."
            )
        for leftover in folder.rglob(".partial-*"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
        write_json(folder / RECORD, record)
        write_text(folder / FLAGS, flag_lines(settings))
        yield folder


def flag_lines(settings: Settings) -> str:
    """A flagfile that replays the run from any folder."""
    return "".join(as_flag(name, value) + "\n" for name, value in lasting(settings).items() if name != "overwrite")


def lasting(settings: Settings) -> dict[str, Any]:
    """The settings as JSON holds them, with absolute paths."""
    values = json.loads(json.dumps(settings.as_dict())) | {"overwrite": False}
    for name in PATHS:
        is_path = name.endswith("_dir") or (set(values[name]) & set("./\\") and Path(values[name]).exists())
        if values[name] and is_path:
            values[name] = str(Path(values[name]).resolve())
    return values


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    before = Settings().as_dict() | old["settings"]
    changes = [
        f"it has {as_flag(name, before[name])}, not {as_flag(name, value)}"
        for name, value in new["settings"].items()
        if name not in FREE and as_flag(name, before[name]) != as_flag(name, value)
    ]
    if not changes:
        changes += [
            f"--{flag} names something else"
            for flag, mark in new["weights"].items()
            if old["weights"].get(flag) != mark
        ]
    changes += [f"{name} is gone" for name in old["clips"] if name not in new["clips"]]
    for name, facts in new["clips"].items():
        if name not in old["clips"]:
            changes.append(f"{name} is new")
        else:
            parts = zip(("content", "label", "group", "split"), old["clips"][name], facts, strict=True)
            changes += [f"the {part} of {name} changed" for part, was, now in parts if was != now]
    if not changes and list(old["clips"]) != list(new["clips"]):
        changes.append("the clips are in another order")
    return changes
