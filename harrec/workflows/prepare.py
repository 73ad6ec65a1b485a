"""Fill the store ahead of training, or of timelines, on this machine or on Apache Beam."""

import dataclasses
import functools
import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.data.check import Inspection, conclude, take_survey
from harrec.data.clips import Clip
from harrec.data.tracks import Track
from harrec.extraction.footage import Footage, Person
from harrec.networks.sources import detector_needs
from harrec.runs.record import lasting, require_model
from harrec.streams.catalog import fetch_weights
from harrec.workflows.check import check, survey_people
from harrec.workflows.predict import find_videos

if TYPE_CHECKING:
    from harrec.extraction.clips import Wanted
    from harrec.extraction.recordings import RecordingPass
    from harrec.inference.recognizer import Recognizer

BUNDLE = 16  # Clips that a Beam worker takes at once.


@dataclass(frozen=True)
class ClipsShare:
    """Clips for one worker."""

    clips: Sequence[Clip]

    def prepare(self, flags: str) -> None:
        wanted = _wanted(flags)
        from harrec.extraction.clips import extract_in_order, require_all

        deque(require_all(extract_in_order(self.clips, wanted, Cache(_settings(flags)))), maxlen=0)


@dataclass(frozen=True)
class RecordingShare:
    """Parts of a long recording for one worker."""

    path: Path
    parts: Sequence[range]
    for_training: bool  # Otherwise it is for a saved run's timeline.
    track: Track | None  # Whose view it is, or None for the whole picture.

    def prepare(self, flags: str) -> None:
        one_pass = _recording_pass(self.path, self.track, flags, self.for_training)
        from harrec.extraction.features import with_progress

        deque(with_progress(one_pass.blocks(self.parts), one_pass.span(self.parts), one_pass.name), maxlen=0)


Share = ClipsShare | RecordingShare


def prepare(settings: Settings, videos: Sequence[str], beam_args: Sequence[str] | None) -> None:
    """Prepares `videos` for the timelines of the run in --run_dir or, if there are none, the data set for training.

    With `beam_args` it runs on Beam, whose workers must see all files and the cache at the paths that they have here.
    """
    flags = json.dumps(lasting(settings.replace(cache_dir=settings.cache)))
    divided = beam_args is not None
    shares = _video_shares(settings, videos, flags, divided) if videos else _training_shares(settings, flags, divided)
    try:
        if beam_args is None:
            for share in shares:
                share.prepare(flags)
        else:
            _run_on_beam(shares, flags, beam_args)
    finally:
        for loaded in (_first_look, _wanted, _recognizer):
            loaded.cache_clear()


def _training_shares(settings: Settings, flags: str, divided: bool) -> Sequence[Share]:
    dataset = check(settings).dataset
    fetch_weights(settings, detector_needs(settings))
    if settings.subjects == "people":
        _first_look(flags).require()
        dataset = _first_look(flags).dataset
    _wanted(flags)  # Weights that do not fit are reported here, and not by every worker.
    if dataset.is_timelines:
        shares = []
        for path, track in dict.fromkeys((clip.path, clip.track) for clip in dataset.clips):
            one_pass, (_, starts, ends) = _recording_pass(path, track, flags, True), dataset.spans_in(path, track)
            runs = one_pass.parts_around(list(zip(starts - one_pass.origin, ends - one_pass.origin, strict=True)))
            shares += _recording_shares(path, track, runs, True, divided)
        return shares
    clips = [dataclasses.replace(clip, path=clip.path.absolute()) for clip in dataset.clips]
    size = max(1, min(BUNDLE, len(clips) // 8)) if divided else len(clips)
    return [ClipsShare(clips[start : start + size]) for start in range(0, len(clips), size)]


def _video_shares(settings: Settings, videos: Sequence[str], flags: str, divided: bool) -> Sequence[Share]:
    if not settings.run_dir:
        raise HarrecError("Videos are prepared for a trained run's timelines. Name its folder with --run_dir.")
    require_model(Path(settings.run_dir))
    shares = []
    for path in find_videos(videos):
        for track in _tracks_in(path, flags):
            shares += _recording_shares(path, track, [_recording_pass(path, track, flags, False).parts], False, divided)
    return shares


def _tracks_in(path: Path, flags: str) -> Sequence[Track | None]:
    """The views that a run's timeline looks at."""
    recognizer = _recognizer(flags)
    from harrec.inference.people import finder_of

    finder = finder_of(recognizer)
    return finder.tracks(Footage.of(path, finder.cache)) if finder else [None]


def _recording_shares(
    path: Path, track: Track | None, runs: list[list[range]], for_training: bool, divided: bool
) -> list[RecordingShare]:
    if divided:
        runs = [[part] for run in runs for part in run]
    return [RecordingShare(path.absolute(), run, for_training, track) for run in runs]


def _run_on_beam(shares: Sequence[Share], flags: str, arguments: Sequence[str]) -> None:
    try:
        import apache_beam as beam
    except ImportError as error:
        raise HarrecError("--beam needs Apache Beam. In harrec's folder, run: pip install '.[beam]'") from error
    with beam.Pipeline(argv=list(arguments)) as pipeline:
        _ = pipeline | beam.Create(shares) | beam.Map(_prepare_share, flags)


def _prepare_share(share: Share, flags: str) -> None:
    share.prepare(flags)


def _recording_pass(path: Path, track: Track | None, flags: str, for_training: bool) -> "RecordingPass":
    runtime.start()
    from harrec.workflows.sequences import start_pass

    settings = _settings(flags)
    cache = Cache(settings)
    footage = Footage.of(path, cache)
    if track:
        footage = Person.seen_in(footage, track)
    if for_training:
        return start_pass(settings, _wanted(flags).extractors, _first_look(flags).dataset, cache)(footage)
    return _recognizer(flags).recording_pass(footage)


def _settings(flags: str) -> Settings:
    """They travel to the workers as JSON."""
    return Settings.create(**json.loads(flags))


@functools.cache
def _first_look(flags: str) -> Inspection:
    """The data set as training sees it before its pass."""
    settings = _settings(flags)
    cache = Cache(settings)
    if settings.subjects != "people":
        return conclude(take_survey(settings, cache), settings)
    runtime.start()
    from harrec.extraction.people import PeopleFinder

    finder = PeopleFinder.start(settings, runtime.this_machine(settings.precision), cache)
    return conclude(survey_people(finder, settings), settings)


@functools.cache
def _wanted(flags: str) -> "Wanted":
    """A worker loads the weights once."""
    runtime.start()
    from harrec.workflows.extract import start_extractors, wanted_by_run

    settings, inspection = _settings(flags), _first_look(flags)
    assert inspection.protocol
    extractors = start_extractors(settings, inspection.dataset)
    return wanted_by_run(settings, extractors, inspection.dataset, inspection.protocol)


@functools.cache
def _recognizer(flags: str) -> "Recognizer":
    runtime.start()
    from harrec.inference.people import load_run

    settings = _settings(flags)
    return load_run(Path(settings.run_dir), runtime.this_machine(settings.precision), Cache(settings))
