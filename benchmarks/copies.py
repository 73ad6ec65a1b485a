"""How many copies of real clips are found, how many different clips are merged, and how the time grows."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import av
import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.assets import asset
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data.fingerprints import CELLS, COLUMNS, RATE, ROWS
from harrec.data.listing import is_video
from harrec.data.matching import Matcher
from harrec.video.reader import FileVideo
from harrec.workflows.check import inspect

KINDS = ("re-encoded", "trimmed", "rescaled", "another rate", "all at once")


def make_copy(source: Path, kind: str, stem: Path, random: np.random.Generator) -> Path:
    """Every kind is re-encoded, as H.264 at a CRF of 23 to 32 or as MPEG-4."""
    video = FileVideo(source)
    start, seconds, scale, fps = 0.0, video.duration, 1.0, round(video.recording.fps)
    if kind in ("trimmed", "all at once"):
        seconds *= random.uniform(0.5, 0.85)
        start = random.uniform(0, video.duration - seconds)
    if kind in ("rescaled", "all at once"):
        scale = random.uniform(0.45, 0.8)
    if kind in ("another rate", "all at once"):
        fps = int(random.choice([12, 15, 20, 24, 30]))
    times = start + np.arange(round(seconds * fps)) / fps
    indices = np.interp(times, video.times, np.arange(len(video.times))).round().astype(int)
    path = stem.with_suffix(random.choice([".mp4", ".mkv", ".avi"]))
    with av.open(path, "w") as container:
        if path.suffix == ".avi":
            stream = container.add_stream("mpeg4", fps, options={"qmin": "6", "qmax": "6"})
        else:
            options = {"crf": str(random.integers(23, 33)), "preset": "superfast"}
            stream = container.add_stream("libx264", fps, options=options)
        stream.height, stream.width = (int(side * scale) // 2 * 2 for side in (video.height, video.width))
        for picture in video.frames(indices):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def real_clips(folder: Path) -> None:
    """Checks every clip of every data set, with one copy of each, as one manifest."""
    random = np.random.default_rng(1)
    sources = sorted(filter(is_video, asset("datasets").rglob("*")))
    kinds = {source: KINDS[i % len(KINDS)] for i, source in enumerate(sources)}
    made = {source: make_copy(source, kinds[source], folder / str(i), random) for i, source in enumerate(sources)}
    write_csv(folder / "clips.csv", ("path", "label"), ((path, "a") for path in [*sources, *made.values()]))
    inspection = inspect(Settings.create(dataset=folder / "clips.csv", cache_dir=folder), split=False)
    inspection.require()
    groups = {clip.path: clip.group for clip in inspection.dataset.clips}
    found = [source for source in sources if groups[source] == groups[made[source]]]
    for key in (kinds.get, lambda source: source.relative_to(asset("datasets")).parts[0]):
        hits = Counter(map(key, found))
        print("; ".join(f"{name} {hits[name]} of {count}" for name, count in Counter(map(key, sources)).items()))
    families = Counter(group for source in sources for group in {groups[source], groups[made[source]]})
    print(f"{len(found)} of {len(sources)} found. Merged wrongly: {[name for name, n in families.items() if n > 1]}")


def one_camera(count: int) -> None:
    """Four-second takes in which one actor crosses one background, a tenth of them with a trimmed copy."""
    random = np.random.default_rng(0)
    background, fingerprints = random.uniform(60, 180, CELLS), []
    for _ in range(count):
        place = np.linspace(-0.5, COLUMNS - 0.5, 4 * RATE) * random.uniform(0.9, 1.1)
        presence = np.exp(-2 * (place[:, None] - np.arange(COLUMNS)) ** 2)
        body = 30 + gaussian_filter1d(random.normal(0, 25, (4 * RATE, ROWS)), 2, axis=0)
        fingerprints.append(background + (body[:, :, None] * presence[:, None]).reshape(-1, CELLS))
    fingerprints += [(each[10:40] + each[11:41]) / 2 for each in fingerprints[: count // 10]]
    fingerprints = [(each + random.normal(0, 0.2, each.shape)).astype(np.float16) for each in fingerprints]
    clips, start = range(len(fingerprints)), time.process_time()
    links = {tuple(sorted(pair)) for pair in Matcher(fingerprints, list(map(str, clips))).links(clips)}
    right = sum(j - i == count for i, j in links)
    seconds = time.process_time() - start
    print(f"{count} takes: {seconds:.1f} CPU s, {right} of {count // 10} found, {len(links) - right} wrong", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["time"]:
        for count in (1_000, 10_000):
            one_camera(count)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            real_clips(Path(scratch))
