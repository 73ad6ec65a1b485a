"""The streams' features for other tools, by clip or by window."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harrec.console import track
from harrec.recognizer import Source, as_video
from harrec.runtime import this_machine
from harrec.settings import Settings
from harrec.streams.base import Stream
from harrec.streams.factory import start_stream
from harrec.streams.windows import embed_windows, slide, window_span
from harrec.weights.fetching import fetch_weights


def untrained_streams(settings: Settings) -> tuple[Stream, ...]:
    fetch_weights(settings)
    return tuple(start_stream(name, settings, this_machine(settings.precision)) for name in settings.streams)


def extract(streams: Sequence[Stream], sources: Sequence[Source], window: float, hop: float) -> dict[str, np.ndarray]:
    """Gives "path", "start" and "end" `[N]`, and each stream's embeddings `[N, D]` under its name."""
    columns: dict[str, list] = defaultdict(list)
    for number, source in enumerate(track(sources, "Extracting features")):
        video = as_video(source)
        windows = slide(video, window or 2 * hop, hop) if window or hop else [(0, len(video.times))]
        for features, each in zip(embed_windows(streams, video, windows), windows, strict=True):
            start, end = window_span(video, each)
            name = str(source if isinstance(source, str | os.PathLike) else number)
            row = {"path": name, "start": start, "end": end} | {s.name: s.embedding(features[s.name]) for s in streams}
            for key, value in row.items():
                columns[key].append(value)
    return {name: np.array(values) for name, values in columns.items()}


def write(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with path.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
