"""From settings to a checked data set and its protocol, with every problem found at once."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError, VideoError, suggest
from harrec.core.settings import DATASETS, DEMOS, Settings
from harrec.data import archives, demo, demo_recordings, grouping, probing, protocols, subjects, timelines
from harrec.data.catalog import CATALOG
from harrec.data.clips import Clip, Dataset, Protocol
from harrec.data.folders import read_folders
from harrec.data.formats.listing import read_listing
from harrec.data.listing import Listing, some

FEW_CLIPS = 5
MOST_SHOWN = 100


@dataclasses.dataclass(frozen=True)
class Inspection:
    dataset: Dataset
    protocol: Protocol | None
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    def require(self) -> None:
        """Raises one error that lists every problem."""
        if self.problems:
            lines = [f"  - {problem}" for problem in self.problems[:MOST_SHOWN]]
            if len(self.problems) > MOST_SHOWN:
                lines.append(f"  - ... and {len(self.problems) - MOST_SHOWN - 1} more.\n  - {self.problems[-1]}")
            raise HarrecError("\n".join(["These must be put right first:", *lines]))


@dataclasses.dataclass(frozen=True)
class Survey:
    """What is known of a data set before any clip is decoded."""

    listing: Listing
    outcomes: Sequence[Clip | VideoError]  # For each listed clip.

    @property
    def clips(self) -> list[Clip]:
        """Those that could be indexed."""
        return [outcome for outcome in self.outcomes if isinstance(outcome, Clip)]

    def with_fingerprints(self, found: Sequence[np.ndarray | VideoError | None]) -> "Survey":
        """`found` holds, for each of `clips`, its fingerprint or the error that decoding it met."""
        outcomes = list(self.outcomes)
        places = (place for place, outcome in enumerate(self.outcomes) if isinstance(outcome, Clip))
        for place, clip, result in zip(places, self.clips, found, strict=True):
            outcomes[place] = (
                result if isinstance(result, VideoError) else dataclasses.replace(clip, fingerprint=result)
            )
        return Survey(self.listing, outcomes)


def take_survey(
    settings: Settings,
    cache: Cache,
    split: bool = True,
    fallback_pattern: str | None = None,
    follow: Callable[[Listing], None] | None = None,
) -> Survey:
    """Lists and indexes the clips.

    `fallback_pattern` names groups without --group_pattern, and may miss names. `follow` gives the clips their tracks.
    """
    listing = _list(settings, cache)
    listing.is_timelines = timelines.is_timelines(listing, settings)
    listing.by_subject = settings.subjects == "people"
    if listing.by_subject:
        subjects.require_placeable(listing, settings.subject_class)
    if follow:
        follow(listing)
    if listing.is_timelines:
        timelines.complete(listing, settings, functools.partial(probing.load_recording, cache=cache), split)
    if settings.group_pattern:
        grouping.require_pattern(listing, settings.group_pattern)
    elif fallback_pattern:
        grouping.apply_pattern(listing, fallback_pattern)
    return Survey(listing, probing.index_clips(listing, cache))


def conclude(survey: Survey, settings: Settings, split: bool = True) -> Inspection:
    """Groups and splits the clips. Without `split` they are only to be scored, so classes may be few or small."""
    listing = dataclasses.replace(survey.listing, problems=[*survey.listing.problems], notes=[*survey.listing.notes])
    outcomes, grouped = survey.outcomes, any(clip.group for clip in listing.clips)
    _check_columns(listing, grouped)
    clips = grouping.group_by_recording(survey.clips)
    readable = {clip.label for clip in clips}
    if listing.is_timelines and split:
        clips = timelines.drop_lone_classes(clips, listing)
    settled = grouping.settle_copies(clips, listing)
    unreadable = _unreadable(listing, outcomes)
    not_found = [(clip.name, subjects.NOT_FOUND) for clip in listing.not_found]
    dataset = _dataset(settings, listing, settled.clips, [*unreadable, *settled.dropped, *not_found])
    for label in sorted({clip.label for clip in listing.clips} - readable):
        listing.notes.append(f"The class {label} has no usable clip, so it is left out.")
    if dataset.has_overlaps:
        listing.notes.append("Different labels overlap, so each class gets its own track.")
    protocol = None
    if not dataset.clips and not_found:
        listing.problems.append(
            f"No {settings.subject_class} was found for any clip. Check --subject_class, or use --subjects=scene."
        )
    elif not dataset.clips:
        listing.problems.append(
            f"No usable clips were found for --dataset={settings.dataset} in --data_dir={settings.data_dir}. "
            "Your own clips go in one folder a class."
        )
    elif split and _check_classes(dataset, listing, settings):
        protocol = _split(dataset, listing, settings, grouped, settled.families)
    _report_unreadable(unreadable, listing, settings.skip_unreadable)
    return Inspection(dataset, protocol, tuple(listing.problems), tuple(listing.notes))


def _dataset(settings: Settings, listing: Listing, clips: list[Clip], skipped: list[tuple[str, str]]) -> Dataset:
    background = listing.background or settings.background_class or None
    actions = [clip.seconds for clip in clips if clip.label != listing.background]
    return Dataset(
        name=settings.dataset if settings.dataset in DATASETS else "manifest",
        clips=tuple(clips),
        classes=tuple(sorted({clip.label for clip in clips})),
        skipped=tuple(skipped),
        credit=CATALOG[settings.dataset].credit if settings.dataset in CATALOG else "",
        is_timelines=listing.is_timelines,
        has_overlaps=listing.is_timelines and timelines.has_overlaps(clips, listing.by_subject),
        background=background,
        clip_seconds=listing.clip_seconds or timelines.usual_seconds(actions or [1.0]),
    )


def _unreadable(listing: Listing, outcomes: Sequence[Clip | VideoError]) -> list[tuple[str, str]]:
    """The name of each clip that cannot be read, and the reason."""
    failed = [
        (clip.name, str(outcome).removeprefix(f"{clip.path}: "))
        for clip, outcome in zip(listing.clips, outcomes, strict=True)
        if isinstance(outcome, VideoError)
    ]
    return failed + [(name, "the official list names it, but there is no such file.") for name in listing.missing]


def _report_unreadable(unreadable: list[tuple[str, str]], listing: Listing, skip: bool) -> None:
    incomplete = {clip.name for clip in listing.clips if clip.path in listing.cut_short}
    if expected := [name for name, _ in unreadable if name in incomplete]:
        listing.notes.append(
            f"These are left out, as their file is cut short in the official archive: {some(expected)}."
        )
    others = [(name, reason) for name, reason in unreadable if name not in incomplete]
    if others and skip:
        listing.notes.append(f"{len(others)} unreadable clips are skipped: {some([name for name, _ in others])}.")
    elif others:
        listing.problems += [f"{name}: {reason}" for name, reason in others]
        listing.problems.append(f"{len(others)} clips are missing or unreadable. --skip_unreadable leaves them out.")


def _list(settings: Settings, cache: Cache) -> Listing:
    root = Path(settings.data_dir)
    if settings.download and settings.dataset not in CATALOG:
        raise HarrecError(f"--download needs --dataset to be one of {', '.join(CATALOG)}.")
    if settings.dataset == "demo":
        return demo.read_demo(settings.cache)
    if settings.dataset == "demo_recordings":
        return demo_recordings.read_demo_recordings(settings.cache)
    if settings.dataset not in DATASETS:
        load_recording = functools.partial(probing.load_recording, cache=cache)
        return read_listing(Path(settings.dataset), root if settings.data_dir else None, settings.tiers, load_recording)
    if not settings.data_dir:
        raise HarrecError("Name the folder of clips with --data_dir, or try --dataset=demo. See harrec --help.")
    if settings.download:
        archives.fetch(CATALOG[settings.dataset], root)
    if not root.is_dir():
        raise HarrecError(f"--data_dir={root} is not a folder. Check the path. A manifest goes in --dataset.")
    if settings.dataset == "folders":
        return read_folders(root)
    published = CATALOG[settings.dataset]
    listing = published.read(root, settings)
    if published.clips not in (None, len(listing.clips)):
        listing.notes.append(f"The published data set has {published.clips} clips, and {len(listing.clips)} are here.")
    return listing


def _check_columns(listing: Listing, grouped: bool) -> None:
    for column in ("label", "group"):
        spellings = defaultdict(set)
        for clip in listing.clips:
            spellings[getattr(clip, column).casefold()].add(getattr(clip, column))
        listing.problems += [
            f"The {column}s {' and '.join(sorted(same))} differ only in case. Spell them alike, or rename one."
            for same in spellings.values()
            if len(same) > 1 and not listing.official
        ]
    if any(clip.split for clip in listing.clips) and (blank := [c.name for c in listing.clips if not c.split]):
        listing.problems.append(f"Some clips have a split, but not {some(blank)}. Give one to all or to none.")
    if grouped and (blank := [clip.name for clip in listing.clips if not clip.group]):
        listing.notes.append(f"Each of these has no group, so its file is one: {some(blank)}.")


def _check_classes(dataset: Dataset, listing: Listing, settings: Settings) -> bool:
    """Returns whether the clips can be split."""
    found = len(listing.problems)
    if len(dataset.classes) < 2:
        listing.problems.append(
            f"There is only the class {dataset.classes[0]}. Point --data_dir at the folder that holds the class "
            "folders, or add a class of other footage and name it with --background_class."
        )
    if settings.background_class and settings.background_class not in dataset.classes:
        listing.problems.append(
            f"--background_class={settings.background_class} is not one of {some(list(dataset.classes))}."
            f"{suggest(settings.background_class, dataset.classes)}"
        )
    groups = defaultdict(list)
    for clip in dataset.clips:
        groups[clip.label].append(clip.group)
    for label, names in groups.items():
        if len(set(names)) == 1 and not any(c.split in ("val", "test") for c in dataset.clips):
            listing.problems.append(
                f"The class {label} has only one {'clip' if len(names) == 1 else 'group or recording'}, "
                "so it cannot be both learnt and tested. Add another, or remove the class."
            )
        elif len(names) < FEW_CLIPS:
            listing.notes.append(f"The class {label} has only {len(names)} clips, so its figures will be rough.")
    return len(listing.problems) == found


def _split(dataset: Dataset, listing: Listing, settings: Settings, grouped: bool, families: np.ndarray) -> Protocol:
    protocol, labels = protocols.choose(dataset, listing, settings), dataset.labels
    for fold in protocol.folds:
        absent = [dataset.classes[i] for i in sorted(set(labels[list(fold.test)]) - set(labels[list(fold.train)]))]
        if len(set(labels[list(fold.train)])) < 2 or not fold.test:
            listing.problems.append(f"The split {fold.name} needs test clips, and two classes to train on. Add clips.")
        elif absent:
            messages = listing.problems if protocol.name == "given_split" else listing.notes
            messages.append(f"The split {fold.name} tests {some(absent)}, but has no such clip to train on. Add some.")
    caveats = [*protocol.caveats, *listing.caveats, *subjects.caveats_of(dataset)]
    if settings.dataset in DEMOS:
        caveats.append(demo.CAVEAT)
    if not grouped:
        caveats.append(grouping.caveat_without_groups(dataset, protocol))
    if crossing := grouping.copies_across(protocol, families):
        caveats.append(
            f"{crossing} test clips have a copy on the training side of this split, so the score may flatter."
        )
    return dataclasses.replace(protocol, caveats=tuple(caveats))
