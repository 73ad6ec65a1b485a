"""Flags that belong to one command and are not saved with a run."""

import dataclasses
from typing import Any

from harrec.core.fields import convert, option


@dataclasses.dataclass(frozen=True)
class Options:
    output: str = option("", "output", "Where to write the result.")
    format: str = option(
        "auto", "format", "auto: onnx if --output ends so, else saved_model.", choices=("auto", "saved_model", "onnx")
    )
    window: float = option(0.0, "windows", "A window's seconds; 0: the training clips' usual length.", (0, 600))
    hop: float = option(0.0, "windows", "Seconds from one window to the next; 0: the usual.", (0, 3600))
    annotate: bool = option(False, "timeline", "Also write the video with its labels into the --output folder.")
    alphas: tuple[float, ...] = option((0.0, 0.1, 0.15, 0.3), "reproduce", "Paper 1's alphas to run.", (0, 1))
    pretraining: tuple[str, ...] = option(
        ("pretrained", "scratch"), "reproduce", "Paper 1's starts to run.", choices=("pretrained", "scratch")
    )
    dry_run: bool = option(False, "reproduce", "Print the grid and its estimate, and stop.")
    beam: bool = option(False, "prepare", "Run on Apache Beam, into a --cache_dir that all workers share.")
    beam_args: str = option("", "prepare", "Beam's own options, as one text.")
    port: int = option(0, "label", "The page's port on this machine; 0: any that is free.", (0, 65535))
    browser: bool = option(True, "label", "Open the page in the browser, if there is a desktop.")
    action_seconds: float = option(0.0, "label", "An action's usual length; 0: as the labels show, or 2.", (0, 600))
    clear: bool = option(False, "clear", "Remove the cached flow, masks and features. Weights stay.")

    @classmethod
    def create(cls, **given: Any) -> "Options":
        return cls(**convert(cls, given))
