"""Unbroken recordings, made by joining each group's trimmed clips with dissolves."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks.assets import all_frames
from harrec.core.files import write_csv
from harrec.data.clips import Clip
from harrec.video.writer import write_video

DISSOLVE = 0.4  # Seconds. The label changes halfway through.


def join_by_group(clips: Sequence[Clip], folder: Path, fps: int, size: tuple[int, int], seed: int) -> Path:
    """Writes one recording a group, with its clips in random order, and returns their manifest."""
    by_group, random, rows = defaultdict(list), np.random.default_rng(seed), []
    for clip in clips:
        by_group[clip.group].append(clip)
    shares = (np.arange(round(DISSOLVE * fps)) + 0.5) / round(DISSOLVE * fps)
    for group, own in by_group.items():
        frames, starts, order = [], [], [own[i] for i in random.permutation(len(own))]
        for clip in order:
            new = [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in all_frames(clip.path)]
            starts.append(max(len(frames) - len(shares) / 2, 0) / fps)
            if frames:
                for place, share in enumerate(shares, len(frames) - len(shares)):
                    frames[place] = cv2.addWeighted(frames[place], 1 - share, new.pop(0), share, 0)
            frames += new
        write_video(folder / f"{group}.mp4", ((i / fps, frame) for i, frame in enumerate(frames)), fps)
        spans = zip(order, starts, [*starts[1:], len(frames) / fps], strict=True)
        rows += [(f"{group}.mp4", clip.label, group, round(start, 3), round(end, 3)) for clip, start, end in spans]
    write_csv(folder / "spans.csv", ("path", "label", "group", "start", "end"), rows)
    return folder / "spans.csv"
