"""Label many files, going on past those that cannot be read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harrec.console import say, show, track
from harrec.datasets.listing import find_clips
from harrec.errors import HarrecError, VideoError
from harrec.files import write_csv, write_json
from harrec.video.images import numbered_images

if TYPE_CHECKING:
    from harrec.recognizer import Recognizer


def find_videos(places: Sequence[str]) -> list[Path]:
    """A folder stands for the videos below it or, if it has none, for its numbered images."""
    videos = []
    for path in map(Path, places):
        found = (list(find_clips(path)) or [path] * bool(numbered_images(path))) if path.is_dir() else [path]
        if not found:
            raise HarrecError(f"{path} holds no videos. Check the path.")
        videos += found
    return videos


def label_all(recognizer: "Recognizer", videos: Sequence[Path], output: Path | None) -> list[dict[str, Any]]:
    """Prints each label as it is found. What was found is written to `output` even if the user stops the rest."""
    rows: list[dict[str, Any]] = []
    try:
        for path in track(videos, "Predicting", transient=True):
            try:
                found = recognizer.predict(path)
            except VideoError as error:
                say(f"Error: {error}")
                rows.append({"path": str(path), "error": str(error)})
                continue
            show(f"{path}: {'unknown; nearest is ' * found.unknown}{found.label} ({found.probability:.0%})")
            fields = ("label", "probability", "probabilities", "unknown")
            rows.append({"path": str(path)} | {name: getattr(found, name) for name in fields})
    finally:
        if output and rows:
            _write(output, rows, recognizer.classes)
    return rows


def _write(path: Path, rows: list[dict[str, Any]], classes: Sequence[str]) -> None:
    if path.suffix.lower() == ".json":
        write_json(path, rows)
        return
    columns = ("path", "label", "probability", "unknown", "error")
    cells = (
        [*(row.get(name, "") for name in columns), *map(row.get("probabilities", {}).get, classes)] for row in rows
    )
    write_csv(path, [*columns, *(f"p({name})" for name in classes)], cells)
