"""Training on ten hours of annotation whose features are stored. Takes a scratch folder.

The networks would need an hour for this, so the store is filled with made-up features of the real width. The videos
have two tiny frames a second.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.assets import real_weights
from benchmarks.measuring import process
from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data.check import conclude, take_survey
from harrec.video.writer import write_video

HOURS, FPS, CLASSES, BOUT_SECONDS = 10, 2, 8, 4


def record(folder: Path, labels: np.ndarray) -> None:
    random = np.random.default_rng(0)
    for hour in range(HOURS):
        frames = random.integers(0, 256, (3600 * FPS, 16, 16, 3), np.uint8)
        write_video(folder / f"{hour}.mp4", ((i / FPS, frame) for i, frame in enumerate(frames)), FPS)
    rows = (
        (f"{hour}.mp4", label, i * BOUT_SECONDS, (i + 1) * BOUT_SECONDS) for (hour, i), label in np.ndenumerate(labels)
    )
    write_csv(folder / "spans.csv", ("path", "label", "start", "end"), rows)


def fill_store(settings: Settings, labels: np.ndarray) -> None:
    from harrec.extraction.footage import Footage
    from harrec.extraction.tasks import Rows, store_rows
    from harrec.workflows.extract import start_extractors
    from harrec.workflows.sequences import start_pass

    cache, random = Cache(settings), np.random.default_rng(0)
    dataset = conclude(take_survey(settings, cache), settings).dataset
    extractors = start_extractors(settings, dataset)
    widths = {extractor: extractor.loaded.stream.backbone.block_widths for extractor in extractors}
    centres = {extractor: 0.1 * random.random((CLASSES, sum(own)), np.float32) for extractor, own in widths.items()}
    for hour, own in enumerate(labels):
        footage = Footage.of(Path(settings.dataset).with_name(f"{hour}.mp4"), cache)
        one_pass = start_pass(settings, extractors, dataset, cache)(footage)
        for plan, _ in one_pass._plan(one_pass.parts, one_pass.parts):
            for chunk in plan.chunks:
                centre = centres[chunk.extractor][own[plan.frames.start // (FPS * BOUT_SECONDS)]]
                sums = centre + random.random((chunk.extractor.views, 8, len(centre)), np.float32)
                values = np.pad(sums, [(0, 0), (0, 0), (0, len(widths[chunk.extractor]))], constant_values=1)
                store_rows(chunk, Rows(values, 0), cache)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    flags = {"dataset": folder / "spans.csv", "cache_dir": folder / "cache", "frame_size": 32, **real_weights()}
    if not (folder / "cache").exists():
        labels = np.random.default_rng(0).integers(0, CLASSES, (HOURS, 3600 // BOUT_SECONDS))
        record(folder, labels)
        runtime.start()
        fill_store(Settings.create(**flags), labels)
    arguments = (f"--{name}={value}" for name, value in (flags | {"run_dir": folder / "run"}).items())
    seconds, megabytes = process("-m", "harrec.main", "train", *arguments, "--overwrite", "--noexport")
    print(f"Five folds and the final fit, whole process: {seconds:.0f} s, {megabytes:,.0f} MB")
