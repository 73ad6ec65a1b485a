"""harrec deletes or replaces only what it wrote, and only once the replacement is whole."""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

import harrec
from tests.making import TINY, flags, run, scene, write

QUICK = TINY | {"streams": "rgb", "width": 0.05, "protocol": "holdout", "precision": "float32", "cache_dir": "cache"}
TRAIN = ["train", "--data_dir=clips", "--run_dir=run", "--noexport", *flags(**QUICK)]
CLIP = "clips/down/p0.mp4"
COMMANDS = {
    "overwrite": [*TRAIN, "--overwrite", "--seed=1"],
    "resume": TRAIN,
    "reproduce": [
        "reproduce",
        *TRAIN[1:],
        "--overwrite",
        "--streams=rgb,flow",
        "--flow=dis",
        "--alphas=0.1",
        "--pretraining=pretrained",
    ],
    "export": ["export", "--run_dir=run", "--noxla"],
    "export elsewhere": ["export", "--run_dir=run", "--noxla", "--output=served"],
    "predict": ["predict", "--run_dir=run", CLIP, "--output=out/labels.json"],
    "evaluate": ["evaluate", "--run_dir=run", "--data_dir=clips", "--output=out"],
    "timeline": ["timeline", "--run_dir=run", CLIP, "--output=out"],
    "explain": ["explain", "--run_dir=run", CLIP, "--output=out/why.png"],
    "features": ["features", "--run_dir=run", CLIP, "--output=out/features.npz"],
    "clear": ["cache", "--clear", "--cache_dir=cache"],
}
FOLDERS = (
    *("run", "run/model", "run/work", "run/work/rgb", "run/tables", "run/saved_model", "run/saved_model/variables"),
    *("served", "served/.git", "out", "cache/entries", "cache/entries/flow/ab"),
)
HARMLESS_NAMES = ("notes.txt", "a.mp4", ".partial-mine", "mine.npy.zst", "resnet.safetensors")
OWN_NAMES = (
    *("run/metrics.json", "run/report.html", "run/flags.txt", "run/model/rgb.safetensors", "run/tables/README.md"),
    *("run/saved_model/saved_model.pb", "served/saved_model.pb", "out/labels.json", "out/predictions.csv"),
    *("out/p0.timeline.csv", "out/why.png", "out/features.npz"),
)
HARMLESS = [f"{folder}/{name}" for folder in FOLDERS for name in HARMLESS_NAMES]


@pytest.fixture(scope="module")
def template(clips, tmp_path_factory):
    """A project with clips, a run, an export and a cache."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(clips, folder / "clips")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        harrec.train(data_dir="clips", run_dir="run", export=False, **QUICK)
        harrec.export_run("run", "served", xla=False)
    return folder


@pytest.fixture
def project(template, tmp_path, monkeypatch):
    """Moves into a new copy of the project each time that it is called."""
    numbers = itertools.count()
    enter = lambda: monkeypatch.chdir(shutil.copytree(template, tmp_path / str(next(numbers))))  # noqa: E731
    enter()
    return enter


def snapshot(folder):
    return {
        path: path.read_bytes()
        for path in Path(folder).rglob("[!.]*")
        if path.is_file() and ".harrec" not in path.parts
    }


def scatter(names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"my {name}")


@pytest.mark.parametrize("command", COMMANDS)
@settings(max_examples=2, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck))
@given(names=st.sets(st.sampled_from(HARMLESS)), clashes=st.sets(st.sampled_from(OWN_NAMES), min_size=4))
@example(names=HARMLESS, clashes=())
@example(names=(), clashes=OWN_NAMES)
def test_foreign_files_survive_any_command(project, capsys, command, names, clashes):
    project()
    scatter([*names, *clashes])
    status, text = run(capsys, *COMMANDS[command])
    assert all(Path(name).read_text() == f"my {name}" for name in (*names, *clashes))
    assert status == 0 or any(name in text for name in clashes), text


@pytest.mark.parametrize("command", ["predict", "evaluate", "timeline", "explain", "features"])
def test_ones_own_output_is_refreshed_until_it_is_edited(project, capsys, command):
    assert run(capsys, *COMMANDS[command])[0] == 0
    first = {path: path.stat().st_ino for path in snapshot("out")}
    assert run(capsys, *COMMANDS[command])[0] == 0
    assert all(path.stat().st_ino != number for path, number in first.items())
    edited = next(iter(first))
    edited.write_bytes(edited.read_bytes() + b"\n")
    before = snapshot("out")
    assert f"{edited} is in the way" in run(capsys, *COMMANDS[command])[1]
    assert snapshot("out") == before


class Killed(BaseException):
    pass


def test_a_replacement_that_is_killed_at_any_rename_leaves_one_whole_run(project, capsys, monkeypatch):
    def seeds():
        in_model = harrec.load("run").settings.seed
        return (
            in_model,
            json.loads(Path("run/run.json").read_text())["settings"]["seed"],
            "--seed=1" in Path("run/flags.txt").read_text(),
        )

    replace, renames = Path.replace, []

    def dying(self, target):
        if Path(target).parts[0] == "run":
            renames.append(target)
            if len(renames) == fatal:
                raise Killed
        return replace(self, target)

    fatal, found = 0, set()
    monkeypatch.setattr(Path, "replace", dying)
    assert run(capsys, *COMMANDS["overwrite"])[0] == 0
    total = len(renames)
    for fatal in (1, total // 2, total - 8, total - 4, total):  # noqa: B007 (`dying` reads it)
        project()
        renames.clear()
        with pytest.raises(Killed):
            run(capsys, *COMMANDS["overwrite"])
        found.add(seeds())
    assert found == {(0, 0, False), (1, 1, True)}


def test_a_full_disk_keeps_the_old_run_and_the_same_command_carries_on(project, capsys, monkeypatch):
    def full(path, *_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = snapshot("run")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        status, text = run(capsys, *COMMANDS["overwrite"])
    assert (status, "No space" in text, snapshot("run")) == (1, True, before)
    assert run(capsys, *TRAIN, "--seed=1")[0] == 0
    assert harrec.load("run").settings.seed == 1


def test_clips_under_the_run_folder_survive(project, capsys):
    before = snapshot(shutil.move("clips", "run/work/clips"))
    assert run(capsys, *COMMANDS["overwrite"], "--data_dir=run/work/clips")[0] == 0
    assert snapshot("run/work/clips") == before


def test_a_strangers_run_json_is_not_taken_for_a_run(project, capsys):
    scatter(["other/run.json", "other/model/rgb.safetensors"])
    before = snapshot("other")
    assert "not harrec's" in run(capsys, *COMMANDS["overwrite"], "--run_dir=other")[1]
    assert snapshot("other") == before


def test_edited_flags_of_a_copy_replace_the_copy_only(project, capsys):
    before, edited = snapshot("run"), shutil.copytree("run", Path("copy")) / "flags.txt"
    text = edited.read_text().replace("--seed=0", "--seed=2  # mine")
    edited.write_text(text)
    assert run(capsys, "--overwrite", flagfile=edited)[0] == 0
    assert (harrec.load("copy").settings.seed, edited.read_text(), snapshot("run")) == (2, text, before)


def test_resuming_makes_a_deleted_model_again(project, capsys):
    before = harrec.load("run").predict(CLIP)
    shutil.rmtree("run/model")
    assert run(capsys, *TRAIN)[0] == 0
    assert harrec.load("run").predict(CLIP) == before


def test_outputs_replace_no_input_and_no_file_of_a_run(project, capsys):
    recognizer = harrec.load("run")
    harrec.explain_video(recognizer, CLIP, "why.mp4")
    assert run(capsys, *COMMANDS["evaluate"])[0] == 0
    before = snapshot(".")
    for video in (CLIP, "why.mp4"):
        with pytest.raises(harrec.HarrecError, match="would replace the input"):
            harrec.explain_video(recognizer, video, video)
    with pytest.raises(harrec.HarrecError, match="would replace the input"):
        harrec.evaluate("run", "out", dataset="out/predictions.csv", data_dir="clips")
    assert "is part of a run" in run(capsys, "predict", CLIP, run_dir="run", output="run/metrics.json")[1]
    assert snapshot(".") == before


def test_two_videos_of_one_stem_do_not_replace_each_other(project, capsys):
    assert run(capsys, *COMMANDS["timeline"])[0] == 0
    before = snapshot("out")
    assert "of another file" in run(capsys, "timeline", "clips/across/p0.mp4", run_dir="run", output="out")[1]
    assert snapshot("out") == before
    os.renames(CLIP, "moved/p0.mp4")
    assert run(capsys, "timeline", "moved/p0.mp4", run_dir="run", output="out")[0] == 0
    write("moved/p0.mp4", scene("down", 5))
    assert run(capsys, "timeline", "moved/p0.mp4", run_dir="run", output="out")[0] == 0


@pytest.mark.parametrize("inputs", [["typo.mp4"], [CLIP, "typo.mp4"], ["run/flags.txt"]])
def test_a_mistyped_input_keeps_good_results(project, capsys, inputs):
    assert run(capsys, *COMMANDS["predict"])[0] == 0
    before = snapshot("out")
    assert run(capsys, "predict", *inputs, run_dir="run", output="out/labels.json")[0] == 1
    assert snapshot("out") == before


def test_a_journal_cannot_move_files_out_of_its_folder(project):
    scatter(["run/.harrec/planted"])
    move = {"kind": "", "drafts": ".harrec/next", "names": ["../planted"], "leftovers": [], "old_receipts": []}
    Path("run/.harrec/journal.json").write_text(json.dumps(move))
    with pytest.raises(harrec.HarrecError, match=r"journal\.json is damaged"):
        harrec.load("run")
    assert not Path("planted").exists()
