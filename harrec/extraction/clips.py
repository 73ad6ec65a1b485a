"""The features of trimmed clips, and of annotated spans, each of which is taken as a clip."""

import dataclasses
import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import tensorflow as tf

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.progress import track
from harrec.data.clips import Clip
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage, file_by_file, fingerprint_reading
from harrec.extraction.framer import Framer
from harrec.extraction.one_pass import run_batch, run_pass
from harrec.extraction.reading import Reading, key_for
from harrec.extraction.tasks import Batch, Chunk, Rows, gather
from harrec.perception import activity
from harrec.perception.framing import Framing
from harrec.streams.sampling import activity_frames
from harrec.streams.stream import to_json

PICTURES = 4  # Of each training clip, for the report.


@dataclass(frozen=True)
class StreamFeatures:
    views: np.ndarray  # `[V, N, D]`: the clip's, and perhaps its mirror image's. N is 1, or one a frame for ResNet.
    steps: int = 0
    empty_masks: int = 0  # How many of those steps have a mask with nothing in it.


@dataclass(frozen=True)
class ClipFeatures:
    streams: dict[str, StreamFeatures]
    activity: float  # In grey levels.
    fingerprint: np.ndarray | None = None

    @property
    def views(self) -> dict[str, np.ndarray]:
        return {name: features.views for name, features in self.streams.items()}


@dataclass(frozen=True)
class Wanted:
    """What a pass makes of each clip."""

    extractors: Sequence[Extractor]
    framing: Framing | None = None  # If given, the activity is measured in it.
    fingerprints: bool = False
    pictures_of: Extractor | None = None  # If given, a few of the frames that it samples are stored.
    steps_of: Container[str] = ()  # The digests of clips whose prepared steps are stored in any case.


def extract_clips(
    clips: Sequence[Clip], wanted: Wanted, cache: Cache
) -> Iterator[tuple[int, ClipFeatures | VideoError]]:
    """Yields the position of each indexed clip with its features, in the order in which they are finished."""
    owners: dict[Reading | Chunk, tuple[int, _ClipPlan]] = {}
    idle: list[tuple[int, ClipFeatures | VideoError]] = []  # Clips of which nothing is wanted.

    def batches() -> Iterator[Batch]:
        for file in file_by_file(clips, cache):
            tasks: list[Reading | Chunk] = []
            for position, footage in file.spans.items():
                plan = _ClipPlan(footage, wanted, clips[position].digest)
                if not plan.tasks:
                    idle.append((position, plan.features()))
                owners.update(dict.fromkeys(plan.tasks, (position, plan)))
                tasks += plan.tasks
            yield Batch(file.whole.pictures, tasks)

    for task, result in run_pass(batches(), wanted.extractors, cache):
        position, plan = owners.pop(task)
        plan.results[task] = result
        if len(plan.results) == len(plan.tasks):
            yield position, plan.features()
            plan.results.clear()
    yield from idle


def extract_in_order(clips: Sequence[Clip], wanted: Wanted, cache: Cache) -> list[ClipFeatures | VideoError]:
    found = dict(track(extract_clips(clips, wanted, cache), "Reading clips", len(clips), transient=True))
    return [found[position] for position in range(len(clips))]


def require_all(results: Iterable[ClipFeatures | VideoError]) -> Iterator[ClipFeatures]:
    for result in results:
        if isinstance(result, VideoError):
            raise result
        yield result


def stream_features(clips: Sequence[Clip], extractor: Extractor, cache: Cache) -> list[np.ndarray]:
    """One stream's features `[V, N, D]` of each clip. Raises `VideoError` if one is damaged."""
    found = require_all(extract_in_order(clips, Wanted([extractor]), cache)) if clips else ()
    return [features.streams[extractor.name].views for features in found]


def extract_footage(footage: Footage, wanted: Wanted, cache: Cache) -> ClipFeatures:
    """The features of a whole video, taken as one clip. Raises `VideoError` if it is damaged."""
    plan = _ClipPlan(footage, wanted)
    plan.results.update(run_batch(Batch(footage.video.pictures, plan.tasks), cache))
    return next(require_all([plan.features()]))


def chunks_of(footage: Footage, extractor: Extractor) -> list[Chunk]:
    video, framer = footage.video, Framer(extractor.loaded.stream.source.framing)
    numbers = footage.first_frame + np.arange(len(video.times))
    return extractor.chunks(footage.content, numbers, video.times, video.duration, framer)


def prepared_steps(clip: Clip, extractor: Extractor, cache: Cache, steps: Sequence[int]) -> np.ndarray:
    """These prepared steps of a clip, uint8 `[len(steps), h, w, 3]`. It is decoded only if the store lacks them."""
    (file,) = file_by_file([clip], cache)
    chunks = chunks_of(file.spans[0], extractor)
    edges = np.cumsum([0, *(len(chunk.steps.frames) for chunk in chunks)])
    owners = np.searchsorted(edges, steps, side="right") - 1
    readings = {number: chunks[number].steps for number in set(owners)}
    prepared = read_all(Batch(file.whole.pictures, list(readings.values())), cache)
    return np.stack([prepared[readings[n]][step - edges[n]] for n, step in zip(owners, steps, strict=True)])


def stored_pictures(clip: Clip, extractor: Extractor, cache: Cache) -> tuple[np.ndarray, np.ndarray]:
    """A few of the clip's steps, and their framed pictures, uint8 RGB `[steps, H, W, 3]`."""
    (file,) = file_by_file([clip], cache)
    steps, reading = _pictures_reading(file.spans[0], chunks_of(file.spans[0], extractor))
    strip = cv2.imdecode(read_all(Batch(file.whole.pictures, [reading]), cache)[reading], cv2.IMREAD_COLOR)
    assert strip is not None
    return steps, np.stack(np.vsplit(strip[..., ::-1], len(steps)))


def read_all(batch: Batch, cache: Cache) -> dict[Reading | Chunk, np.ndarray]:
    """The results of a batch of readings. Raises `VideoError` if the video is damaged."""
    results = {}
    for task, result in gather(batch, cache):
        if isinstance(result, VideoError):
            raise result
        results[task] = np.asarray(result)
    return results


class _ClipPlan:
    """One clip's tasks, and their results so far."""

    def __init__(self, footage: Footage, wanted: Wanted, digest: str | None = None) -> None:
        self._chunks: dict[Extractor, list[Chunk]] = {}
        for extractor in wanted.extractors:
            chunks = chunks_of(footage, extractor)
            self._chunks[extractor] = list(map(_keeping_steps, chunks)) if digest in wanted.steps_of else chunks
        self._activities = _activity_readings(footage, wanted.framing) if wanted.framing else []
        self._fingerprint = fingerprint_reading(footage) if wanted.fingerprints else None
        self.tasks: list[Reading | Chunk] = [*itertools.chain(*self._chunks.values()), *self._activities]
        if self._fingerprint:
            self.tasks.append(self._fingerprint)
        if wanted.pictures_of:
            self.tasks.append(_pictures_reading(footage, self._chunks[wanted.pictures_of])[1])
        self.results: dict[Reading | Chunk, np.ndarray | Rows | VideoError] = {}

    def features(self) -> ClipFeatures | VideoError:
        for result in self.results.values():
            if isinstance(result, VideoError):
                return result
        streams = {extractor.name: self._pooled(extractor) for extractor in self._chunks}
        level = max((float(np.asarray(self.results[reading])) for reading in self._activities), default=0.0)
        return ClipFeatures(streams, level, np.asarray(self.results[self._fingerprint]) if self._fingerprint else None)

    def _pooled(self, extractor: Extractor) -> StreamFeatures:
        chunks = self._chunks[extractor]
        rows = [result for chunk in chunks if isinstance(result := self.results[chunk], Rows)]
        views = np.concatenate([each.values for each in rows], 1)
        if extractor.views:
            views = extractor.loaded.stream.backbone.pool(views).numpy()
        steps = sum(len(chunk.steps.frames) for chunk in chunks)
        return StreamFeatures(views, steps, sum(each.empty_masks for each in rows))


def _activity_readings(footage: Footage, framing: Framing) -> list[Reading]:
    """One for each window. A clip's activity is the highest of theirs."""

    def make(pictures: np.ndarray) -> np.ndarray:
        return np.asarray(activity.level(activity.grids(pictures, framing)))

    times, duration = (tf.constant(each, tf.float64) for each in (footage.video.times, footage.video.duration))
    runs = footage.first_frame + activity_frames(times, duration).numpy().reshape(-1, activity.FRAMES)
    key = functools.partial(key_for, footage.content, ["activity", to_json(framing)])
    framer = Framer(framing)
    return [Reading(frames, framer, make, "activity", key(frames), join=framer.join) for frames in runs]


def _pictures_reading(footage: Footage, chunks: Sequence[Chunk]) -> tuple[np.ndarray, Reading]:
    """A few steps of the middle chunk, and the reading of their pictures as one JPEG."""
    earlier, middle = chunks[: len(chunks) // 2], chunks[len(chunks) // 2].steps
    chosen = np.unique(((np.arange(PICTURES) + 0.5) * len(middle.frames) / PICTURES).astype(int))

    def make(pictures: np.ndarray) -> np.ndarray:
        return cv2.imencode(".jpg", np.concatenate(pictures[chosen, 0])[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1]

    key = key_for(footage.content, ["pictures", to_json(middle.scale)], middle.frames)
    steps = sum(len(chunk.steps.frames) for chunk in earlier) + chosen
    return steps, dataclasses.replace(middle, make=make, kind="pictures", key=key, keep=True)


def _keeping_steps(chunk: Chunk) -> Chunk:
    return dataclasses.replace(chunk, steps=dataclasses.replace(chunk.steps, keep=True))
