"""The eight public data sets, as their authors distribute them. Each reader takes the folder they were unpacked in."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from harrec.core.errors import HarrecError
from harrec.core.files import read_text
from harrec.core.settings import Settings
from harrec.data import protocols
from harrec.data.clips import Clip
from harrec.data.listing import Listing, find_clips, is_video
from harrec.video.images import IMAGE_FPS

LIST_BYTES = 10_000_000
KTH_FPS = 25
KTH_CUT_SHORT = "person01_boxing_d4_uncomp.avi"  # It is incomplete in the official archive.
KTH_SIDES = {
    **dict.fromkeys(range(11, 19), "train"),
    **dict.fromkeys((19, 20, 21, 23, 24, 25, 1, 4), "val"),
    **dict.fromkeys((22, 2, 3, 5, 6, 7, 8, 9, 10), "test"),
}
UT_CLASSES = ("hand_shake", "hug", "kick", "point", "punch", "push")
WEIZMANN_CLASSES = ("bend", "jack", "jump", "pjump", "run", "side", "skip", "walk", "wave1", "wave2")
IXMAS_CLASSES = {
    **{1: "check_watch", 2: "cross_arms", 3: "scratch_head", 4: "sit_down", 5: "get_up", 6: "turn_around"},
    **{7: "walk", 8: "wave", 9: "punch", 10: "kick", 11: "point", 12: "pick_up"},
}


def read_ucf101(root: Path, settings: Settings) -> Listing:
    splits: dict[str, dict[str, str]] = {}
    for split in "123":
        splits[split] = {
            line.split()[0]: side
            for side in ("train", "test")
            for line in _lines(_find(root, f"{side}list0{split}.txt"))
        }
    return _from_lists(root, splits, lambda name: name.rsplit("_c", 1)[0])


def read_hmdb51(root: Path, settings: Settings) -> Listing:
    splits: dict[str, dict[str, str]] = {split: {} for split in "123"}
    for path in sorted(_find(root, "*_test_split1.txt").parent.glob("[!.]*_test_split[123].txt")):
        label, split = path.stem.split("_test_split")
        for line in _lines(path):
            name, _, tag = line.rpartition(" ")
            splits[split][f"{label}/{name.strip()}"] = {"1": "train", "2": "test"}.get(tag, "")
    # A name is the source video's, then the class, five tags and a number.
    return _from_lists(root, splits, lambda name: name.rsplit("_", 6)[0])


def read_kth(root: Path, settings: Settings) -> Listing:
    listing, files = Listing(official=protocols.given_split), _by_name(root)
    if KTH_CUT_SHORT in files:
        listing.cut_short.add(files[KTH_CUT_SHORT])
    for line in _lines(_find(root, "00sequences.txt")):
        if found := re.match(r"(person(\d+)_([a-z]+)_d\d)\s+frames\s+\d", line):
            stem, person, label = found.groups()
            for first, last in re.findall(r"(\d+)-(\d+)", line):
                name, path = f"{stem}#{first}-{last}", files.get(f"{stem}_uncomp.avi")
                if path is None:
                    listing.missing.append(name)
                    continue
                start, end = (int(first) - 1) / KTH_FPS, int(last) / KTH_FPS
                group, side = f"person{person}", KTH_SIDES[int(person)]
                listing.clips.append(
                    Clip(path=path, name=name, label=label, group=group, start=start, end=end, split=side)
                )
    return listing


def read_ucf_sports(root: Path, settings: Settings) -> Listing:
    """A clip is a numbered folder: its video, or else its JPEGs. The standard classes merge the views."""
    clips: dict[Path, Clip] = {}
    for path in sorted(find_clips(root), key=lambda path: not is_video(path)):
        folder = next((p for p in (path, path.parent) if re.fullmatch(r"\d{3}", p.name)), None)
        if folder:
            label = folder.parent.name
            if settings.class_set == "standard":
                label = re.sub(r"-(Side|Front|Back)$", "", label)
            clips.setdefault(folder, Clip(path=path, name=f"{folder.parent.name}/{folder.name}", label=label))
    official = functools.partial(protocols.leave_one_group_out, noun="video")
    return Listing(sorted(clips.values(), key=lambda clip: clip.name), official=official)


def read_ucf11(root: Path, settings: Settings) -> Listing:
    clips = [
        Clip(path=path, name=f"{path.parents[1].name}/{path.name}", label=path.parents[1].name, group=found[1])
        for path, found in _matching(root, r"v_.+_(\d\d)_\d\d\.(mpg|avi)")
    ]
    return Listing(clips, official=protocols.leave_one_group_out)


def read_ut_interaction(root: Path, settings: Settings) -> Listing:
    clips = [
        Clip(path=path, name=f"{_ut_set(found[1])}/{path.name}", label=UT_CLASSES[int(found[2])], group=found[1])
        for path, found in _matching(root, r"\d+_(\d+)_([0-5])\.avi")
    ]
    return Listing(clips, official=functools.partial(protocols.leave_one_group_out, noun="sequence", part_of=_ut_set))


def read_ixmas(root: Path, settings: Settings) -> Listing:
    """EPFL's cut videos, or INRIA's whole takes with one label a frame."""
    found_clips: list[tuple[str, int, Path, str, float | None, float | None]] = [
        (found[1], int(found[2]), path, path.name, None, None)
        for path, found in _matching(root, r"([a-z]+)\d_(\d+)_.+_cam\d_frames_.+\.avi")
    ] or list(_ixmas_takes(root))
    wanted = set(IXMAS_CLASSES) - ({11} if settings.class_set == "standard" else set())
    clips = [
        Clip(path=path, name=name, label=IXMAS_CLASSES[label], group=actor, start=start, end=end)
        for actor, label, path, name, start, end in found_clips
        if label in wanted and actor not in ("pao", "srikumar")
    ]
    return Listing(clips, official=functools.partial(protocols.leave_one_group_out, noun="actor"))


def read_weizmann(root: Path, settings: Settings) -> Listing:
    clips = [
        Clip(path=path, name=path.name, label=found[2], group=found[1])
        for path, found in _matching(root, rf"([a-z]+)_({'|'.join(WEIZMANN_CLASSES)})[12]?\.avi")
    ]
    return Listing(clips, official=functools.partial(protocols.leave_one_group_out, noun="person"))


def _ixmas_takes(root: Path) -> Iterator[tuple[str, int, Path, str, float | None, float | None]]:
    for truth in sorted(root.rglob("[!.]*_truth.txt")):
        take = truth.name.removesuffix("_truth.txt")
        labels = [int(float(word)) for word in read_text(truth, LIST_BYTES).split()]
        edges = [0, *(i for i in range(1, len(labels)) if labels[i] != labels[i - 1]), len(labels)]
        pictures = next((p for p in (root / f"{take}_png", *root.glob(f"*/{take}_png")) if p.is_dir()), root / take)
        for camera in range(5):
            for first, stop in itertools.pairwise(edges):
                name, start, end = f"{take}/cam{camera}#{first}-{stop - 1}", first / IMAGE_FPS, stop / IMAGE_FPS
                yield take.rstrip("0123456789"), labels[first], pictures / f"cam{camera}", name, start, end


def _from_lists(root: Path, splits: dict[str, dict[str, str]], group_of: Callable[[str], str]) -> Listing:
    """Names in the lists are `class/file`. Files are matched by name in any case, wherever they lie."""
    listing, files = Listing(official=functools.partial(protocols.listed_splits, splits=splits)), _by_name(root)
    for name in sorted({name for sides in splits.values() for name in sides}):
        label, _, file = name.partition("/")
        if file.lower() in files:
            listing.clips.append(Clip(path=files[file.lower()], name=name, label=label, group=group_of(name)))
        else:
            listing.missing.append(name)
    return listing


def _ut_set(sequence: str) -> str:
    return "set1" if int(sequence) <= 10 else "set2"


def _by_name(root: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in find_clips(root)}


def _matching(root: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    return ((path, found) for path in find_clips(root) if (found := re.fullmatch(pattern, path.name.lower())))


def _find(root: Path, pattern: str) -> Path:
    for folder in ("", "*/", "*/*/"):
        if paths := sorted(path for path in root.glob(folder + pattern) if not path.name.startswith(".")):
            return paths[0]
    raise HarrecError(
        f"--data_dir={root} holds no {pattern}. Unpack the official split files there, or add --download."
    )


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path, LIST_BYTES).splitlines() if line.strip()]
