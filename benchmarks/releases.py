"""Whole commands with default settings, beside an earlier release.

    python -m benchmarks.releases OLD_SOURCE SCRATCH [STEP...]

OLD_SOURCE is a checkout of that release, whose requirements are installed. The first step trains the runs that the
later ones use, so keep SCRATCH to run the steps one by one.
"""

import csv
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.assets import asset, real_weights, ut_clips
from benchmarks.footage import always_moving, sometimes_moving
from benchmarks.measuring import process
from harrec.core.files import write_csv

UT = ("--dataset=ut_interaction", f"--data_dir={asset('datasets/ut-interaction')}")
WEIGHTS = tuple(f"--{flag}={value}" for flag, value in real_weights().items())


@dataclass(frozen=True)
class Release:
    name: str
    source: Path
    scratch: Path

    def run(self, command: str, *arguments: object) -> tuple[float, float]:
        """Returns the seconds and the peak MB."""
        flags = (f"--cache_dir={self.scratch / self.name / 'cache'}", *arguments)
        return process("-m", "harrec.main", command, *flags, folder=self.source)

    def run_dir(self, name: str) -> str:
        return f"--run_dir={self.scratch / self.name / name}"


def compare(title: str, new: tuple[float, float], old: tuple[float, float]) -> None:
    print(
        f"{title}: {new[0]:.1f} s, {new[1]:,.0f} MB, against {old[0]:.1f} s, {old[1]:,.0f} MB: {old[0] / new[0]:.2f}x",
        flush=True,
    )


def train(new: Release, old: Release) -> None:
    for release in (new, old):
        shutil.rmtree(release.scratch / release.name, ignore_errors=True)
    compare(
        "UT-Interaction, empty cache", *(each.run("train", *UT, *WEIGHTS, each.run_dir("ut")) for each in (new, old))
    )
    print(
        "Top-1:",
        [json.loads((each.scratch / each.name / "ut/metrics.json").read_text())["top1"] for each in (new, old)],
    )


def predict(new: Release, old: Release) -> None:
    """Each video is new to the cache."""
    for name in ("videos/mmaction2_test.mp4", "datasets/ucf101/UCF-101/CricketShot/v_CricketShot_g04_c01.avi"):
        compare(
            f"First predict, {name}", *(each.run("predict", each.run_dir("ut"), asset(name)) for each in (new, old))
        )


def timeline(new: Release, old: Release) -> None:
    video, table = always_moving(new.scratch / "2 minutes.mp4", 120), new.scratch / "seconds.csv"
    compare("Timeline, 120 s of 720p", *(each.run("timeline", each.run_dir("ut"), video) for each in (new, old)))
    rows = [(clip.path, clip.label, clip.group, 0.5, 1.5) for clip in ut_clips("set1") if clip.group in ("1", "2", "3")]
    write_csv(table, ("path", "label", "group", "start", "end"), rows)
    for release in (new, old):
        release.run("train", f"--dataset={table}", *WEIGHTS, release.run_dir("seconds"), "--noexport")
    times = (each.run("timeline", each.run_dir("seconds"), video) for each in (new, old))
    compare("The same, for a run trained on one-second clips", *times)


def again(new: Release, _: Release) -> None:
    """The second run has the same clips in two classes."""
    video, table = always_moving(new.scratch / "20 minutes.mp4", 1200), new.scratch / "relabelled.csv"
    first = new.run("timeline", new.run_dir("ut"), video)
    clips = [*ut_clips("set1"), *ut_clips("set2")]
    rows = ((clip.path, "hostile" if clip.label in ("kick", "punch", "push") else "calm", clip.group) for clip in clips)
    write_csv(table, ("path", "label", "group"), rows)
    new.run("train", f"--dataset={table}", *WEIGHTS, new.run_dir("relabelled"), "--noexport")
    compare(
        "Timeline of 20 minutes after training again, against the first",
        new.run("timeline", new.run_dir("relabelled"), video),
        first,
    )


def check(new: Release, old: Release) -> None:
    video, table = always_moving(new.scratch / "1 hour.mp4", 3600, (320, 180)), new.scratch / "rows.csv"
    with table.open("w", newline="") as file:
        rows = ((video, i % 5, i // 1000, round(0.36 * i, 2), round(0.36 * i + 0.32, 2)) for i in range(10_000))
        csv.writer(file).writerows([("path", "label", "group", "start", "end"), *rows])
    compare("check, 10,000 rows over an hour", *(each.run("check", f"--dataset={table}") for each in (new, old)))


def memory(new: Release, _: Release) -> None:
    """Something moves for one minute in ten, so that two hours take minutes."""
    videos = (sometimes_moving(new.scratch / f"{seconds}.mp4", seconds) for seconds in (120, 7200))
    compare(
        "Timeline of 2 minutes, against 2 hours", *(new.run("timeline", new.run_dir("ut"), each) for each in videos)
    )


STEPS = {step.__name__: step for step in (train, predict, timeline, again, check, memory)}

if __name__ == "__main__":
    old_source, scratch = (Path(argument).resolve() for argument in sys.argv[1:3])
    for step in sys.argv[3:] or STEPS:
        STEPS[step](Release("new", Path.cwd(), scratch), Release("old", old_source, scratch))
