"""What training adds when it learns from recordings: its own pass, and the head that labels every moment."""

import itertools
from collections.abc import Callable, Sequence

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.progress import track
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset, Fold, Protocol
from harrec.data.timelines import block_seconds
from harrec.extraction.annotated import Stretch, extract_annotated
from harrec.extraction.clips import ClipFeatures
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage
from harrec.extraction.moments import Piece, pieces_of
from harrec.extraction.recordings import RecordingPass
from harrec.heads.sequence import SequenceHead, Source
from harrec.inference.labelling import label_pieces
from harrec.perception.framing import Framing
from harrec.streams.backbones import I3DBackbone
from harrec.training.marking import Placement
from harrec.training.sequence import fit_sequence
from harrec.training.task import Job
from harrec.workflows.check import pass_takes_fingerprints
from harrec.workflows.comparing import Comparison, compare

Stretches = Sequence[Stretch[list[Piece]]]


def start_pass(
    settings: Settings, extractors: Sequence[Extractor], dataset: Dataset, cache: Cache
) -> Callable[[Footage], RecordingPass]:
    return lambda footage: RecordingPass(footage, extractors, Framing.of(settings), dataset.clip_seconds, cache)


def read_recordings(
    settings: Settings, clips: Sequence[Clip], dataset: Dataset, extractors: Sequence[Extractor], cache: Cache
) -> tuple[list[ClipFeatures | VideoError], Stretches]:
    """An empty scene is alike in every recording, so the background is not searched for copies."""
    may_be_copies, seconds = pass_takes_fingerprints(clips), block_seconds(dataset.clip_seconds)
    return extract_annotated(
        clips,
        start_pass(settings, extractors, dataset, cache),
        lambda features: list(pieces_of(features, seconds)),
        lambda clip: may_be_copies and clip.label != dataset.background,
        cache,
    )


def fit_sequences(
    jobs: Sequence[Job], stretches: Stretches, protocol: Protocol, final: Fold, mirrors: Callable[[Fold], bool]
) -> tuple[SequenceHead, Comparison]:
    """Returns the final fold's head, and each fold's timelines beside the annotations of its test side."""
    dataset, seed = jobs[0].dataset, jobs[0].settings.seed
    placement, heads, tests = Placement(stretches, dataset), {}, []
    for fold in track(dict.fromkeys([*protocol.folds, final]), "Fitting timelines", transient=True):
        sources = [source for job in jobs for source in _sources(job, mirrors(fold))]
        heads[fold] = fit_sequence(placement, dataset, fold.train + fold.validation, sources, mirrors(fold), seed)
        views = {(dataset.clips[i].path, dataset.clips[i].track) for i in fold.test}
        for stretch in (each for each in stretches if (each.footage.path, each.footage.track) in views):
            labelling = label_pieces(heads[fold], stretch.made, stretch.span[1], dataset.background_index)
            tests.append((Stretch(stretch.footage, stretch.span, labelling), set(fold.test)))
    return heads[final], compare(dataset, tests, dataset.classes, {dataset.background})


def _sources(job: Job, mirror: bool) -> list[Source]:
    stream = job.stream
    assert isinstance(stream.backbone, I3DBackbone)
    edges = itertools.accumulate(stream.backbone.block_widths, initial=0)
    both_views = mirror and stream.mirror_use == "both_views"
    return [Source(stream.name, first, stop, both_views) for first, stop in itertools.pairwise(edges)]
