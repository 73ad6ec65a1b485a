"""Check a data set without TensorFlow."""

from collections.abc import Sequence

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.parallel import ordered_map
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data.check import Inspection, Survey, conclude, take_survey
from harrec.data.clips import Clip
from harrec.extraction.footage import ClipsOfFile, file_by_file, fingerprint_reading
from harrec.extraction.tasks import Batch, gather
from harrec.reporting import overview
from harrec.workflows.estimate import estimate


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


def show(inspection: Inspection, settings: Settings) -> None:
    protocol = inspection.protocol
    overview.show_inspection(
        inspection, str(estimate(settings, inspection.dataset.clips, protocol)) if protocol else None
    )


def needs_fingerprints(clips: Sequence[Clip]) -> bool:
    """Within one recording, the clips' times show what they share."""
    return len({clip.recording for clip in clips}) > 1


def with_fingerprints(survey: Survey, cache: Cache) -> Survey:
    def of_file(file: ClipsOfFile) -> dict[int, np.ndarray | VideoError]:
        owners = {fingerprint_reading(footage): positions[number] for number, footage in file.spans.items()}
        results = gather(Batch(file.whole.pictures, list(owners)), cache)
        return {owners[reading]: result for reading, result in results}  # type: ignore[index, misc]

    # An empty scene is alike in every recording, so the background is not searched for copies.
    searched = {i: clip for i, clip in enumerate(survey.clips) if clip.label != survey.listing.background}
    positions, clips = list(searched), list(searched.values())
    found: dict[int, np.ndarray | VideoError] = {}
    files = len({clip.path for clip in clips})
    for results in track(ordered_map(of_file, file_by_file(clips, cache)), "Checking files", files):
        found |= results
    return survey.with_fingerprints([found.get(position) for position in range(len(survey.clips))])
