"""Label many files, going on past those that cannot be read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harrec.core.errors import HarrecError, VideoError
from harrec.core.files import write_csv, write_json
from harrec.core.outputs import Outputs
from harrec.core.progress import say, show, track
from harrec.data.listing import find_clips, some
from harrec.video.images import numbered_images

if TYPE_CHECKING:
    from harrec.inference.recognizer import Recognizer

KIND = "a list of predictions"
FIELDS = ("label", "probability", "probabilities", "unknown", "unknown_reason")
PERSON_FIELDS = ("subject", "start", "end", "box")  # They are None in the one row of a video that shows nobody.
SIDES = ("left", "top", "right", "bottom")


def find_videos(places: Sequence[str]) -> list[Path]:
    """A folder stands for the videos below it or, if it has none, for its numbered images."""
    videos = []
    for path in map(Path, places):
        found = list(find_clips(path)) if path.is_dir() else [path]
        if not found and numbered_images(path):
            found = [path]
        if not found:
            raise HarrecError(f"{path} holds no videos. Check the path.")
        videos += found
    return videos


def require_output(output: Path, videos: Sequence[Path]) -> None:
    """Earlier results are not given up for a mistyped name."""
    Outputs(KIND, videos).require(output)
    if _holds_results(output) and (missing := [str(path) for path in videos if not path.exists()]):
        raise HarrecError(f"{some(missing)}: there is no such file. Check the path. {output} is kept as it was.")


def label_all(recognizer: "Recognizer", videos: Sequence[Path], output: Path | None) -> list[dict[str, Any]]:
    """Prints each label as it is found. What was found is written even if the user stops the rest."""
    rows: list[dict[str, Any]] = []
    is_whole, of_people = False, recognizer.settings.subjects == "people"
    try:
        for path in track(videos, "Predicting", transient=True):
            try:
                found = recognizer.predict(path)
            except VideoError as error:
                say(f"Error: {error}")
                rows.append({"path": str(path), "error": str(error)})
                continue
            answers = getattr(found, "people", ()) or [found]
            for answer in answers:
                show(f"{path}: {answer.in_words()}")
            fields = (*FIELDS, *PERSON_FIELDS) if of_people else FIELDS
            rows += [{"path": str(path)} | {name: getattr(each, name, None) for name in fields} for each in answers]
        is_whole = True
    finally:
        if output and rows and (place := _place(output, rows, is_whole)):
            with Outputs(KIND, videos).file(place) as draft:
                _write(draft, rows, recognizer.classes, of_people)
    return rows


def _holds_results(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _place(output: Path, rows: list[dict[str, Any]], is_whole: bool) -> Path | None:
    """Earlier results give way only to a whole list that holds a label."""
    if not _holds_results(output):
        return output
    if all("error" in row for row in rows):
        say(f"No video could be read, so {output} is kept as it was.")
        return None
    if is_whole:
        return output
    beside = output.with_stem(f"{output.stem}.unfinished")
    say(f"{output} is kept as it was. The labels so far go to {beside}.")
    return beside


def _write(path: Path, rows: list[dict[str, Any]], classes: Sequence[str], of_people: bool) -> None:
    if path.suffix.lower() == ".json":
        write_json(path, rows)
        return
    columns = ("path", "label", "probability", "unknown", "error")
    later = ("unknown_reason", "subject", "start", "end", *SIDES) if of_people else ("unknown_reason",)
    flat = (row | dict(zip(SIDES, row.get("box") or (), strict=False)) for row in rows)
    cells = (
        [*map(row.get, columns), *map(row.get("probabilities", {}).get, classes), *map(row.get, later)] for row in flat
    )
    write_csv(path, [*columns, *(f"p({name})" for name in classes), *later], cells)
