"""Start, resume or replace the run in a folder. It needs no TensorFlow."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harrec.core import outputs
from harrec.core.errors import HarrecError
from harrec.core.files import write_json, write_text
from harrec.core.settings import Settings
from harrec.data.clips import Dataset
from harrec.data.listing import some
from harrec.runs import migration
from harrec.runs.flagfile import settings_from
from harrec.runs.record import (
    EXPORT_FILES,
    FLAGS,
    FORMAT,
    METRICS,
    MODEL,
    PREDICTIONS,
    RECOGNIZER,
    RECORD,
    REPORT,
    RUN_FILES,
    SAVED_MODEL,
    TABLES,
    WORK,
    Record,
    changed_settings,
    flag_lines,
    has_model,
    lasting,
    model_files,
    read_record,
    stream_path,
)

NEXT = Path(outputs.HIDDEN) / "next"  # A run that is to replace the folder's own is made here.
RESULTS = (METRICS, PREDICTIONS, REPORT)
FOLD_FILES = ("outcome.safetensors", "checkpoint.safetensors", "logs/events.out.tfevents.*")
GRIDS = ("pretrained", "scratch", "paper2")  # The folders in which `reproduce` keeps its folds.
TABLE_NAMES = ("table[1-7]", "alpha", "fusion", "comparison", "claims", "*_by_frames", "*_by_clips", "*_ablation")
TABLE_FILES = (
    *(f"{name}.{suffix}" for name in TABLE_NAMES for suffix in ("md", "csv", "png")),
    *("README.md", "figure[45].png", "*_times.png", "confusion/*_by_frames.png", "confusion/*_by_clips.png"),
    *(f"{protocol}.json" for protocol in ("random_frames", "grouped_folds", "holdout", "given_split")),
    *("official_splits.json", "leave_one_*_out.json"),
)


def settings_for(given: Mapping[str, Any]) -> Settings:
    """The settings of a run that may be put in --run_dir. It is an error if anything there is in its way."""
    settings = Settings.create(**given)
    folder = Path(settings.run_dir)
    if not settings.run_dir or folder.is_file():
        raise HarrecError("Name a folder for the results with --run_dir, such as --run_dir=runs/mine.")
    outputs.finish_moving(folder)
    if settings.overwrite or not (folder / RECORD).exists():
        migration.require_offered(settings)
    if not (folder / RECORD).exists():
        if found := [name for name in (MODEL, SAVED_MODEL, WORK, TABLES, FLAGS, *RESULTS) if (folder / name).exists()]:
            raise HarrecError(f"--run_dir={folder} is not a run, but holds {some(found)}. Choose another folder.")
        return settings
    record = read_record(folder)
    if settings.overwrite or _carries_on_next(folder, settings):
        return settings
    return Settings.create(**migration.meant_flags(record, given))


def is_done_already(settings: Settings) -> bool:
    """Whether --run_dir holds a finished run that these settings do not replace."""
    folder = Path(settings.run_dir)
    replaces = settings.overwrite or _carries_on_next(folder, settings)
    return (folder / RECORD).exists() and not replaces and is_finished(folder)


def is_finished(folder: Path) -> bool:
    return has_model(folder) and all((folder / name).is_file() for name in RESULTS)


def require_claimable(settings: Settings, dataset: Dataset, weights: Mapping[str, str]) -> None:
    """Raises, before the costly pass, those of `claim`'s errors that do not depend on what the pass finds."""
    folder = Path(settings.run_dir)
    if not (folder / RECORD).exists():
        return
    with locked(folder):
        _require_room(folder, settings)
        if settings.overwrite or _carries_on_next(folder, settings):
            return
        old, new = read_record(folder), _record(settings, dataset, weights)
        # The pass may yet leave clips out, and join the groups of copies.
        clips = {
            name: [content, label, old.clips[name][2], split]
            for name, (content, label, _, split) in new.clips.items()
            if name in old.clips
        }
        if settings.subjects == "people":  # The clips will yet be cut to their subjects' tracks.
            clips = old.clips
        _require_same(folder, old, dataclasses.replace(new, clips=clips))


@contextlib.contextmanager
def claim(settings: Settings, dataset: Dataset, weights: Mapping[str, str]) -> Iterator[Path]:
    """Starts or resumes the run, keeps other processes out, and yields the folder to work in.

    `weights` maps flags to fingerprints. A run that replaces another is made beside it, and takes its place only when
    the block has succeeded.
    """
    folder = Path(settings.run_dir)
    record = _record(settings, dataset, weights)
    with locked(folder):
        _require_room(folder, settings)
        place = _choose_place(folder, record, settings.overwrite)
        _open(place, record, settings)
        yield place
        if place != folder:
            _replace(folder, settings)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes from writing the run, and readies its files for replacement."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise HarrecError(f"Another process is using --run_dir={folder}. Wait for it, or choose another.") from error
    except OSError as error:
        raise HarrecError(f"Cannot use --run_dir={folder}: {error.strerror}. Choose another folder.") from error
    with lock:
        if (folder / RECORD).exists() and not RUN_FILES.wrote_in(folder):
            _adopt(folder)
        yield


def run_files(folder: Path) -> list[Path]:
    """The files that bear the names which this run writes, with its record last. Receipts tell which are its own."""
    settings = read_record(folder).settings
    files = _fold_files(folder, [*settings["streams"], "paper2", "pretrained/*", "scratch/*"])
    files += model_files(folder, settings)
    if any((folder / WORK / name).is_dir() for name in GRIDS):
        files += [path for pattern in TABLE_FILES for path in (folder / TABLES).glob(pattern)]
    if migration.is_our_export(folder / SAVED_MODEL):
        files += [folder / SAVED_MODEL / name for name in EXPORT_FILES]
    files += [folder / name for name in (*RESULTS, FLAGS, RECORD)]
    return [path for path in files if path.is_file() and not path.is_symlink()]


def _fold_files(folder: Path, places: Sequence[str]) -> list[Path]:
    patterns = (f"{place}/*-{'[0-9a-f]' * 8}/{name}" for place in places for name in FOLD_FILES)
    return [path for pattern in patterns for path in (folder / WORK).glob(pattern)]


def _adopt(folder: Path) -> None:
    """A run has no receipts if an earlier release wrote it, or if it was copied without its hidden files."""
    for path in run_files(folder):
        RUN_FILES.adopt(path)


def _require_room(folder: Path, settings: Settings) -> None:
    """Finds out before any work whether the results can be written."""
    paths = [*(folder / name for name in (RECORD, *RESULTS)), *model_files(folder, settings.as_dict())]
    if settings.export:
        paths += [folder / SAVED_MODEL / name for name in EXPORT_FILES]
    if not _has_users_flags(folder, settings):
        paths.append(folder / FLAGS)
    dataclasses.replace(RUN_FILES, inputs=[Path(settings.dataset)]).require(*paths)
    if settings.overwrite and (
        links := [name for name in (MODEL, SAVED_MODEL, WORK, TABLES) if (folder / name).is_symlink()]
    ):
        raise HarrecError(f"{folder / links[0]} is a link, so --overwrite would reach elsewhere. Remove the link.")


def _has_users_flags(folder: Path, settings: Settings) -> bool:
    """Whether the user has edited flags.txt so that it asks for this very run. Then it stays as it is."""
    if RUN_FILES.may_write(folder / FLAGS):
        return False
    try:
        return not changed_settings(lasting(settings_from(folder / FLAGS, {})), lasting(settings))
    except HarrecError:
        return False


def _carries_on_next(folder: Path, settings: Settings) -> bool:
    has_next = (folder / NEXT / RECORD).exists()
    return has_next and not changed_settings(read_record(folder / NEXT).settings, lasting(settings))


def _choose_place(folder: Path, record: Record, overwrite: bool) -> Path:
    """A replacement that was stopped is carried on by the same command, with or without --overwrite."""
    if not (folder / RECORD).exists():
        return folder
    if (folder / NEXT / RECORD).exists() and not read_record(folder / NEXT).differences(record):
        return folder / NEXT
    if overwrite:
        shutil.rmtree(folder / NEXT, ignore_errors=True)
        return folder / NEXT
    _require_same(folder, read_record(folder), record)
    return folder


def _record(settings: Settings, dataset: Dataset, weights: Mapping[str, str]) -> Record:
    clips = {clip.name: [clip.digest, clip.label, clip.group, clip.split] for clip in dataset.clips}
    return Record(FORMAT, FORMAT, lasting(settings), dict(weights), clips)


def _require_same(folder: Path, old: Record, new: Record) -> None:
    if changes := migration.current(old).differences(new):
        raise HarrecError(
            f"--run_dir={folder} holds another run: {some(changes)}. Choose a new folder, or add --overwrite."
        )


def _open(folder: Path, record: Record, settings: Settings) -> None:
    """Writes the record, and clears away what a run that carries on must not build upon."""
    if (folder / RECORD).exists():
        old = read_record(folder)
        for place in {path.parent for path in run_files(folder)} - {folder, folder / SAVED_MODEL}:
            outputs.discard_drafts(place)
        if has_model(folder):  # A finished model is never touched, so it keeps its format.
            record = dataclasses.replace(record, format=old.format)
        else:
            _discard_outdated(folder, old)
        record = dataclasses.replace(record, begun_in=old.begun_in)
    with RUN_FILES.file(folder / RECORD) as draft:
        write_json(draft, dataclasses.asdict(record))
    if not _has_users_flags(folder, settings):
        with RUN_FILES.file(folder / FLAGS) as draft:
            write_text(draft, flag_lines(settings))


def _discard_outdated(folder: Path, record: Record) -> None:
    """For a run without a whole model: the thresholds, which depend on every stream, and streams of an old kind."""
    RUN_FILES.remove(folder / MODEL / RECOGNIZER)
    for name in migration.outdated_streams(record):
        for path in (*_fold_files(folder, [name, f"pretrained/{name}*"]), stream_path(folder, name)):
            RUN_FILES.remove(path)


def _replace(folder: Path, settings: Settings) -> None:
    kept = [FLAGS] if _has_users_flags(folder, settings) else []
    files = [path for path in run_files(folder / NEXT) if path.name not in kept]
    RUN_FILES.move_in(folder / NEXT, files, folder, outdated=run_files(folder))
