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
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data.check import conclude, take_survey
from harrec.data.clips import Clip
from harrec.runs.record import lasting, require_model
from harrec.streams.catalog import fetch_weights
from harrec.workflows.check import check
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

    def prepare(self, flags: str) -> None:
        deque(track(_recording_pass(self.path, flags).blocks(self.parts), self.path.name, transient=True), maxlen=0)


def prepare(settings: Settings, videos: Sequence[str], beam_args: Sequence[str] | None) -> None:
    """Prepares `videos` for the timelines of the run in --run_dir or, if there are none, the data set for training.

    With `beam_args` it runs on Beam, whose workers must see all files and the cache at the paths that they have here.
    """
    flags = json.dumps(lasting(settings.replace(cache_dir=settings.cache)))
    shares: Sequence[ClipsShare | RecordingShare]
    if videos:
        shares = _recording_shares(settings, find_videos(videos), flags, divided=beam_args is not None)
    else:
        shares = _clips_shares(settings, flags, divided=beam_args is not None)
    try:
        if beam_args is None:
            for share in shares:
                share.prepare(flags)
        else:
            _run_on_beam(shares, flags, beam_args)
    finally:
        _wanted.cache_clear()
        _recognizer.cache_clear()


def _clips_shares(settings: Settings, flags: str, divided: bool) -> list[ClipsShare]:
    clips = [dataclasses.replace(clip, path=clip.path.absolute()) for clip in check(settings).dataset.clips]
    fetch_weights(settings)
    _wanted(flags)  # Weights that do not fit are reported here, and not by every worker.
    size = max(1, min(BUNDLE, len(clips) // 8)) if divided else len(clips)
    return [ClipsShare(clips[start : start + size]) for start in range(0, len(clips), size)]


def _recording_shares(settings: Settings, paths: Sequence[Path], flags: str, divided: bool) -> list[RecordingShare]:
    if not settings.run_dir:
        raise HarrecError("Videos are prepared for a trained run's timelines. Name its folder with --run_dir.")
    require_model(Path(settings.run_dir))
    shares = []
    for path in paths:
        parts = _recording_pass(path, flags).parts
        shares += [RecordingShare(path.absolute(), own) for own in ([[part] for part in parts] if divided else [parts])]
    return shares


def _run_on_beam(shares: Sequence[ClipsShare | RecordingShare], flags: str, arguments: Sequence[str]) -> None:
    try:
        import apache_beam as beam
    except ImportError as error:
        raise HarrecError("--beam needs Apache Beam. In harrec's folder, run: pip install '.[beam]'") from error
    with beam.Pipeline(argv=list(arguments)) as pipeline:
        _ = pipeline | beam.Create(shares) | beam.Map(_prepare_share, flags)


def _prepare_share(share: ClipsShare | RecordingShare, flags: str) -> None:
    share.prepare(flags)


def _recording_pass(path: Path, flags: str) -> "RecordingPass":
    recognizer = _recognizer(flags)
    from harrec.extraction.footage import Footage

    return recognizer.recording_pass(Footage.of(path, recognizer.cache))


def _settings(flags: str) -> Settings:
    """They travel to the workers as JSON."""
    return Settings.create(**json.loads(flags))


@functools.cache
def _wanted(flags: str) -> "Wanted":
    """A worker loads the weights once, and looks at the data set as training first does."""
    runtime.start()
    from harrec.workflows.extract import start_extractors, wanted_by_run

    settings = _settings(flags)
    inspection = conclude(take_survey(settings, Cache(settings)), settings)
    assert inspection.protocol
    return wanted_by_run(settings, start_extractors(settings), inspection.dataset, inspection.protocol)


@functools.cache
def _recognizer(flags: str) -> "Recognizer":
    runtime.start()
    from harrec.inference.recognizer import load_recognizer

    settings = _settings(flags)
    return load_recognizer(Path(settings.run_dir), runtime.this_machine(settings.precision), Cache(settings))
