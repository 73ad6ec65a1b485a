"""Read one annotation file or a folder of them, each by its own format, into one listing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from harrec.core.errors import HarrecError
from harrec.data import manifest
from harrec.data.cells import WORKBOOK_SUFFIXES
from harrec.data.clips import Clip
from harrec.data.formats.catalog import FORMATS, Format
from harrec.data.formats.collector import WRONG_SHAPE, Collector
from harrec.data.formats.document import Document
from harrec.data.formats.tiers import Tiers
from harrec.data.formats.videos import Videos, absolute
from harrec.data.listing import Listing, some, visible
from harrec.video.recording import Recording

SUFFIXES = (".boris", ".csv", ".eaf", ".json", ".tsv", ".txt", ".xml", *WORKBOOK_SUFFIXES)  # Looked at in a folder.


@dataclass(frozen=True)
class Part:
    """What one file of a folder gave."""

    path: Path
    listing: Listing
    may_be_predicted: bool = False


def gather(
    path: Path, data_dir: Path | None, tiers: Iterable[str], open_recording: Callable[[Path], Recording]
) -> Listing:
    """A lone manifest's listing is `read_manifest`'s. Clips from tools are as `Collector` leaves them, less repeats."""
    if data_dir is not None and not data_dir.is_dir():
        raise HarrecError(f"--data_dir={data_dir} is not a folder. Check the path.")
    choice = Tiers(tiers)
    if path.is_dir():
        listing = _read_folder(path, data_dir, Videos(data_dir or path, open_recording), choice)
    else:
        document = Document(path)
        if format := _format_of(document):
            listing = _merged([_read_file(document, format, Videos(data_dir, open_recording), choice)])
        elif document.is_table:
            listing = manifest.read_manifest(path, data_dir, open_recording)
        else:
            names = ", ".join(format.name for format in FORMATS)
            raise HarrecError(f"{path} is in no format that is read. Give a manifest, or one of these: {names}.")
    choice.require_all_found(path)
    return listing


def _format_of(document: Document) -> Format | None:
    try:
        return next((format for format in FORMATS if format.recognises(document)), None)
    except WRONG_SHAPE:
        return None


def _read_file(document: Document, format: Format, videos: Videos, tiers: Tiers) -> Part:
    found = Collector(document.path, videos, tiers)
    try:
        format.read(document, found)
    except (ValueError, *WRONG_SHAPE) as error:
        raise HarrecError(
            f"{document.path} seems to be {format.name}, but a field is missing or wrong ({error}). Export it again."
        ) from error
    return Part(document.path, found.listing, format.may_be_predicted)


def _read_folder(folder: Path, data_dir: Path | None, videos: Videos, tiers: Tiers) -> Listing:
    parts, others = [], []
    for path in _files(folder):
        document = Document(path)
        if format := _format_of(document):
            parts.append(_read_file(document, format, videos, tiers))
        elif document.rows(manifest.is_first_row):
            listing = manifest.read_manifest(absolute(path), data_dir and absolute(data_dir), videos.open)
            parts.append(Part(path, listing))
        else:
            others.append(path.name)
    if not parts:
        raise HarrecError(f"{folder} holds no annotation files. A folder with one folder a class goes in --data_dir.")
    merged = _merged(parts)
    if others:
        merged.notes.append(f"These files in {folder} are in no format that is read: {some(others)}.")
    return merged


def _files(folder: Path) -> Iterator[Path]:
    for path in visible(folder):
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        elif path.suffix.lower() in SUFFIXES and not path.name.startswith("~$"):  # Excel's mark on an open file.
            yield path


def _merged(parts: list[Part]) -> Listing:
    merged, clips = Listing(), dict[tuple[object, ...], Clip]()
    for listing in (part.listing for part in parts):
        for clip in listing.clips:
            clips.setdefault(_identity(clip), clip)
        merged.problems += listing.problems
        merged.notes += listing.notes
        merged.unseen += listing.unseen
        merged.throughout |= listing.throughout
        merged.from_annotation_tool |= listing.from_annotation_tool
    merged.clips, merged.unseen = list(clips.values()), list(dict.fromkeys(merged.unseen))
    if repeats := sum(len(part.listing.clips) for part in parts) - len(clips):
        merged.notes.append(f"{repeats} annotations repeat others, and count once.")
    if len(parts) > 1:
        _report_shared_videos(parts, merged)
    return merged


def _identity(clip: Clip) -> tuple[object, ...]:
    """To the millisecond, since ELAN and BORIS keep no more of a timeline."""
    return clip.path, clip.label, clip.subject, round(clip.start or 0, 3), clip.end and round(clip.end, 3)


def _report_shared_videos(parts: list[Part], merged: Listing) -> None:
    """A timeline that lies beside its corrected copy must not be mixed into it."""
    said: dict[Path, dict[Path, set[tuple[object, ...]]]] = defaultdict(lambda: defaultdict(set))
    for part in parts:
        for clip in part.listing.clips:
            said[clip.path][part.path].add(_identity(clip))
    predicted = {part.path for part in parts if part.may_be_predicted}
    for video, by_file in said.items():
        if len(set(map(frozenset, by_file.values()))) > 1:
            differ = f"These annotate {video.name} differently: {some(list(map(str, by_file)))}."
            if predicted.isdisjoint(by_file):
                merged.notes.append(f"{differ} All are read.")
            else:
                merged.problems.append(f"{differ} Keep the one that was corrected, and move the others away.")
