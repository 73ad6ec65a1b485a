"""The pass for labelling. It is the one that training makes, so training finds its features in the store."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.runtime import this_machine
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset
from harrec.data.timelines import LONGEST_WINDOW, block_seconds
from harrec.extraction.features import RecordingFeatures, recording_features
from harrec.extraction.footage import Footage
from harrec.extraction.moments import pieces_of
from harrec.extraction.people import PeopleFinder
from harrec.extraction.recordings import RecordingPass
from harrec.heads.novelty import BACKGROUND, IDLE
from harrec.inference import timeline
from harrec.inference.embeddings import untrained_finder
from harrec.inference.people import finder_of, load_run
from harrec.inference.recognizer import Recognizer
from harrec.labelling.labels import View
from harrec.labelling.news import Finished, Found, News
from harrec.labelling.passages import Passage
from harrec.workflows.extract import start_extractors
from harrec.workflows.sequences import start_pass

STRIDE = 2  # Neighbouring moments share most of their frames, so every second one says nearly all, in half the memory.


@dataclass(frozen=True)
class Reader:
    """Turns footage into passages, with the streams of the settings or of an earlier run."""

    settings: Settings
    start_pass: Callable[[Footage], RecordingPass]
    block_seconds: int
    background: str
    recognizer: Recognizer | None
    finder: PeopleFinder | None

    @classmethod
    def start(cls, settings: Settings, action_seconds: float, background: str, cache: Cache) -> "Reader":
        if settings.run_dir:
            run = load_run(Path(settings.run_dir), this_machine(settings.precision), cache)
            return cls(settings, run.recording_pass, block_seconds(run.window), background, run, finder_of(run))
        # The labels are not known yet. A small data set asks the most of the pass, so its features serve any other.
        clip = Clip(path=Path(), name="", label="")
        small = Dataset("", (clip,), ("",), is_timelines=True, clip_seconds=action_seconds)
        one_pass = start_pass(settings, start_extractors(settings.replace(finetune="head"), small), small, cache)
        return cls(settings, one_pass, block_seconds(action_seconds), background, None, untrained_finder(settings))

    def read(self, name: str, footage: Footage) -> Iterator[News]:
        if self.finder is None:
            yield from self._passages(View(name), footage)
            return
        people = self.finder.find(footage)
        yield Found(name, [person.track for person in people])
        for person in people:
            yield from self._passages(View(name, person.track.subject), person)

    def _passages(self, view: View, footage: Footage) -> Iterator[Passage]:
        one_pass = self.start_pass(footage)
        is_short = footage.video.duration <= LONGEST_WINDOW and not view.subject
        is_clip = {"auto": is_short, "clips": True, "recordings": False}[self.settings.learn_from]
        for parts in [one_pass.parts] if is_clip else [[part] for part in one_pass.parts]:
            with recording_features(one_pass, parts) as features:
                passage = self._passage(view, features, one_pass.origin, is_clip)
            yield passage  # Not before, or every recording that waits for its turn would hold files open.

    def _passage(self, view: View, features: RecordingFeatures, origin: float, is_clip: bool) -> Passage:
        pieces = list(pieces_of(features, self.block_seconds))
        times = np.concatenate([piece.times for piece in pieces])[::STRIDE]
        # A picture and its mirror image count alike. With --noflip there is only the first.
        by_piece = [np.hstack([roots.mean(1, np.float32) for roots in piece.roots.values()]) for piece in pieces]
        rows = np.nan_to_num(np.concatenate(by_piece)[::STRIDE])  # ResNet's negative features have no root.
        prior = self._prior(features, times)
        edges = origin + np.array([features.start, *(times[1:] + times[:-1]) / 2, features.end])
        if is_clip:
            edges, rows = edges[[0, -1]], rows.mean(0, keepdims=True)
            prior = {name: values.mean(keepdims=True) for name, values in prior.items()}
        return Passage(view, edges, rows.astype(np.float16), prior)

    def _prior(self, features: RecordingFeatures, times: np.ndarray) -> dict[str, np.ndarray]:
        """What the run's timeline shows at these times, and how surely."""
        if self.recognizer is None:
            return {}
        found = timeline.label(self.recognizer, features)
        steps = found.steps_at(times)
        present, sureness = found.present[steps], np.maximum(found.probabilities[steps], 0.5)
        is_idle = ~present.any(1) & np.isin(found.reasons[steps], (BACKGROUND, IDLE))
        prior = dict(zip(self.recognizer.classes, (present * sureness).T, strict=True))
        return prior | {self.background: is_idle * np.maximum(found.doubts[steps], 0.5)}


def read_all(
    settings: Settings, recordings: Mapping[str, Path], action_seconds: float, background: str
) -> Iterator[News]:
    """Takes a minute of each recording in turn, so that the first questions are already about all of them."""
    cache = Cache(settings)
    reader = Reader.start(settings, action_seconds, background, cache)
    turns = deque(_read(reader, name, path, cache) for name, path in recordings.items())
    while turns:
        if news := next(turns[0], None):
            yield news
            turns.rotate(-1)
        else:
            turns.popleft()


def _read(reader: Reader, name: str, path: Path, cache: Cache) -> Iterator[News]:
    try:
        yield from reader.read(name, Footage.of(path, cache))
    except VideoError as error:
        yield Finished(name, str(error))
    else:
        yield Finished(name)
