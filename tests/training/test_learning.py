"""Learning is right with no flag."""

import shutil

import numpy as np
import pytest

import harrec
from harrec.training.thresholds import fit_novelty
from tests.making import MOTIONS, TINY, scene, write

QUICK = TINY | {"export": False, "flow": "dis", "group_pattern": r"(p\d+)"}


@pytest.fixture(scope="module")
def left_and_right(tmp_path_factory):
    root = tmp_path_factory.mktemp("directions")
    for person in range(6):
        write(root / "right" / f"p{person}.mp4", scene("across", person))
        write(root / "left" / f"p{person}.mp4", scene("across", 20 + person)[:, :, ::-1])
    return root


def test_classes_that_differ_by_direction_are_not_mirrored(left_and_right, tmp_path, capsys):
    metrics = harrec.train(data_dir=left_and_right, run_dir=tmp_path / "auto", **QUICK).metrics
    assert metrics["top1"] == 1
    assert "left and right tell classes apart" in capsys.readouterr().out
    assert harrec.train(data_dir=left_and_right, run_dir=tmp_path / "told", flip=True, **QUICK).metrics["top1"] < 0.8


def test_fine_tuning_decides_on_mirroring_too(left_and_right, tmp_path, monkeypatch):
    flags = QUICK | {"streams": "flow", "finetune": "Mixed_5c", "epochs": 1, "width": 0.05}
    auto, never = (
        harrec.train(data_dir=left_and_right, run_dir=tmp_path / str(flip), flip=flip, **flags).metrics["streams"][
            "flow"
        ]
        for flip in (None, False)
    )
    assert auto["history"] == never["history"]
    assert not auto["mirrored"]


def test_other_classes_are_mirrored_and_evaluate_fuses_both_ways(clips, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    for person in range(4):  # RGB can hardly tell this class from the one that moves.
        write(data / "waiting" / f"p{person}.mp4", scene("down", 70 + person)[[8] * 16])
    run = harrec.train(data_dir=data, run_dir=tmp_path / "run", fusion="average", protocol="holdout", **QUICK)
    assert all(stream["mirrored"] for stream in run.metrics["streams"].values())
    weights = [stream["weight"] for stream in run.metrics["streams"].values()]
    assert weights != [1, 1]
    assert [stream["weight"] for stream in harrec.evaluate(run.run_dir, data_dir=data)["streams"].values()] == weights


@pytest.mark.parametrize("people", [2, 3])
def test_few_clips_reject_few_right_answers(tmp_path, people):
    for person in range(people):
        for number, motion in enumerate(MOTIONS):
            write(tmp_path / "data" / motion / f"p{person}.mp4", scene(motion, 10 * person + number))
    recognizer = harrec.train(data_dir=tmp_path / "data", run_dir=tmp_path / "run", **QUICK).load()
    found = [(motion, recognizer.predict(scene(motion, seed))) for motion in MOTIONS for seed in range(100, 110)]
    right = [answer for motion, answer in found if answer.label == motion]
    assert np.mean([answer.unknown for answer in right]) <= 0.1, [answer.in_words() for answer in right]
    noise = np.random.default_rng(0).integers(0, 256, (16, 48, 48, 3), np.uint8)
    assert recognizer.predict(noise).unknown_reason == "unlike the training clips"


def test_the_noise_of_motionless_clips_is_not_asked_of_new_ones():
    activities = [np.array([0.00001, 0.02, 0.3]), np.array([20.0, 30.0])]
    novelty = fit_novelty(np.eye(5), np.arange(5), activities, np.ones(5), None, None)
    assert novelty.least_activity.tolist() == [0, 6]


def test_thresholds_from_bfloat16_leave_room_for_float32(tmp_path):
    """Takes that are nearly alike lie closer together than the two precisions do."""
    moving = ("down", "across")
    for person in range(4):
        for number, motion in enumerate(moving):
            frames = scene(motion, number, seconds=0.4)  # Too short to be taken for copies.
            frames[:, person, 0] += 9
            write(tmp_path / "data" / motion / f"p{person}.mp4", frames, options={"crf": "0"})
    flags = QUICK | {"streams": "rgb", "width": 0.05, "precision": "bfloat16", "flip": False, "protocol": "holdout"}
    for side, people in {"train": "012", "test": "3"}.items():
        rows = [f"{motion}/p{person}.mp4,{motion},{side}\n" for motion in moving for person in people]
        with (tmp_path / "data/list.csv").open("a") as file:
            file.writelines(["path,label,split\n", *rows])
    recognizer = harrec.train(dataset=tmp_path / "data/list.csv", run_dir=tmp_path / "run", **flags).load("float32")
    assert not any(recognizer.predict(tmp_path / "data" / motion / "p0.mp4").unknown for motion in moving)
