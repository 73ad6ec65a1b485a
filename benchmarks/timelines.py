"""Timelines of people left out of training, with default settings.

python -m benchmarks.timelines SCRATCH [weizmann] [clips] [ut] [falls] [demo]
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import harrec
from benchmarks.assets import asset, real_weights, trained_on, ut_clips
from benchmarks.joining import join_by_group
from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.data import layouts

PEOPLE_OUT = {"protocol": "leave_one_group_out", "export": False, "overwrite": True}
LEAST_SUBJECTS = 3  # A class of the falls is kept if so many subjects show it.


def say(title: str, figures: dict) -> None:
    shares = {"frames": figures["frame_accuracy"], "segment F1@0.5": figures["segment_f1"]["0.5"]}
    shares |= {"edit": figures["edit_score"], "mean AP": figures["mean_average_precision"]}
    print(f"== {title}: " + ", ".join(f"{name} {100 * share:.1f}" for name, share in shares.items()), flush=True)


def read_rows(table: Path) -> list[dict[str, str]]:
    with table.open() as file:
        return list(csv.DictReader(file))


def write_rows(table: Path, rows: list[dict[str, str]]) -> Path:
    write_csv(table, list(rows[0]), (row.values() for row in rows))
    return table


def weizmann_clips() -> list:
    return layouts.read_weizmann(asset("datasets/weizmann"), Settings()).clips


def joined_weizmann(scratch: Path) -> Path:
    return join_by_group(weizmann_clips(), scratch / "weizmann", 25, (180, 144), seed=1)


def weizmann(scratch: Path) -> None:
    run = harrec.train(
        dataset=joined_weizmann(scratch), run_dir=scratch / "weizmann run", **PEOPLE_OUT, **real_weights()
    )
    say("Weizmann, trained on recordings", run.metrics["timeline"])


def clips(scratch: Path) -> None:
    table, figures = joined_weizmann(scratch), []
    for person in sorted({clip.group for clip in weizmann_clips()}):
        others = [clip for clip in weizmann_clips() if clip.group != person]
        run = trained_on(others, scratch / f"without {person}", overwrite=True)
        own = write_rows(table.with_name(f"{person}.csv"), [row for row in read_rows(table) if row["group"] == person])
        figures.append(harrec.evaluate(run.run_dir, dataset=own)["timeline"])
    frames = np.average([each["frame_accuracy"] for each in figures], weights=[each["frames"] for each in figures])
    segments = np.mean([each["segment_f1"]["0.5"] for each in figures])
    print(f"== Weizmann, trained on clips: frames {100 * frames:.1f}, mean segment F1@0.5 {100 * segments:.1f}")


def ut(scratch: Path) -> None:
    table = join_by_group([*ut_clips("set1"), *ut_clips("set2")], scratch / "ut", 30, (320, 240), seed=1)
    run = harrec.train(dataset=table, run_dir=scratch / "ut run", export=False, overwrite=True, **real_weights())
    say("UT-Interaction, trained on recordings", run.metrics["timeline"])


def falls(scratch: Path) -> None:
    folder, subjects = asset("datasets/falls"), defaultdict(set)
    rows = read_rows(folder / "spans.csv")
    for row in rows:
        subjects[row["label"]].add(row["group"])
    onsets = {row["path"]: float(row["start"]) for row in rows if row["label"] == "falling"}
    found = false = 0
    for subject in sorted({row["group"] for row in rows}):
        kept = [row for row in rows if row["group"] != subject and len(subjects[row["label"]]) >= LEAST_SUBJECTS]
        flags = {"dataset": write_rows(scratch / f"{subject}.csv", kept), "data_dir": folder, **real_weights()}
        recognizer = harrec.train(run_dir=scratch / subject, **PEOPLE_OUT, **flags).load()
        for video in sorted(folder.glob(f"{subject}_*.mp4")):
            starts = [s.start for s in harrec.find_actions(recognizer, video).segments if s.label == "falling"]
            is_found = any(abs(start - onsets.get(video.name, np.inf)) <= 1 for start in starts)
            found, false = found + is_found, false + len(starts) - is_found
            print(f"-- {video.name}: annotated {onsets.get(video.name)}, found {starts}")
    print(f"== Falls: {found} of {len(onsets)} found within a second, {false} false")


def demo(scratch: Path) -> None:
    run = harrec.train(dataset="demo_recordings", run_dir=scratch / "demo", export=False, overwrite=True)
    say("Rendered recordings", run.metrics["timeline"])


STEPS = {step.__name__: step for step in (weizmann, clips, ut, falls, demo)}

if __name__ == "__main__":
    for step in sys.argv[2:] or STEPS:
        STEPS[step](Path(sys.argv[1]).resolve())
