"""The public reader of annotation files."""

import functools
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from harrec.core.errors import HarrecError
from harrec.data.annotation import Annotation
from harrec.data.formats.gathering import gather
from harrec.video.recording import open_recording

MOST_PROBLEMS_SHOWN = 20


def read_annotations(
    path: str | os.PathLike[str], data_dir: str | os.PathLike[str] | None = None, tiers: Iterable[str] = ()
) -> list[Annotation]:
    """Reads what BORIS, ELAN, Label Studio, CVAT or harrec wrote, ActivityNet's JSON, or a manifest.

    Videos are opened only where the file lacks a rate or a length. What is left out or assumed is told in a warning.

    Args:
        path: An annotation file, or a folder of them. Formats are recognised by content.
        data_dir: A folder to search, at any depth, for videos that are not where the file says or beside it.
        tiers: The ELAN tiers, CVAT attributes, Label Studio controls or BORIS observations to read.

    Returns:
        Annotations with `path`, `label`, `subject` (or None), and `start` and `end` in seconds on the player's clock
        of that video. The span is `[start, end)`, and a point event has `start == end`. An event that runs on into the
        next video is split. If a video is not found, `path` is the best guess.

    Raises:
        HarrecError: If a file or a row cannot be read, `tiers` leaves a choice open, or a needed video is missing.

    Example:
        >>> first = harrec.read_annotations("study.eaf", data_dir="videos", tiers=["gestures"])[0]
        >>> first.path.name, first.label, first.start, first.end
        ('monday.mp4', 'wave', 12.5, 15.0)
    """
    if not isinstance(path, str | os.PathLike) or not isinstance(data_dir, str | os.PathLike | None):
        raise HarrecError(f"path and data_dir must be paths, not {type(path).__name__} and {type(data_dir).__name__}.")
    names = [tiers] if isinstance(tiers, str) else [str(name) for name in tiers or ()]
    listing = gather(Path(path), Path(data_dir) if data_dir else None, names, open_recording)
    if listing.problems:
        lines = listing.problems[:MOST_PROBLEMS_SHOWN]
        if more := len(listing.problems) - len(lines):
            lines.append(f"... and {more} more.")
        raise HarrecError("\n".join(lines))
    for note in listing.notes:
        warnings.warn(note, stacklevel=2)
    end_of = functools.cache(lambda video: float(open_recording(video).end))
    return [
        Annotation(
            path=clip.path,
            label=clip.label,
            start=float(clip.start or 0),
            end=end_of(clip.path) if clip.end is None else float(clip.end),
            subject=clip.subject,
        )
        for clip in listing.clips
    ]
