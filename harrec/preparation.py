"""Fill the cache ahead of training, on this machine or on Apache Beam."""

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence

from harrec import runtime
from harrec.console import track
from harrec.datasets.clips import Clip
from harrec.errors import HarrecError
from harrec.parallel import ordered_map
from harrec.run_record import lasting
from harrec.settings import Settings
from harrec.streams.activity import Activity
from harrec.streams.extraction import Extractor, start_extractors

BUNDLE = 16  # Clips that a Beam worker takes at once.


def prepare_clips(extractors: Mapping[str, Extractor], clips: Sequence[Clip]) -> None:
    """A frozen stream needs each clip's features, a trained one its prepared steps, and any run its activity."""
    for name, extractor in extractors.items():
        if extractor.stream.settings.tunes(name):
            done = ordered_map(lambda clip, e=extractor: sum(map(len, e.prepared(clip))), clips)  # type: ignore[misc]
            sum(track(done, f"Preparing {name}", len(clips)))
        else:
            extractor.features(clips)
    Extractor(Activity(extractor.stream.settings, runtime.Machine()), extractor.cache).features(clips)


def prepare_here(settings: Settings, clips: Sequence[Clip]) -> None:
    prepare_clips(start_extractors(settings), clips)


def prepare_on_beam(settings: Settings, clips: Sequence[Clip], arguments: Sequence[str]) -> None:
    """Workers must see the clips, the weights and the cache at the same paths as this machine."""
    try:
        import apache_beam as beam
    except ImportError as error:
        raise HarrecError("--beam needs Apache Beam. In harrec's folder, run: pip install '.[beam]'") from error
    shared = json.dumps(lasting(settings.replace(cache_dir=settings.cache)))
    _extractors(shared)  # Missing weights are reported here, and downloads happen once.
    size = max(1, min(BUNDLE, len(clips) // 8))
    absolute = [dataclasses.replace(clip, path=clip.path.absolute()) for clip in clips]
    bundles = [absolute[start : start + size] for start in range(0, len(clips), size)]
    with beam.Pipeline(argv=list(arguments)) as pipeline:
        _ = pipeline | beam.Create(bundles) | beam.Map(_prepare_bundle, shared)


def _prepare_bundle(clips: Sequence[Clip], shared: str) -> None:
    prepare_clips(_extractors(shared), clips)


@functools.cache
def _extractors(shared: str) -> dict[str, Extractor]:
    runtime.start()
    settings = Settings.create(**json.loads(shared))
    return start_extractors(settings)
