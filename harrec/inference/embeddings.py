"""The streams' features for other tools, by clip or by window."""

import os
from collections.abc import Iterator, Sequence

import numpy as np

from harrec.core.cache import Cache
from harrec.core.progress import track
from harrec.core.runtime import this_machine
from harrec.core.settings import Settings
from harrec.extraction.clips import ClipFeatures, Wanted, extract_footage
from harrec.extraction.extractor import Extractor
from harrec.extraction.features import recording_features
from harrec.extraction.footage import Footage, Source
from harrec.extraction.people import PeopleFinder
from harrec.extraction.recordings import RecordingPass
from harrec.streams.catalog import start_streams


def untrained_extractors(settings: Settings) -> list[Extractor]:
    """The streams as they start. They need no mirror images, since there is no head."""
    return [Extractor(loaded) for loaded in start_streams(settings, this_machine(settings.precision))]


def untrained_finder(settings: Settings) -> PeopleFinder | None:
    if settings.subjects != "people":
        return None
    return PeopleFinder.start(settings, this_machine(settings.precision), Cache(settings))


def extract(
    extractors: Sequence[Extractor],
    sources: Sequence[Source],
    window: float | None,
    hop: float | None,
    cache: Cache,
    finder: PeopleFinder | None = None,
) -> dict[str, np.ndarray]:
    """Gives "path", "start" and "end" `[N]`, and each stream's embeddings `[N, D]` under its name.

    With a `finder`, each person has their own rows, and "subject" names them.
    """
    if hop and not window:
        window = 2 * hop
    names = ["path", "start", "end", *(extractor.name for extractor in extractors)]
    columns: dict[str, list] = {name: [] for name in ([*names, "subject"] if finder else names)}
    for path, footage in _views(sources, finder, cache):
        for start, end, features in _spans(footage, extractors, window, hop, cache):
            columns["path"].append(path)
            if footage.track:
                columns["subject"].append(footage.track.subject)
            columns["start"].append(footage.video.origin + start)
            columns["end"].append(footage.video.origin + end)
            for extractor in extractors:
                views = np.concatenate(features.streams[extractor.name].views)
                columns[extractor.name].append(extractor.loaded.stream.embedding(views).numpy())
    return {name: np.array(values) for name, values in columns.items()}


def _views(sources: Sequence[Source], finder: PeopleFinder | None, cache: Cache) -> Iterator[tuple[str, Footage]]:
    for number, source in enumerate(track(sources, "Extracting features")):
        footage, path = Footage.of(source, cache), str(source if isinstance(source, str | os.PathLike) else number)
        yield from ((path, view) for view in (finder.find(footage) if finder else [footage]))


def _spans(
    footage: Footage, extractors: Sequence[Extractor], window: float | None, hop: float | None, cache: Cache
) -> Iterator[tuple[float, float, ClipFeatures]]:
    if not window:
        yield 0.0, footage.video.duration, extract_footage(footage, Wanted(extractors), cache)
        return
    framing = extractors[0].loaded.stream.source.framing
    with recording_features(RecordingPass(footage, extractors, framing, window, cache)) as features:
        for start, end in features.slide(window, hop or window / 2):
            yield start, end, features.of_window(start, end)
