"""Check a data set without TensorFlow."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.parallel import CORES, ordered_map
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data.check import Inspection, Survey, conclude, take_survey
from harrec.data.clips import Clip, Protocol
from harrec.extraction.footage import ClipsOfFile, file_by_file, fingerprint_reading
from harrec.extraction.tasks import Batch, gather
from harrec.reporting import overview
from harrec.workflows.estimate import estimate
from harrec.workflows.following import follow

if TYPE_CHECKING:
    from harrec.extraction.people import PeopleFinder


def inspect(settings: Settings, split: bool = True, fallback_pattern: str | None = None) -> Inspection:
    """Lists, indexes and decodes the clips, and then groups and splits them. `require` raises the problems.

    `split` and `fallback_pattern` are as `data.check` takes them.
    """
    cache = Cache(settings)
    survey = take_survey(settings, cache, split, fallback_pattern)
    # Clips that are scored are compared with a run's. Recordings get their fingerprints in the pass.
    is_scored_as_clips = not split and not survey.listing.is_timelines
    if is_scored_as_clips or (split and needs_fingerprints(survey.clips)):
        survey = with_fingerprints(survey, cache)
    return conclude(survey, settings, split)


def survey_people(
    finder: "PeopleFinder", settings: Settings, split: bool = True, fallback_pattern: str | None = None
) -> Survey:
    """The clips with their subjects' tracks, and with fingerprints of the whole picture, which no view would give."""
    survey = take_survey(settings, finder.cache, split, fallback_pattern, functools.partial(follow, finder, settings))
    return with_fingerprints(survey, finder.cache) if not split or needs_fingerprints(survey.clips) else survey


def check(settings: Settings) -> Inspection:
    """Shows what a run would do, and raises one error that lists every problem."""
    inspection = inspect(settings)
    show(inspection, settings)
    inspection.require()
    return inspection


def first_look(settings: Settings, cache: Cache) -> tuple[Survey, Inspection]:
    """`check`, for work that will decode every clip anyway. Here that is done only to list all problems."""
    survey = take_survey(settings, cache)
    inspection = conclude(survey, settings)
    if inspection.problems and needs_fingerprints(survey.clips):
        survey = with_fingerprints(survey, cache)
        inspection = conclude(survey, settings)
    show(inspection, settings)
    inspection.require()
    return survey, inspection


def second_look(survey: Survey, before: Inspection, settings: Settings, split: bool = True) -> Inspection:
    """For a survey that has learnt more since: shows the notes that are new, and raises any problems."""
    inspection = conclude(survey, settings, split)
    overview.show_notes([note for note in inspection.notes if note not in before.notes])
    inspection.require()
    return inspection


def show(inspection: Inspection, settings: Settings) -> None:
    protocol = inspection.protocol
    overview.show_inspection(inspection, _forecast(settings, inspection.dataset.clips, protocol) if protocol else None)


def _forecast(settings: Settings, clips: Sequence[Clip], protocol: Protocol) -> str:
    costs = estimate(settings, clips, protocol)
    if settings.subjects == "people":
        from harrec.extraction.search import estimate_seconds

        searching = sum(estimate_seconds(clip.height, clip.width, clip.seconds) for clip in clips)
        costs = dataclasses.replace(costs, preparing=costs.preparing + searching * 2 / CORES)
    return str(costs)


def needs_fingerprints(clips: Sequence[Clip]) -> bool:
    """Within one recording, the clips' times show what they share."""
    return len({clip.recording for clip in clips}) > 1


def pass_takes_fingerprints(clips: Sequence[Clip]) -> bool:
    """Clips with tracks have theirs from `survey_people`."""
    return needs_fingerprints(clips) and not any(clip.track for clip in clips)


def with_fingerprints(survey: Survey, cache: Cache) -> Survey:
    def of_file(file: ClipsOfFile) -> dict[int, np.ndarray | VideoError]:
        owners = {fingerprint_reading(footage): positions[number] for number, footage in file.spans.items()}
        results = gather(Batch(file.whole.pictures, list(owners)), cache)
        return {owners[reading]: result for reading, result in results}  # type: ignore[index, misc]

    # An empty scene is alike in every recording, so the background is not searched for copies.
    searched = {i: clip for i, clip in enumerate(survey.clips) if clip.label != survey.listing.background}
    positions, clips = list(searched), [dataclasses.replace(clip, track=None) for clip in searched.values()]
    found: dict[int, np.ndarray | VideoError] = {}
    files = len({clip.path for clip in clips})
    for results in track(ordered_map(of_file, file_by_file(clips, cache)), "Checking files", files):
        found |= results
    return survey.with_fingerprints([found.get(position) for position in range(len(survey.clips))])
