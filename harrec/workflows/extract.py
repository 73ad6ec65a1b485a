"""What training wants of the pass. `prepare` asks for the same, so that training finds it all in the store."""

import math
from collections.abc import Sequence

import numpy as np

from harrec.core.cache import Cache
from harrec.core.runtime import this_machine
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset, Protocol
from harrec.extraction.clips import ClipFeatures, Wanted, extract_in_order, require_all
from harrec.extraction.extractor import Extractor
from harrec.perception.framing import Framing
from harrec.streams.catalog import start_streams
from harrec.streams.sources import FlowAndMasks
from harrec.training.folds import final_fold
from harrec.training.task import Job, references
from harrec.workflows.check import pass_takes_fingerprints

ENOUGH_EXAMPLES = 16  # Of a class. Past this, mirror images teach a frozen head too little to pay for their time.
PROBES = 2  # The clips on which the precision of training is compared with float32.


def start_extractors(settings: Settings, dataset: Dataset) -> list[Extractor]:
    streams = start_streams(settings, this_machine(settings.precision))
    # Mirror images that would only be further examples are spared if the classes are large. It takes another stream,
    # which looks at both views anyway, to judge whether left and right matter.
    counts = np.unique([clip.label for clip in dataset.clips if clip.split not in ("val", "test")], return_counts=True)
    has_judge = any(loaded.stream.mirror_use == "both_views" for loaded in streams)
    spares_examples = settings.flip is None and has_judge and np.median(counts[1]) >= ENOUGH_EXAMPLES
    extractors = []
    for loaded in streams:
        stream = loaded.stream
        mirrors = {"none": False, "examples": not spares_examples, "both_views": True}[stream.mirror_use]
        views = 2 if mirrors and settings.flip is not False else 1
        keeps_steps = stream.tuned or (stream.source.is_costly and not dataset.is_timelines)
        extractors.append(Extractor(loaded, 0 if stream.tuned else views, keeps_steps))
    return extractors


def wanted_by_run(settings: Settings, extractors: Sequence[Extractor], dataset: Dataset, protocol: Protocol) -> Wanted:
    probes = {clip.digest for clip in probe_clips(dataset, protocol)}
    fingerprints = pass_takes_fingerprints(dataset.clips)
    return Wanted(extractors, Framing.of(settings), fingerprints, pictured(extractors), probes)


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
    features = list(require_all(extract_in_order(dataset.clips, Wanted(extractors), cache)))
    return jobs_from(settings, extractors, dataset, features, cache)
