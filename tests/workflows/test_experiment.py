"""Leakage, the cache and the run folder, on frozen streams."""

import csv
import json
import shutil

import numpy as np
import pytest
from filelock import FileLock

import harrec
from harrec.core import tensorfile
from harrec.data.protocols import FRAME_LEAK
from tests.making import MOTIONS, TINY, run, scene, texture, write

QUICK = TINY | {"export": False, "flow": "dis", "group_pattern": r"(p\d+)"}


def model(folder):
    arrays = {}
    for path in (folder / "model").glob("*.safetensors"):
        values, record = tensorfile.read(path)
        arrays |= tensorfile.under(path.stem, values | {"weights": np.array(record.get("weights", 0))})
    return arrays


def test_changing_the_test_clips_changes_nothing_that_was_fitted(clips, tmp_path):
    fitted, tested = [], []
    for version in (0, 1):
        data = tmp_path / f"data{version}"
        shutil.copytree(clips, data / "train")
        for number, label in enumerate(MOTIONS):
            for extra in range(1 + version):
                other = list(MOTIONS)[number - version]
                write(
                    data / "test" / label / f"p1{extra}.mp4",
                    scene(other, 100 + number + 9 * extra, seconds=1 + version),
                )
        result = harrec.train(data_dir=data, run_dir=tmp_path / f"run{version}", streams="rgb,flow,resnet", **QUICK)
        fitted.append(model(result.run_dir))
        tested.append(result.metrics["top1"])
    assert tested == [1, 0]
    np.testing.assert_equal(*fitted)


def test_labels_drawn_by_group_give_chance_unless_frames_leak(tmp_path):
    """Each person is easy to recognise, and has a label at random."""
    labels = np.random.default_rng(0).permutation(np.arange(30) % 3)
    for person, label in enumerate(labels):
        for take in range(2):
            frames = [np.roll(texture(32, 32, person), take + i // 2, 1) for i in range(4)]
            write(tmp_path / "data" / str(label) / f"p{person}_{take}.mp4", frames)
    flags = QUICK | {"data_dir": tmp_path / "data", "classifier": "fine_knn"}
    honest = harrec.train(run_dir=tmp_path / "honest", streams="rgb,resnet", **flags).metrics
    assert all(stream["top1"] < 0.55 and stream["weight"] < 0.55 for stream in honest["streams"].values())
    assert (honest["clips"], honest["saved"]["clips"]) == (60, 60)
    leaky = harrec.train(run_dir=tmp_path / "leaky", streams="resnet", protocol="random_frames", **flags)
    assert leaky.metrics["top1"] > 0.75
    for name in ("metrics.json", "predictions.csv", "report.html"):
        assert FRAME_LEAK in (leaky.run_dir / name).read_text()


def test_a_new_alpha_or_a_capped_cache_changes_only_what_it_should(clips, tmp_path):
    def train(name, **flags):
        flags = QUICK | {"data_dir": clips, "cache_dir": tmp_path / "cache", "streams": "flow"} | flags
        return harrec.train(run_dir=tmp_path / name, **flags)

    first, other_alpha = train("first"), train("alpha", alpha=0.3)
    assert first.metrics["computed"]["flow"] == 12
    assert other_alpha.metrics["computed"] == {"features": 12}
    capped = train("capped", cache_dir=tmp_path / "none", cache_limit_gb=0)
    assert not list((tmp_path / "none").rglob("*.zst"))
    predictions = [(each.run_dir / "predictions.csv").read_text() for each in (first, capped, other_alpha)]
    assert predictions[0] == predictions[1] != predictions[2]


def test_a_used_run_folder_takes_only_the_same_run(clips, tmp_path, capsys, monkeypatch):
    monkeypatch.delattr("cv2.optflow")  # An RGB run needs neither it nor any flow.
    monkeypatch.setattr("harrec.perception.flow.make_solver", lambda *_: pytest.fail("Flow was asked for."))
    data, folder = shutil.copytree(clips, tmp_path / "data"), tmp_path / "run"
    shutil.rmtree(data / "down")
    flags = QUICK | {"streams": "rgb", "background_class": "still", "crop": "0,0,1,0.9"}
    assert run(capsys, "prepare", data_dir=data, **flags)[0] == 0
    assert not harrec.train(data_dir=data, run_dir=folder, **flags).metrics["computed"]
    replay = {"flagfile": folder / "flags.txt"}
    before = (folder / "predictions.csv").read_text()
    assert "it has --seed=0, not --seed=1" in run(capsys, **replay, seed=1)[1]
    with FileLock(folder / ".lock"):
        assert "Another process" in run(capsys, **replay)[1]

    recognizer, frames = harrec.load(folder), scene("across", 7)
    assert recognizer.predict(data / "still/p0.mp4").unknown
    assert not recognizer.predict(data / "across/p0.mp4").unknown
    outside = frames.copy()
    outside[:, 44:] = 255
    assert recognizer.predict(outside) == recognizer.predict(frames)

    write(data / "still/p0.mp4", scene("still", 99))
    assert "the content of still/p0.mp4 changed" in run(capsys, **replay)[1]
    assert (folder / "predictions.csv").read_text() == before
    (folder / "notes.txt").write_text("mine")
    assert run(capsys, "--overwrite", **replay)[0] == 0
    assert (folder / "notes.txt").read_text() == "mine"
    assert "top3" not in json.loads((folder / "metrics.json").read_text())
    assert len(list(csv.DictReader((folder / "predictions.csv").open()))) == 8


def test_a_folder_that_is_not_a_run_is_left_alone(clips, tmp_path):
    (tmp_path / "model").mkdir()
    with pytest.raises(harrec.HarrecError, match="is not a run"):
        harrec.train(data_dir=clips, run_dir=tmp_path, overwrite=True, **QUICK)
    assert (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("flag", "streams"), [("rgb_weights", "rgb"), ("segmenter", "flow"), ("resnet_weights", "resnet")]
)
def test_weights_that_cannot_be_had_name_their_flag(clips, tmp_path, flag, streams):
    flags = QUICK | {flag: tmp_path / "absent", "streams": streams, "width": 1}
    with pytest.raises(harrec.HarrecError, match=f"--{flag}"):
        harrec.train(data_dir=clips, run_dir=tmp_path / "run", **flags)
    assert not (tmp_path / "run").exists()
