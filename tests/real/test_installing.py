"""Other installations, and the notebooks."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import nbclient
import nbformat
import pytest
import requests

from tests import trees
from tests.browsing import labelling
from tests.making import TINY

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "-q"]


def wheel(source):
    subprocess.run([*PIP, "wheel", "--no-deps", "-w", source.parent, source], check=True)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *step], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_and_the_page_run_outside_the_checkout(package, tmp_path, monkeypatch):
    def ignored(folder, names):
        return {"runs", "build", "node_modules", ".git", ".venv"} if Path(folder) == ROOT else ()

    source, site = shutil.copytree(ROOT, tmp_path / "built/source", ignore=ignored), tmp_path / "site"
    subprocess.run([*PIP, "install", "--no-deps", "--target", site, package(source)], check=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(site))
    assert os.fsencode(site) in subprocess.check_output([sys.executable, "-c", "import harrec; print(harrec.__file__)"])
    subprocess.run([site / "bin/harrec", "--dataset=demo"], check=True)
    assert json.loads(Path("runs/demo/metrics.json").read_text())["top1"] >= 0.9
    assert (site / "harrec/published/paper1_results.csv").exists()
    with labelling("footage", "--dataset=demo_recordings") as (_, address):
        for path in (ROOT / "harrec/app/page").iterdir():
            assert requests.get(address + path.name).content == path.read_bytes()
        assert len(requests.get(f"{address}api/state").json()["recordings"]) == 10


def notebook_with(name, **values):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    cell.source += "".join(f"\n{key} = {value!r}" for key, value in values.items())
    return notebook


def test_the_notebook_for_your_own_footage_runs_without_an_edit(tmp_path):
    done = nbclient.execute(notebook_with("your_clips"), cwd=tmp_path, timeout=400)
    assert " s  jumping_jack" in json.dumps(done.cells[8].outputs)
    assert (tmp_path / "runs/demo/saved_model/saved_model.pb").exists()


def test_it_also_takes_clips(clips, tmp_path):
    nbclient.execute(notebook_with("your_clips", DATA_DIR=str(clips), FLAGS=TINY), cwd=tmp_path, timeout=300)
    assert (tmp_path / "why.png").exists()


@pytest.mark.parametrize(("name", "result"), [("paper1", "alpha.md"), ("paper2", "README.md")])
def test_a_papers_notebook_runs(tmp_path, name, result):
    trees.ut_interaction(tmp_path / "data/ut_interaction")
    small = TINY | {"download": False}
    if name == "paper1":
        small |= {"alphas": "0,0.1", "pretraining": "pretrained"}
    nbclient.execute(notebook_with(name, FLAGS=small), cwd=tmp_path, timeout=300)
    assert (tmp_path / "runs" / name / "tables" / result).exists()


@pytest.mark.parametrize("name", ["your_clips", "paper1", "paper2"])
def test_a_notebook_finds_the_source_or_asks_for_it(name, tmp_path, monkeypatch):
    """As if harrec were not installed. pip's commands are only noted."""

    commands, others = [], list(metadata.distributions())
    monkeypatch.setattr(metadata, "distributions", lambda name=None: [] if name else others)
    monkeypatch.setattr(subprocess, "run", lambda command, check: commands.append(" ".join(command)))
    code = "\n".join(cell.source for cell in notebook_with(name).cells[1:3])
    monkeypatch.chdir(ROOT / "notebooks")
    exec(code, {})
    assert commands[0].endswith(f"--no-deps {ROOT}")
    assert "tensorflow==" in commands[1]
    assert "opencv" not in commands[1]
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="Set SOURCE"):
        exec(code, {})
