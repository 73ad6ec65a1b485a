"""One folder a class, with or without train/, val/ and test/ above them."""

import unicodedata
from pathlib import Path

from harrec.data.clips import Clip
from harrec.data.listing import Listing, find_clips, is_video, some, visible

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def read_folders(root: Path) -> Listing:
    listing, strays = Listing(), list[Path]()
    sides = {path: SPLITS[path.name.lower()] for path in visible(root) if path.name.lower() in SPLITS and path.is_dir()}
    if all(any(map(is_video, visible(side))) for side in sides):  # Then they are classes of those names.
        sides = {}
    if sides:
        for path in visible(root):
            if path not in sides and path.is_dir() and any(find_clips(path)):
                listing.problems.append(f"{path} holds clips but lies beside {some([p.name for p in sides])}. Move it.")
    for side, split in (sides or {root: ""}).items():
        for folder in visible(side):
            if not folder.is_dir():
                strays.append(folder)
                continue
            label = unicodedata.normalize("NFC", folder.name.strip().encode(errors="backslashreplace").decode())
            paths = [path for path in find_clips(folder, strays) if root.resolve() not in _links_above(path, folder)]
            listing.clips += [
                Clip(path=path, name=path.relative_to(root).as_posix(), label=label, split=split) for path in paths
            ]
            if not paths:
                listing.notes.append(f"{folder.relative_to(root)} holds no clips, so it is not a class.")
    loose = [str(path.relative_to(root)) for path in strays if is_video(path)]
    other = [str(path.relative_to(root)) for path in strays if not is_video(path)]
    if loose:
        listing.notes.append(f"Left out, since they lie in no class folder: {some(loose)}.")
    if other:
        listing.notes.append(f"Left out, since they are not videos: {some(other)}.")
    return listing


def _links_above(path: Path, folder: Path) -> list[Path]:
    """Where the links between `folder` and `path` lead. One back to the root would put every clip in this class."""
    return [parent.resolve() for parent in path.parents[: len(path.parts) - len(folder.parts)] if parent.is_symlink()]
