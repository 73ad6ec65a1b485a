"""Take a run folder for one set of settings, weights and clips, on one host or several."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harrec.core.files import digest
from harrec.core.settings import Settings
from harrec.data.clips import Dataset
from harrec.extraction.extractor import Extractor
from harrec.runs import folder as run_folder
from harrec.streams.loaded import fingerprint
from harrec.streams.sources import FlowAndMasks
from harrec.training.distribution import from_chief, is_chief


def weight_marks(settings: Settings, dataset: Dataset, extractors: Sequence[Extractor]) -> dict[str, str]:
    """From each flag that names something to a fingerprint of that, which stays the same when it is moved."""
    marks = {"dataset": digest(dataset.name)}
    for loaded in (extractor.loaded for extractor in extractors):
        marks[f"{loaded.name}_weights"] = fingerprint(loaded.weights.backbone)
        if loaded.weights.segmenter:
            marks["segmenter"] = fingerprint(loaded.weights.segmenter)
        elif isinstance(loaded.stream.source, FlowAndMasks):
            marks["segmenter"] = settings.segmenter
    return marks


@contextlib.contextmanager
def claim(settings: Settings, dataset: Dataset, marks: Mapping[str, str]) -> Iterator[Path]:
    """Yields the folder to work in. The chief claims it, and the other hosts wait for that and for its end."""
    folder = Path(settings.run_dir)
    with run_folder.claim(settings, dataset, marks) if is_chief() else contextlib.nullcontext(folder) as place:
        is_replacement = from_chief(place != folder)[0]
        yield folder / run_folder.NEXT if is_replacement else folder
        from_chief(0)
