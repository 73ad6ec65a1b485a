"""Find the people in a video, and give each a view of their own for the streams."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harrec.core.cache import Cache
from harrec.core.progress import track as with_progress
from harrec.core.runtime import Machine
from harrec.core.settings import Settings
from harrec.core.tensorfile import Arrays
from harrec.data.tracks import Track
from harrec.extraction.detector import Detector
from harrec.extraction.footage import Footage, Person
from harrec.extraction.reading import key_for
from harrec.extraction.search import Search
from harrec.networks import sources

TRACKS_VERSION = 11  # Raise this when the same detector would give other tracks,
DETECTIONS_VERSION = 3  # and this when it would be shown other pictures.


@dataclass(frozen=True)
class PeopleFinder:
    """It finds whatever --subject_class names."""

    detector: Detector
    cache: Cache

    @classmethod
    def start(cls, settings: Settings, machine: Machine, cache: Cache) -> "PeopleFinder":
        """With the weights that --detector_weights names."""
        from harrec.networks import detr_weights

        return cls.with_weights(detr_weights.load(sources.detector_file(settings)), settings, machine, cache)

    @classmethod
    def with_weights(cls, weights: Arrays, settings: Settings, machine: Machine, cache: Cache) -> "PeopleFinder":
        return cls(Detector(weights, settings.subject_class, machine, cache), cache)

    def find(self, footage: Footage) -> list[Person]:
        """Everyone in the footage, in the order in which they appear. Raises `VideoError` if it is damaged."""
        return [Person.seen_in(footage, track) for track in self.tracks(footage)]

    def tracks(self, footage: Footage) -> list[Track]:
        """They are stored, and so is each frame's detection, so a search that is stopped carries on."""
        video, name = footage.video, self.detector.subject_class
        if footage.content is None:
            return self._search(footage)
        key = [footage.content, TRACKS_VERSION, self.detector.key, footage.first_frame, len(video.times)]
        return _unpacked(self.cache.get("tracks", key, lambda: _packed(self._search(footage))), name)

    def _search(self, footage: Footage) -> list[Track]:
        video, times = footage.video, footage.video.origin + footage.video.times

        def detect(time: float, region: list[int], picture: Callable[[], np.ndarray]) -> np.ndarray:
            number = footage.first_frame + np.searchsorted(times, [time])
            if key := key_for(footage.content, [DETECTIONS_VERSION, self.detector.key, region], number):
                return self.cache.get("detections", key, lambda: self.detector.detect(picture()))
            return self.detector.detect(picture())

        search, frames = Search(detect, video), zip(times.tolist(), video.pictures(range(len(times))), strict=True)
        description = f"{footage.path.name if footage.path else 'Frames'}, tracking"
        for number, (time, picture) in enumerate(with_progress(frames, description, len(times), transient=True), 1):
            search.take(time, picture, must_detect=number == len(times))
        return search.tracks(self.detector.subject_class, times, video.origin + video.duration)


def _packed(tracks: list[Track]) -> Arrays:
    return {
        "rows": np.concatenate([np.zeros((0, 5)), *(np.column_stack([each.times, each.boxes]) for each in tracks)]),
        "edges": np.cumsum([0, *(len(each.times) for each in tracks)]),
        "ends": np.array([each.end for each in tracks], float),
    }


def _unpacked(arrays: Arrays, name: str) -> list[Track]:
    parts = (arrays["rows"][first:stop] for first, stop in itertools.pairwise(arrays["edges"]))
    numbered = enumerate(zip(parts, arrays["ends"].tolist(), strict=True), 1)
    return [Track(f"{name} {number}", rows[:, 0], rows[:, 1:], end) for number, (rows, end) in numbered]
