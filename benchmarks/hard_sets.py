"""A recipe's accuracy on all the real sets of clips, over several seeds of the folds. Features come from the store.

python -m benchmarks.hard_sets SCRATCH [SET ...] [--flag=value ...]

Without flags, the recipe is the default one. The sets flat, street and portrait are Weizmann's clips in a larger frame.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset, real_weights, trained_on
from benchmarks.refitting import score_folds, stored_jobs
from benchmarks.timelines import weizmann_clips
from harrec.core import runtime
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.video.writer import write_video
from harrec.workflows.check import inspect

SEEDS = range(6)
MANIFESTS = ("arid-dark", "skateboard", "cctv-fights", "ucf101-ten")
PUBLIC = {"ut_interaction": "ut-interaction", "weizmann": "weizmann"}
PLACINGS = ("flat", "street", "portrait")


def placed(frames: np.ndarray, placing: str, random: np.random.Generator) -> np.ndarray:
    """At a random place on a grey field or a still street of 1280x720, or enlarged between black bars in 720x1280."""
    if placing == "portrait":
        enlarged = np.stack([cv2.resize(frame, (720, 576)) for frame in frames])
        return np.pad(enlarged, [(0, 0), (352, 352), (0, 0), (0, 0)])
    field = np.full((720, 1280, 3), 128, np.uint8)
    if placing == "street":
        field = cv2.resize(harrec.read_video(asset("datasets/mot/TUD-Campus.mp4"), end=0.1)[0][0], (1280, 720))
    height, width = frames.shape[1:3]
    top, left = random.integers([720 - height, 1280 - width])
    fields = np.repeat(field[None], len(frames), 0)
    fields[:, top : top + height, left : left + width] = frames
    return fields


def placed_weizmann(folder: Path, placing: str) -> Path:
    random, rows = np.random.default_rng(0), []
    for clip in weizmann_clips():
        rows.append((f"{clip.path.stem}.mp4", clip.label, clip.group))
        if not (folder / "clips.csv").exists():
            frames = placed(all_frames(clip.path), placing, random)
            write_video(folder / rows[-1][0], ((i / 25, frame) for i, frame in enumerate(frames)), 25)
    write_csv(folder / "clips.csv", ("path", "label", "group"), rows)
    return folder / "clips.csv"


def cross_validate(name: str, flags: dict, seeds: range) -> None:
    top1, losses = {}, []
    for seed in seeds:
        settings = Settings.create(**real_weights() | flags, seed=seed)
        found = inspect(settings)
        scores = score_folds(stored_jobs(settings, found.dataset), found.protocol)
        for kind, each in (scores.streams | scores.fused).items():
            top1.setdefault(kind, []).append(100 * scores.hits(each).mean())
        right = scores.fused[settings.fusion][np.arange(len(scores.clips)), found.dataset.labels[scores.clips]]
        losses.append(-np.log(right).mean())
    means, own = ", ".join(f"{kind} {np.mean(each):.1f}" for kind, each in top1.items()), top1[settings.fusion]
    print(f"== {name}: {means} ({min(own):.1f} to {max(own):.1f}); log loss {np.mean(losses):.2f}", flush=True)


def trained_on_plain(tables: dict[str, Path], scratch: Path, flags: dict) -> None:
    """A clip that comes out unknown counts as wrong."""
    clips, answers = weizmann_clips(), {placing: [] for placing in tables}
    for person in sorted({clip.group for clip in clips}):
        others = [clip for clip in clips if clip.group != person]
        recognizer = trained_on(others, scratch / "plain", overwrite=True, **flags).load()
        for placing, table in tables.items():
            own = (clip for clip in clips if clip.group == person)
            answers[placing] += [(c.label, recognizer.predict(table.with_name(f"{c.path.stem}.mp4"))) for c in own]
    for placing, pairs in answers.items():
        right = 100 * np.mean([found.label == label and not found.unknown for label, found in pairs])
        unknown = sum(found.unknown for _, found in pairs)
        print(f"== {placing}, trained on plain clips: {right:.1f}; {unknown} unknown", flush=True)


def main(scratch: Path, names: list[str], flags: dict) -> None:
    tables = {name: placed_weizmann(scratch / name, name) for name in names if name in PLACINGS}
    for name in names:
        if name in MANIFESTS:
            cross_validate(name, flags | {"dataset": asset(f"datasets/{name}/clips.csv")}, SEEDS)
        elif name in PUBLIC:  # Their folds are fixed.
            cross_validate(name, flags | {"dataset": name, "data_dir": asset(f"datasets/{PUBLIC[name]}")}, range(1))
        else:
            cross_validate(name, flags | {"dataset": tables[name], "protocol": "leave_one_group_out"}, range(1))
    if tables:
        trained_on_plain(tables, scratch, flags)


if __name__ == "__main__":
    runtime.start()
    given = dict(word[2:].split("=", 1) for word in sys.argv[2:] if word.startswith("--"))
    chosen = [word for word in sys.argv[2:] if not word.startswith("--")]
    main(Path(sys.argv[1]).resolve(), chosen or [*MANIFESTS, *PUBLIC, *PLACINGS], given)
