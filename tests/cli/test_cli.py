import dataclasses
import os
import re
from importlib import metadata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harrec.cli.commands import COMMANDS
from harrec.core.settings import Settings
from harrec.runs.flagfile import FIELDS, read_flagfile, settings_from
from harrec.runs.record import flag_lines
from tests.making import finish, run, start


def test_help_fits_on_a_screen_and_lists_every_command(capsys):
    status, text = run(capsys, "--help")
    assert status == 0
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"  {name} " in text for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_shows_its_everyday_flags_first(capsys, name):
    short, full = (re.findall(r"^  --(\w+)=", run(capsys, name, flag)[1], re.M) for flag in ("--help", "--helpfull"))
    assert 0 < len(short) <= 8
    assert full[: len(short)] == short
    assert sorted(full) == sorted(COMMANDS[name].flags)


def test_the_full_help_lists_every_flag(capsys):
    text = run(capsys, "--helpfull")[1]
    assert all(f"--{name}=" in text for name in FIELDS)


def test_version(capsys):
    assert run(capsys, "--version") == (0, f"harrec {metadata.version('harrec')}\n")


def test_help_and_mistakes_do_not_wait_for_tensorflow():
    code = """
import sys, harrec.main
print([harrec.main.main([word]) for word in ("--help", "--alpah=1", "--data_dir=nowhere")], "tensorflow" in sys.modules)
"""
    assert "[0, 1, 1] False" in finish(start(code=code))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--alpah=0.1", "Did you mean --alpha?"),
        ("trian", "Did you mean train?"),
        ("--streams=rgb,flwo", "Did you mean flow?"),
        ("--dataset=ucf-101", "Did you mean ucf101?"),
        ("--alpha=nan", "--alpha=nan must be a number from 0 to 1"),
        ("--epochs=1.5", "whole number"),
        ("--alpha", "--alpha"),
        ("--group_pattern=person", "has no group"),
        ("--group_pattern=(", "--group_pattern"),
        ("--crop=0.5,0,0.2,1", "left,top,right,bottom"),
        ("--protocol=random_frames", "--streams=resnet"),
        ("--flow=dis --run_dir=x", "--noexport"),
        ("--data_dir=x", "--run_dir"),
        ("--flagfile=absent.flags", "no such file"),
        ("predict", "VIDEO"),
        ("predict --alpha=0 a.mp4", "does not take --alpha"),
        ("predict a.mp4 --output=a.txt", ".json or .csv"),
        ("predict a.mp4 --run_dir=absent", "holds no run.json"),
        ("export", "--run_dir"),
        ("export --run_dir=x --format=onnx --output=m.pb", "ends in .onnx"),
        ("export --run_dir=x --format=saved_model --output=m.onnx", "ends in .onnx"),
    ],
)
def test_mistakes_get_one_clear_message(capsys, arguments, message):
    status, text = run(capsys, *arguments.split())
    assert status == 1
    assert text.count("\n") == 1
    assert message in text


def test_every_number_has_a_range():
    numbers = [field for field in FIELDS.values() if field.type in (int, float, tuple[float, ...])]
    assert numbers
    assert all(field.metadata["between"] for field in numbers)


@pytest.mark.parametrize(
    "text",
    [
        "--data_dir=my clips/a\n--alpha=0.3\n--noflip\n--streams=rgb,resnet\n",
        '\ufeff# Mine\r\n\r\n--data_dir="my clips\\a"\r\n  --alpha = 0.3  # more\r\n'
        "--flip=False\r\n--streams=RGB, ResNet\r\n",
        "--Data-Dir 'my clips/a' \\\n--alpha 0.3 --noflip \\\n\u2013streams=\u201crgb,resnet\u201d",
    ],
)
def test_flagfiles_as_people_save_them(tmp_path, text):
    (tmp_path / "a.flags").write_bytes(text.encode())
    expected = Settings(data_dir="my clips/a", alpha=0.3, flip=False, streams=("rgb", "resnet"))
    assert settings_from(tmp_path / "a.flags", {}) == expected
    assert settings_from(tmp_path / "a.flags", {"alpha": 0}).alpha == 0


@pytest.mark.parametrize(("line", "message"), [("alpha=1", "line 2"), ("--flagfile=a.flags", "includes itself")])
def test_bad_flagfiles(tmp_path, capsys, line, message):
    (tmp_path / "a.flags").write_text(f"--seed=1\n{line}\n")
    assert message in run(capsys, flagfile=tmp_path / "a.flags")[1]


@given(st.text("ab #-=\\\"'é(", max_size=12))
def test_saved_flags_replay_the_settings(tmp_path_factory, name):
    settings = dataclasses.replace(Settings(), background_class=name, crop=(0, 0.1, 0.5, 1), learning_rate=1e-5)
    path = tmp_path_factory.getbasetemp() / "flags.txt"
    path.write_text(flag_lines(settings), encoding="utf-8")
    assert Settings.create(**read_flagfile(path)) == settings


def test_limits_refuse_under_a_memory_cap(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C444\nFRAME\n")
    (tmp_path / "huge.csv").touch()
    for name in ("a/huge.y4m", "huge.csv"):
        os.truncate(tmp_path / name, 10**9 if "csv" in name else 10**7)
    code = """
import resource, harrec.main, harrec.api
resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2)
harrec.main.run()
"""
    assert "8192x8192" in finish(start("check", f"--data_dir={tmp_path}", code=code, OPENBLAS_NUM_THREADS="1"), 1)
    assert "100 MB" in finish(start("check", f"--dataset={tmp_path}/huge.csv", code=code, OPENBLAS_NUM_THREADS="1"), 1)
