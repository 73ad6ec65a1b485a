"""All that harrec knows of run folders from earlier releases: format 1 (0.1.0) and format 2 (0.2.0)."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harrec.core.errors import HarrecError
from harrec.core.settings import Settings
from harrec.runs.record import FORMAT, METRICS, Record

NEW_SETTINGS = {"learn_from": "clips", "zoom": False, "brighten": False}  # At the values that earlier releases meant.
OLD_DEFAULTS = {"flow_weights": "flow_imagenet", "alpha": 0.1, "flip": True, "fusion": "weighted", **NEW_SETTINGS}


def meant_flags(record: Record, given: Mapping[str, Any]) -> dict[str, Any]:
    """The flags as the release that began this run took them, so that the same command carries it on."""
    if record.begun_in == FORMAT:
        return dict(given)
    defaults = OLD_DEFAULTS | ({"flow_weights": "none"} if record.settings["dataset"] == "demo" else {})
    flags = defaults | dict(given)
    if record.begun_in == 1 and flags["flow_weights"] == "from_rgb":
        flags["flow_weights"] = "from_rgb_grey"
    return flags


def require_offered(settings: Settings) -> None:
    """For a run that is about to begin. One that began with the flow network of 0.1.0 can still carry on."""
    if settings.flow_weights == "from_rgb_grey":
        raise HarrecError("--flow_weights=from_rgb_grey only carries on an earlier run. Use from_rgb for a new one.")


def current(record: Record) -> Record:
    """The record with every setting that it lacks, at the value which means what that release did."""
    return dataclasses.replace(record, settings=NEW_SETTINGS | record.settings)


def outdated_streams(record: Record) -> list[str]:
    """The streams that are fitted differently now, so that their finished folds must not be mixed with new ones."""
    if record.format == FORMAT:
        return []
    settings = Settings.create(**record.settings)
    if not settings.tunes_i3d:  # Their features are made and pooled differently.
        return [name for name in settings.streams if name != "resnet"]
    has_published_flow = "flow" in settings.streams and settings.has_published_flow
    had_published_input = settings.framing == "crop" and settings.sample_fps and settings.frame_size == 224
    return ["flow"] if has_published_flow and not had_published_input else []


def model_record(folder: Path, record: Mapping[str, Any]) -> dict[str, Any]:
    """The record of model/recognizer.safetensors, as this release writes it."""
    if "accuracies" in record:
        return dict(record)
    accuracies = record["weights"]
    if record["settings"]["fusion"] == "average":  # It did not keep them, but metrics.json has their means.
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            streams = json.loads((folder / METRICS).read_text(encoding="utf-8"))["streams"]
            accuracies = [float(streams[name]["weight"]) for name in record["settings"]["streams"]]
    return {**record, "settings": NEW_SETTINGS | record["settings"], "accuracies": accuracies, "sequence": None}


def stream_record(name: str, settings: Settings, record: Mapping[str, Any]) -> dict[str, Any]:
    """The record of a stream's file, as this release writes it. Earlier ones held traits, read with the settings."""
    if "traits" not in record:
        return dict(record)
    traits = record["traits"]
    framing = {"size": settings.frame_size, "keeps_aspect": settings.framing == "crop", "region": settings.crop or None}
    stream = {
        "type": "Stream",
        "name": name,
        "source": _part("Pictures", framing=_part("Framing", **framing)),
        "pretrained": traits["pretrained"],
    }
    if name == "resnet":
        return {"stream": stream | _resnet_parts(settings, traits), "head": _part("VotingHead", **record["choices"])}
    stream |= _i3d_parts(settings, traits)
    if name == "flow":
        stream |= _flow_parts(settings, traits, stream["source"]["framing"])
    return {"stream": stream, "head": _part("LinearHead", both_views=traits.get("symmetric", False))}


def _part(kind: str, /, **fields: Any) -> dict[str, Any]:
    return {"type": kind, **fields}


def _resnet_parts(settings: Settings, traits: Mapping[str, Any]) -> dict[str, Any]:
    view = {"contrast": settings.contrast, "equalize": settings.equalize, "convention": traits["convention"]}
    return {
        "sampling": _part("Stills", count=settings.frames_per_clip or None),
        "view": _part("Contrasted", crop=settings.frame_size, **view),
        "backbone": _part("ResNetBackbone", stride_on_3x3=traits["convention"] == "huggingface", width=settings.width),
        "tuned": settings.tunes_resnet,
        "mirror_use": "none",
    }


def _i3d_parts(settings: Settings, traits: Mapping[str, Any]) -> dict[str, Any]:
    if settings.sample_fps:
        sampling = _part("FixedRate", chunk=settings.clip_frames, fps=settings.sample_fps)
    else:
        sampling = _part("Spread", chunk=settings.clip_frames)
    is_flow_field = "gap" in traits and "size" not in traits
    pooling = {"blocks": traits["blocks"], "attended": traits.get("attended", []), "chunks_count_alike": True}
    return {
        "sampling": sampling,
        "view": _part("Colour", crop=settings.frame_size),
        "backbone": _part("I3DBackbone", channels=2 if is_flow_field else 3, width=settings.width, **pooling),
        "tuned": settings.tunes_i3d,
        "mirror_use": "both_views" if traits.get("symmetric") else "examples",
    }


def _flow_parts(settings: Settings, traits: Mapping[str, Any], framing: Mapping[str, Any]) -> dict[str, Any]:
    masks = {"none": None, "motion": _part("Masks", kind="motion")}
    deeplab = _part("Masks", kind="deeplab", classes=sorted(settings.mask_classes))
    source = {"gap": traits["gap"], "solver": settings.flow, "masks": masks.get(settings.segmenter, deeplab)}
    if "size" in traits:
        view = _part("PaintedFlow", crop=settings.frame_size, alpha=settings.alpha, side=traits["size"])
    else:
        view = _part("FlowField", crop=settings.frame_size, alpha=settings.alpha, gain=traits["gain"])
    return {"source": _part("FlowAndMasks", framing=framing, **source), "view": view}


def is_our_export(folder: Path) -> bool:
    """Earlier releases left no receipts, but no other SavedModel has this signature."""
    graph = folder / "saved_model.pb"
    return graph.is_file() and b"serving_jpeg" in graph.read_bytes()
