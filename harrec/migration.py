"""All that harrec knows of run folders from earlier releases: format 1 (0.1.0) and format 2 (0.2.0)."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harrec.run_record import FORMAT, METRICS, Record
from harrec.settings import Settings

OLD_DEFAULTS = {"flow_weights": "flow_imagenet", "alpha": 0.1, "flip": True}


def meant_flags(record: Record, given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as the release that began this run took them, so that the same command carries it on."""
    if record.begun_in == FORMAT:
        return dict(given)
    defaults = OLD_DEFAULTS | ({"flow_weights": "none"} if record.settings["dataset"] == "demo" else {})
    flags = defaults | dict(given)
    if record.begun_in == 1 and flags["flow_weights"] == "from_rgb":
        flags["flow_weights"] = "from_rgb_grey"
    return flags


def outdated_streams(record: Record) -> list[str]:
    """The streams that are fitted differently now, so that their finished folds must not be mixed with new ones."""
    if record.format == FORMAT:
        return []
    settings = Settings.create(**record.settings)
    if record.format == 1 and settings.finetune == "head":  # Its class layer was another.
        return [name for name in settings.streams if name != "resnet"]
    has_published_flow = "flow" in settings.streams and settings.has_published_flow
    had_published_input = settings.framing == "crop" and settings.sample_fps and settings.frame_size == 224
    return ["flow"] if has_published_flow and not had_published_input else []


def validation_accuracies(folder: Path, decision: Mapping[str, Any]) -> list[float]:
    """A model that averaged its streams did not keep these, but its metrics.json has their means over the folds."""
    if decision["settings"]["fusion"] == "average":
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            streams = json.loads((folder / METRICS).read_text(encoding="utf-8"))["streams"]
            return [float(streams[name]["weight"]) for name in decision["settings"]["streams"]]
    return decision["weights"]


def is_our_export(folder: Path) -> bool:
    """Earlier releases left no receipts, but no other SavedModel has this signature."""
    graph = folder / "saved_model.pb"
    return graph.is_file() and b"serving_jpeg" in graph.read_bytes()
