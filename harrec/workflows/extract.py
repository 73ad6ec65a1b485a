"""What training wants of the pass. `prepare` asks for the same, so that training finds it all in the store."""

import math
from collections import defaultdict
from collections.abc import Sequence

from harrec.core.cache import Cache
from harrec.core.files import digest
from harrec.core.runtime import this_machine
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset, Protocol
from harrec.extraction.clips import ClipFeatures, Wanted, extract_in_order, require_all
from harrec.extraction.extractor import Extractor
from harrec.perception.framing import Framing
from harrec.streams.catalog import start_streams
from harrec.streams.loaded import LoadedStream
from harrec.streams.sources import FlowAndMasks
from harrec.training.folds import final_fold
from harrec.training.task import Job, references
from harrec.workflows.check import needs_fingerprints

ENOUGH_EXAMPLES = 16  # Of a class. Past this, mirror images teach a frozen head too little to pay for their time.
PROBES = 2  # The clips on which the precision of training is compared with float32.


def start_extractors(settings: Settings) -> list[Extractor]:
    return [_extractor(loaded, settings) for loaded in start_streams(settings, this_machine(settings.precision))]


def _extractor(loaded: LoadedStream, settings: Settings) -> Extractor:
    stream = loaded.stream
    if stream.tuned:
        return Extractor(loaded, views=0, keeps_steps=True)
    may_mirror = stream.mirror_use != "none" and settings.flip is not False
    return Extractor(loaded, views=2 if may_mirror else 1, keeps_steps=stream.source.is_costly)


def wanted_by_run(settings: Settings, extractors: Sequence[Extractor], dataset: Dataset, protocol: Protocol) -> Wanted:
    probes = {clip.digest for clip in probe_clips(dataset, protocol)}
    fingerprints, unmirrored = needs_fingerprints(dataset.clips), _unmirrored(settings, extractors, dataset)
    return Wanted(extractors, Framing.of(settings), fingerprints, pictured(extractors), probes, unmirrored)


def _unmirrored(settings: Settings, extractors: Sequence[Extractor], dataset: Dataset) -> set[str]:
    """Mirror images only top up small classes, provided that another stream can judge whether they are safe."""
    if settings.flip or not any(each.loaded.stream.mirror_use == "both_views" for each in extractors):
        return set()
    by_class = defaultdict(list)
    for clip in sorted(dataset.clips, key=lambda clip: digest(clip.digest)):
        if clip.split not in ("val", "test"):
            by_class[clip.label].append(clip.digest)
    mirrored = {each for digests in by_class.values() for each in digests[: max(0, ENOUGH_EXAMPLES - len(digests))]}
    return {clip.digest for clip in dataset.clips} - mirrored


def pictured(extractors: Sequence[Extractor]) -> Extractor:
    """The stream whose frames the report shows: one that sees flow, if there is one."""
    return next((each for each in extractors if isinstance(each.loaded.stream.source, FlowAndMasks)), extractors[0])


def probe_clips(dataset: Dataset, protocol: Protocol) -> list[Clip]:
    clips = references(dataset, final_fold(dataset, protocol))
    return [dataset.clips[i] for i in clips[:: math.ceil(len(clips) / PROBES)]]


def jobs_from(
    settings: Settings,
    extractors: Sequence[Extractor],
    dataset: Dataset,
    features: Sequence[ClipFeatures],
    cache: Cache,
) -> list[Job]:
    return [Job(settings, each, dataset, [clip.streams[each.name] for clip in features], cache) for each in extractors]


def start_jobs(settings: Settings, extractors: Sequence[Extractor], dataset: Dataset, cache: Cache) -> list[Job]:
    """Runs the pass over a checked data set."""
    wanted = Wanted(extractors, unmirrored=_unmirrored(settings, extractors, dataset))
    features = list(require_all(extract_in_order(dataset.clips, wanted, cache)))
    return jobs_from(settings, extractors, dataset, features, cache)
