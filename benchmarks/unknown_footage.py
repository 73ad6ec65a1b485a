"""The timeline on a video joined from people left out of training, with unrelated and idle footage between the actions.

Takes set1 or set2, of UT-Interaction, or weizmann. The data sets hold no idle footage, so it is made from their clips.
"""

import itertools
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset, trained_on, ut_clips
from harrec.core import runtime
from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.data.clips import Clip
from harrec.video.writer import write_video

UNRELATED = (
    "videos/nasa_13013.mp4",
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi",
    "videos/mmaction2_test.mp4",
    "datasets/kth/handclapping/person01_handclapping_d1_uncomp.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
    "videos/mmaction2_test.avi",
)
GAP = 1.5  # The footage between two actions, in median clip lengths.

Truth = list[tuple[float, float, str]]


def divide(name: str) -> tuple[list[Clip], list[Clip], float]:
    """Training clips, the last groups' clips, and their frame rate."""
    if name == "weizmann":
        clips, held, fps = layouts.read_weizmann(asset("datasets/weizmann"), Settings()).clips, ("moshe", "shahar"), 25
    else:
        clips = ut_clips(name)
        held, fps = ("9", "10", "18", "19", "20"), 30
    return [c for c in clips if c.group not in held], [c for c in clips if c.group in held], fps


def idle(name: str, clip: Clip, count: int) -> np.ndarray:
    """UT: the people before they act, played to and fro. Weizmann: the scene with a walking person averaged out."""
    if name != "weizmann":
        return np.resize(
            all_frames(clip.path)[[*range(8), *range(8, 0, -1)]], (count, *all_frames(clip.path).shape[1:])
        )
    walk, random = all_frames(clip.path.parents[1] / "walk" / f"{clip.group}_walk.avi"), np.random.default_rng(0)
    return np.stack([np.median(walk[random.integers(8) :: 8], 0).astype(np.uint8) for _ in range(count)])


def joined(name: str, clips: Sequence[Clip], fps: float) -> tuple[np.ndarray, Truth]:
    actions = [all_frames(clip.path) for clip in clips]
    count, parts = round(GAP * np.median([len(frames) for frames in actions])), []
    for i, (clip, frames) in enumerate(zip(clips, actions, strict=True)):
        if i % 2:
            parts.append(("idle", idle(name, clip, count)))
        else:
            parts.append(("unrelated", all_frames(asset(UNRELATED[i // 2 % len(UNRELATED)]))[:count]))
        parts.append((clip.label, frames))
    edges = np.cumsum([0, *(len(frames) for _, frames in parts)]) / fps
    video = np.stack([cv2.resize(f, (224, 224), interpolation=cv2.INTER_AREA) for _, frames in parts for f in frames])
    return video, [(*span, kind) for span, (kind, _) in zip(itertools.pairwise(edges), parts, strict=True)]


def score(segments: Sequence, truth: Truth, withheld: str = "") -> str:
    def overlap(start: float, end: float, segment) -> float:
        return max(min(end, segment.end) - max(start, segment.start), 0)

    def unknown_share(spans: Truth) -> float:
        return sum(overlap(a, b, s) for a, b, _ in spans for s in segments if s.unknown) / sum(
            b - a for a, b, _ in spans
        )

    others = ("unrelated", "idle", withheld) if withheld else ("unrelated", "idle")
    actions = [span for span in truth if span[2] not in others]
    found = sum(
        any(s.label == kind and overlap(a, b, s) >= 0.5 * (max(b, s.end) - min(a, s.start)) for s in segments)
        for a, b, kind in actions
    )
    shares = ", ".join(f"{kind} {unknown_share([s for s in truth if s[2] == kind]):.0%}" for kind in others)
    rejected = sum(unknown_share([span]) > 0.5 for span in actions)
    return f"found {found} of {len(actions)}, rejected {rejected}; unknown: {shares}"


def main(name: str) -> None:
    training, held, fps = divide(name)
    frames, truth = joined(name, held, fps)
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder) / "joined.mp4"  # As a file its features are stored, so one pass serves every recogniser.
        write_video(video, zip(np.arange(len(frames)) / fps, frames, strict=True), fps)
        for withheld in ("", *sorted({clip.label for clip in held})[::2]):
            run = trained_on(
                [clip for clip in training if clip.label != withheld], Path(folder) / f"without {withheld}"
            )
            segments = harrec.find_actions(run.load(), video).segments
            lines.append(f"{name}, withheld {withheld or 'nothing'}: {score(segments, truth, withheld)}")
    print("\n".join(lines))


if __name__ == "__main__":
    runtime.start()
    main(sys.argv[1])
