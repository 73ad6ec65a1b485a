"""Every paper's flagfile, in miniature, on a generated tree of the official layout."""

import csv
from pathlib import Path

import pytest

import harrec
from harrec.data.protocols import FRAME_LEAK
from harrec.perception.framing import Framing
from harrec.runs.flagfile import settings_from
from harrec.streams.backbones import I3DBackbone
from harrec.streams.catalog import KINDS
from harrec.streams.sampling import FixedRate, Stills
from harrec.streams.sources import FlowAndMasks, Masks
from harrec.streams.views import Colour, FlowField
from harrec.workflows.check import inspect
from tests import trees
from tests.making import TINY

FLAGS = Path(__file__).parents[2] / "flags"
REPRODUCED = ("paper1_ucf101", "paper2_ut_interaction")


def miniature(name, folder):
    getattr(trees, name.split("_", 1)[1])(folder / "data")
    flags = TINY | {"data_dir": folder / "data", "run_dir": folder / "run", "epochs": 1, "export": False}
    first = inspect(settings_from(FLAGS / f"{name}.flags", flags)).protocol.folds[0]
    return flags | {"flagfile": FLAGS / f"{name}.flags", "splits": first.name}


def table(path):
    return list(csv.DictReader(path.open()))


@pytest.mark.parametrize("name", sorted({path.stem for path in FLAGS.glob("paper?_*.flags")} - set(REPRODUCED)))
def test_a_flagfile_trains(tmp_path, name):
    metrics = harrec.train(**miniature(name, tmp_path)).metrics
    assert metrics["dataset"] in name
    assert all(stream["history"][0]["loss"] > 0 for stream in metrics["streams"].values())


def test_the_flagfiles_give_the_papers_literal_recipes():
    first = settings_from(FLAGS / "paper1_ucf101.flags", {})
    rgb, flow = (KINDS[name].describe(first) for name in first.streams)
    assert rgb.sampling == flow.sampling == FixedRate(64, 25)
    assert flow.source == FlowAndMasks(Framing(224, keeps_aspect=True), 1 / 25, "tvl1", Masks("deeplab", every=1))
    assert (rgb.view, flow.view) == (Colour(224), FlowField(224, alpha=0.1, gain=1))
    assert rgb.backbone == I3DBackbone(3, 1, ("Mixed_5c",))
    second = KINDS["resnet"].describe(settings_from(FLAGS / "paper2_kth.flags", {"resnet_weights": "none"}))
    assert (second.sampling, second.view.contrast, second.tuned) == (Stills(32), "combined", True)


def test_paper_1_runs_a_subset_and_carries_on(tmp_path, capsys):
    flags = miniature("paper1_ucf101", tmp_path) | {"pretraining": "scratch"}
    harrec.reproduce(**flags, dry_run=True)
    assert "scratch/flow-0.15" in capsys.readouterr().out
    assert not (tmp_path / "run").exists()
    folder = harrec.reproduce(**flags, alphas=0)
    assert [row["paper's top-1"] for row in table(folder / "table1.csv")] == ["74.4"]
    capsys.readouterr()
    harrec.reproduce(**flags, alphas=0.1)
    assert "rgb, split" not in capsys.readouterr().err
    assert [row["paper's top-1"] for row in table(folder / "table3.csv")] == ["74.4", "74.8", "76.5"]
    assert len(table(folder / "claims.csv")) == 3
    assert all((folder / f"{name}.png").exists() for name in ("figure4", "figure5", "table5", "table6"))


def test_paper_2_runs_both_protocols(tmp_path):
    folder = harrec.reproduce(**miniature("paper2_ut_interaction", tmp_path))
    leaky, grouped = (table(folder / f"{name}_by_frames.csv") for name in ("random_frames", "leave_one_sequence_out"))
    assert [row["paper's accuracy"] for row in leaky[:4]] == ["96.7", "91.2", "96.5", ""]
    assert all(FRAME_LEAK in row["caveat"] for row in leaky)
    assert FRAME_LEAK not in grouped[0]["caveat"]
    assert [row["width"] for row in table(folder / "random_frames_ablation.csv")[:3]] == ["256", "125", "381"]
