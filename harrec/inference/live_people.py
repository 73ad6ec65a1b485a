"""Follow the people in live video. Only the last few seconds of their tracks are kept."""

import itertools

import numpy as np

from harrec.data.tracks import Track
from harrec.extraction.footage import Footage, Person
from harrec.extraction.people import PeopleFinder
from harrec.extraction.search import Search
from harrec.perception.steady_window import SIZE_SECONDS
from harrec.perception.tracker import Followed
from harrec.video.reader import Video


class Crowd:
    """Whoever is in a live source. Each keeps one name for as long as they are tracked."""

    def __init__(self, finder: PeopleFinder) -> None:
        self._detector, self._numbers = finder.detector, itertools.count(1)
        self._search: Search | None = None
        self._names: dict[Followed, str] = {}
        self._latest = -np.inf

    @property
    def subjects(self) -> list[str]:
        """Those who are in view, or may yet come back."""
        return list(self._names.values())

    @property
    def is_waiting(self) -> bool:
        """Whether the detector has just seen someone of whom it is not yet sure."""
        return bool(self._search and self._search.has_newcomer)

    def people_in(self, video: Video) -> list[Person]:
        """Takes the source's latest frames, of which it may have seen the first ones before."""
        self._search = search = self._search or Search(
            lambda _time, _region, picture: self._detector.detect(picture()), video
        )
        times, end = video.origin + video.times, video.origin + video.duration
        fresh = np.flatnonzero(times > self._latest + 1e-6)
        for time, picture in zip(times[fresh].tolist(), video.pictures(fresh), strict=True):
            search.take(time, picture)
        self._latest = times[-1]
        real = (each for each in search.followed if each.is_real or each in self._names)
        self._names = {each: self._names.get(each) or self._new_name() for each in real}
        tracks = [search.track_until(end, name, each) for each, name in self._names.items()]
        search.forget_before(video.origin - SIZE_SECONDS)
        return [Person.seen_in(Footage(video), track) for track in tracks if _is_seen(track, times)]

    def _new_name(self) -> str:
        return f"{self._detector.subject_class} {next(self._numbers)}"


def _is_seen(track: Track, times: np.ndarray) -> bool:
    return bool(np.any((track.start <= times) & (times <= track.end)))
