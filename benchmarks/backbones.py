"""harrec's streams beside frozen X-CLIP and V-JEPA 2, under the same head and on the same folds.

    pip install torch transformers
    python -m benchmarks.backbones PLOT.png

Features are kept in harrec's cache. V-JEPA 2 takes some seconds for each of the 310 clips.
"""

import dataclasses
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.assets import asset, real_weights
from benchmarks.hard_sets import MANIFESTS, SEEDS
from benchmarks.refitting import score_folds, stored_jobs
from benchmarks.video_models import MODELS, VideoModel
from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.data.clips import Clip
from harrec.extraction.clips import StreamFeatures, Wanted, extract_footage
from harrec.extraction.footage import Footage
from harrec.reporting import drawing
from harrec.streams.backbones import I3DBackbone
from harrec.training.task import Job
from harrec.video.reader import FileVideo
from harrec.workflows.check import inspect
from harrec.workflows.extract import start_extractors

OURS = "harrec"
TIMED_CLIPS = 2  # Of each set.


@dataclasses.dataclass(frozen=True)
class GivenBlocks(I3DBackbone):
    """Tells the head how wide each block of another model's features is."""

    widths: tuple[int, ...] = ()

    @property
    def block_widths(self) -> list[int]:
        return list(self.widths)


def settings_of(name: str, seed: int = 0) -> Settings:
    return Settings.create(**real_weights(), dataset=asset(f"datasets/{name}/clips.csv"), seed=seed)


def stored_features(model: VideoModel, clip: Clip, cache: Cache) -> list[np.ndarray]:
    key = [model.repository, model.frames, model.size, clip.recording]
    stored = cache.get("benchmarks", key, lambda: model.features(clip.path))
    return [stored[number] for number in sorted(stored)]


def job_for(model: VideoModel, like: Job) -> Job:
    """The head takes roots and then centres them, so it is given the squares of features made positive."""
    blocks = [stored_features(model, clip, like.cache) for clip in like.dataset.clips]
    rows = np.array([np.concatenate(each) for each in blocks])
    features = [StreamFeatures(row[None, None]) for row in np.square(rows - rows.min(0) + 1)]
    backbone = GivenBlocks(3, 1, (), widths=tuple(map(len, blocks[0])))
    stream = dataclasses.replace(like.stream, name="other", backbone=backbone, mirror_use="none")
    extractor = dataclasses.replace(like.extractor, loaded=dataclasses.replace(like.extractor.loaded, stream=stream))
    return dataclasses.replace(like, extractor=extractor, features=features)


def accuracies(name: str) -> dict[str, float]:
    """Top-1 of each model alone, and as a third stream."""
    top1 = defaultdict(list)
    for seed in SEEDS:
        found = inspect(settings_of(name, seed))
        ours = stored_jobs(settings_of(name, seed), found.dataset)
        recipes = {OURS: ours}
        for title, model in MODELS.items():
            other = job_for(model, ours[0])
            recipes |= {title: [other], f"{OURS} + {title}": [*ours, other]}
        for title, jobs in recipes.items():
            scores = score_folds(jobs, found.protocol)
            top1[title].append(100 * scores.hits(scores.fused["fitted"]).mean())
    return {title: float(np.mean(each)) for title, each in top1.items()}


def cpu_seconds() -> dict[str, float]:
    """For one clip, from its file to its features, once the model is warm."""
    sets = [inspect(settings_of(name)).dataset for name in MANIFESTS]
    paths = [clip.path for dataset in sets for clip in dataset.clips[:: len(dataset.clips) // TIMED_CLIPS]]
    settings = settings_of(MANIFESTS[0]).replace(flip=True)
    wanted, cache = Wanted(start_extractors(settings, sets[0])), Cache(settings)
    seconds = {OURS: _timed(lambda path: extract_footage(Footage(FileVideo(path)), wanted, cache), paths, warming=4)}
    for title, model in MODELS.items():
        seconds[title] = _timed(model.features, paths, warming=1)
        seconds[f"{OURS} + {title}"] = seconds[OURS] + seconds[title]
    return seconds


def _timed(function: Callable[[Path], object], paths: Sequence[Path], warming: int) -> float:
    for path in paths[:warming]:
        function(path)
    began = time.process_time()
    for path in paths:
        function(path)
    return (time.process_time() - began) / len(paths)


def plot(top1: dict[str, float], seconds: dict[str, float], path: Path) -> None:
    with drawing.figure(6.4, 3.6, path) as page:
        axis = page.subplots()
        for title in top1:
            axis.plot(seconds[title], top1[title], "o", color=drawing.BLUE if title == OURS else drawing.GREY)
            offset = (0, -14 if "+" in title else 7)
            axis.annotate(title, (seconds[title], top1[title]), offset, textcoords="offset points", ha="center")
        axis.set(xscale="log", xlabel="CPU-seconds a clip", ylabel="top-1 %, mean of four sets")
        axis.xaxis.set_major_formatter("{x:g}")
        axis.margins(0.25)


if __name__ == "__main__":
    by_set = {name: accuracies(name) for name in MANIFESTS}
    costs = cpu_seconds()
    means = {title: float(np.mean([each[title] for each in by_set.values()])) for title in costs}
    for title, mean in means.items():
        each_set = ", ".join(f"{name} {own[title]:.1f}" for name, own in by_set.items())
        print(f"== {title}: {costs[title]:.2f} CPU-s a clip; {each_set}; mean {mean:.1f}")
    plot(means, costs, Path(sys.argv[1]))
