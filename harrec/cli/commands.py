"""One small function a command. Its docstring is its help. Each imports what it needs, so that help is quick."""

import contextlib
import dataclasses
import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import harrec
from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.options import Options
from harrec.core.outputs import Outputs
from harrec.core.progress import show, show_table
from harrec.core.settings import Settings
from harrec.runs.flagfile import FIELDS

if TYPE_CHECKING:
    from harrec.inference.recognizer import Recognizer

TRAINING = ("data", "run", "folder", "cache", "precision", "model", "rgb", "resnet", "training", "export")
PREDICTING = ("folder", "cache", "precision", "rgb")


@dataclasses.dataclass(frozen=True)
class Call:
    command: str
    settings: Settings
    given: dict[str, Any]  # The settings that the user set.
    options: Options
    inputs: list[str]

    def recognizer(self) -> "Recognizer":
        return harrec.load(**self.given)

    def run_dir(self) -> str:
        if not self.given.get("run_dir"):
            raise HarrecError(f"{self.command} needs a trained run. Name its folder with --run_dir.")
        return self.settings.run_dir

    def output(self, *suffixes: str, default: str = "") -> Path | None:
        """Checks that --output is of a kind that the command writes."""
        if not (self.options.output or default):
            return None
        path = Path(self.options.output or default)
        if path.suffix.lower() not in suffixes or (path.suffix and path.is_dir()):
            kinds = " or ".join(suffix or "a folder" for suffix in suffixes)
            raise HarrecError(f"--output={path} must be {kinds}.")
        return path


def train(call: Call) -> None:
    """Checks the clips, then trains, fuses, evaluates, reports and exports. The same command resumes a stopped run."""
    run = harrec.train(**call.given)
    if run.metrics:
        folder = shlex.quote(str(run.run_dir))
        command = "timeline" if "timeline" in run.metrics else "predict"
        show(f"\nNext:\n  open {run.run_dir / 'report.html'} in a browser\n  harrec {command} --run_dir={folder} VIDEO")
    if call.settings.dataset == "demo":
        from harrec.data.demo import FOLDER

        clip = shlex.quote(str(call.settings.cache / FOLDER / "wave" / "actor00_0.mp4"))
        show(f"  harrec explain --run_dir={shlex.quote(str(run.run_dir))} {clip} --output=why.png")
        show("  harrec train --data_dir=YOUR_CLIPS --run_dir=runs/mine      # one folder a class")


def label(call: Call) -> None:
    """Opens a page on which you label a folder's recordings while a recogniser learns from you.

    --dataset imports annotations, --run_dir starts from a run, and --output is the .csv that holds the labels.
    """
    from harrec.app.server import serve
    from harrec.workflows.label.session import open_session

    folder, options = Path(call.inputs[0]).expanduser(), call.options
    with open_session(folder, call.given, call.output(".csv"), options.action_seconds or None) as session:
        serve(session, options.port, options.browser)


def check(call: Call) -> None:
    """Opens every clip, and shows the classes, groups, split, an estimate of time and disk, and every problem."""
    harrec.check(**call.given)
    show("No problems were found.")


def prepare(call: Call) -> None:
    """Fills the cache for training or, given videos and a run, for their timelines. It resumes if stopped."""
    from harrec.workflows.prepare import prepare

    beam_args = shlex.split(call.options.beam_args) if call.options.beam else None
    prepare(call.settings, call.inputs, beam_args)
    cache(call)


def predict(call: Call) -> int:
    """Labels videos, or all videos in folders. --output is .json or .csv. With no run it knows Kinetics-400."""
    from harrec.workflows.predict import find_videos, label_all, require_output

    output, videos = call.output(".json", ".csv"), find_videos(call.inputs)
    if output:
        require_output(output, videos)
    rows = label_all(call.recognizer(), videos, output)
    return int(any("error" in row for row in rows))


def evaluate(call: Call) -> None:
    """Scores a saved run on other labelled clips or annotated recordings. --output is a folder for the results."""
    harrec.evaluate(**call.given | {"run_dir": call.run_dir()}, output=call.options.output)


def export(call: Call) -> None:
    """Writes a run as a SavedModel or one ONNX file. --output is by default saved_model/ in the run, or model.onnx."""
    cache_flags = {name: value for name, value in call.given.items() if name.startswith("cache_")}
    output, format = call.options.output, call.options.format
    show(f"Wrote {harrec.export_run(call.run_dir(), output, call.settings.xla, format, **cache_flags)}")


def timeline(call: Call) -> int:
    """Finds the actions in untrimmed videos. --output is a folder, or .json, .csv, .vtt, .png, .eaf, .xlsx or .mp4."""
    from harrec.workflows.predict import find_videos

    output, videos = call.output(".json", ".csv", ".vtt", ".png", ".eaf", ".xlsx", ".mp4", ""), find_videos(call.inputs)
    if call.options.annotate and (output is None or output.suffix):
        raise HarrecError("--annotate needs --output to be a folder. For the video alone, use --output=NAME.mp4.")
    if output and output.suffix and len(videos) > 1:
        raise HarrecError(
            f"--output={output} can hold one timeline, and there are {len(videos)} videos. Name a folder."
        )
    recognizer, options = call.recognizer(), call.options
    from harrec.workflows.timelines import find_all

    return int(not find_all(recognizer, videos, output, options.annotate, options.window or None, options.hop or None))


def live(call: Call) -> None:
    """Labels a camera (by its number), a stream URL, or a file at its own pace, as JSON lines. Ctrl-C ends it."""
    recognizer = call.recognizer()
    from harrec.inference.live import watch

    with contextlib.suppress(KeyboardInterrupt):
        for line in watch(recognizer, call.inputs[0], call.options.window or None, call.options.hop or None):
            print(json.dumps(line), flush=True)


def explain(call: Call) -> None:
    """Draws frames, masks, flow, enhanced flow, and each stream's Grad-CAM and vote. --output is .png or .mp4."""
    output = call.output(".png", ".mp4", default="explanation.png")
    harrec.explain_video(call.recognizer(), call.inputs[0], output)
    show(f"Wrote {output}")


def features(call: Call) -> None:
    """Writes each stream's features as .npz, one row a clip or, with --window, a window. It needs no run."""
    from harrec.workflows.predict import find_videos

    output, videos = call.output(".npz", default="features.npz"), find_videos(call.inputs)
    assert output
    outputs = Outputs("features", videos)
    outputs.require(output)
    runtime.start()
    from harrec.inference import embeddings, people

    if call.given.get("run_dir"):
        recognizer = call.recognizer()
        extractors, finder = recognizer.wanted().extractors, people.finder_of(recognizer)
    else:
        extractors, finder = embeddings.untrained_extractors(call.settings), embeddings.untrained_finder(call.settings)
    window, hop = call.options.window or None, call.options.hop or None
    arrays = embeddings.extract(extractors, videos, window, hop, Cache(call.settings), finder)
    with outputs.file(output) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
    show(f"Wrote {output}")


def reproduce(call: Call) -> None:
    """Reruns paper 1's grid (--streams=rgb,flow) or paper 2's (--streams=resnet), and writes their tables."""
    grid = {name: getattr(call.options, name) for name in ("alphas", "pretraining", "dry_run")}
    folder = harrec.reproduce(**call.given, **grid)
    if not call.options.dry_run:
        show(f"The tables are in {folder}")


def cache(call: Call) -> None:
    """Shows the cache's size, or clears it."""
    store = Cache(call.settings)
    if call.options.clear:
        store.clear()
    sizes = store.sizes()
    rows = [*sorted(sizes.items()), ("total", sum(sizes.values()))]
    show(f"Cache: {store.folder}")
    show_table(("entries", "MB"), ((kind, f"{size / 1e6:,.1f}") for kind, size in rows))


@dataclasses.dataclass(frozen=True)
class Command:
    run: Callable[[Call], int | None]
    summary: str
    topics: tuple[str, ...]  # Which flags it takes.
    everyday: tuple[str, ...]  # Those of them that --help shows.
    inputs: str = ""  # As the help shows them: "..." for any number, and brackets if there may be none.

    @property
    def flags(self) -> list[str]:
        return [flag for flag, field in FIELDS.items() if field.metadata["topic"] in self.topics]


DATA = ("data_dir", "dataset", "group_pattern")
COMMANDS = {
    "label": Command(
        label,
        "Label recordings on a page that learns while you work",
        (*(topic for topic in TRAINING if topic != "run"), "label", "output"),
        ("dataset", "run_dir", "group_pattern", "subjects", "action_seconds", "port"),
        "FOLDER",
    ),
    "check": Command(check, "Find problems in labelled clips or recordings", TRAINING, DATA),
    "train": Command(
        train,
        "Train, evaluate and export a recogniser",
        TRAINING,
        (*DATA, "run_dir", "overwrite", "subjects", "background_class", "skip_unreadable"),
    ),
    "predict": Command(
        predict, "Give each clip one label", (*PREDICTING, "output"), ("run_dir", "output"), "VIDEO_OR_FOLDER..."
    ),
    "timeline": Command(
        timeline,
        "Find what happens when in long videos",
        (*PREDICTING, "windows", "timeline", "output"),
        ("run_dir", "output", "annotate"),
        "VIDEO_OR_FOLDER...",
    ),
    "live": Command(live, "Label a camera or a stream", (*PREDICTING, "windows"), ("run_dir", "hop"), "SOURCE"),
    "explain": Command(
        explain, "Draw where the recogniser looked", (*PREDICTING, "output"), ("run_dir", "output"), "VIDEO"
    ),
    "evaluate": Command(
        evaluate,
        "Score a run on other labelled footage",
        ("data", "folder", "cache", "precision", "output"),
        ("run_dir", "data_dir", "dataset", "output"),
    ),
    "export": Command(
        export,
        "Write a run as a SavedModel or an ONNX file",
        ("folder", "cache", "export", "format", "output"),
        ("run_dir", "format", "output"),
    ),
    "features": Command(
        features,
        "Write the networks' features for other tools",
        (*PREDICTING, "model", "resnet", "windows", "output"),
        ("run_dir", "streams", "window", "output"),
        "VIDEO_OR_FOLDER...",
    ),
    "prepare": Command(
        prepare,
        "Do the slow part ahead of training or timelines",
        (*TRAINING, "prepare"),
        ("data_dir", "dataset", "run_dir", "cache_dir"),
        "[VIDEO_OR_FOLDER...]",
    ),
    "reproduce": Command(
        reproduce,
        "Rerun either paper's experiments",
        (*TRAINING, "reproduce"),
        ("dataset", "data_dir", "download", "run_dir", "streams", "dry_run"),
    ),
    "cache": Command(cache, "Show or clear the stored features", ("cache", "clear"), ("clear", "cache_dir")),
}
