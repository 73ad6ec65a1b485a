"""What `import harrec` offers. Keywords are the flags' names. Bad input raises `HarrecError`."""

import contextlib
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from harrec.core import runtime
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.options import Options
from harrec.core.outputs import Outputs
from harrec.core.settings import PAPER1_STREAMS, PAPER2_STREAMS, Settings
from harrec.runs.flagfile import flags_from, settings_from
from harrec.runs.record import METRICS, PREDICTIONS, RECORD, SAVED_MODEL, TABLES, read_record, require_model

if TYPE_CHECKING:
    from harrec.data.check import Inspection
    from harrec.extraction.footage import Source
    from harrec.inference.recognizer import Recognizer
    from harrec.inference.timeline import Timeline
    from harrec.workflows.train import Run

Place = str | os.PathLike[str]


def check(flagfile: Place | None = None, **flags: Any) -> "Inspection":
    """Opens every clip, prints what a run would do, and raises one error that lists every problem.

    Args:
        flagfile: A file of flags, which the keywords override.
        **flags: Those of `harrec train`.

    Returns:
        The usable `dataset`, its `protocol`, and `notes` on what is worth knowing.

    Example:
        >>> harrec.check(data_dir="clips").dataset.classes
        ('clap', 'wave')
    """
    from harrec.workflows.check import check

    return check(settings_from(flagfile, flags))


def train(flagfile: Place | None = None, **flags: Any) -> "Run":
    """Checks the clips, then trains, fuses, evaluates, reports and exports. The same call resumes a stopped run.

    Args:
        flagfile: A file of flags, which the keywords override.
        **flags: Those of `harrec train`. It needs `run_dir`, and `data_dir` or `dataset`.

    Returns:
        The `run_dir`, its `metrics` as in metrics.json, and `load()`, which gives the recogniser.

    Example:
        >>> run = harrec.train(data_dir="clips", run_dir="runs/mine")
        >>> run.metrics["top1"]
        0.95
    """
    from harrec.networks.sources import detector_needs
    from harrec.reporting.overview import show_results
    from harrec.runs.folder import settings_for
    from harrec.streams.catalog import fetch_weights
    from harrec.training.hosts import this_host
    from harrec.workflows.check import first_look

    settings = settings_for(flags_from(flagfile, flags))
    if settings.export:
        settings.require_exportable()
    this_host(settings.trusted_network)
    cache = Cache(settings)
    survey, inspection = first_look(settings, cache)
    fetch_weights(settings, detector_needs(settings))
    runtime.start()
    from harrec.workflows.train import train

    run = train(settings, survey, inspection, cache)
    if run.metrics:
        show_results(run.metrics)
    return run


def reproduce(flagfile: Place | None = None, **flags: Any) -> Path:
    """Reruns paper 1's grid for `streams="rgb,flow"`, or paper 2's for `streams="resnet"`.

    Args:
        flagfile: A file of flags, such as those in flags/, which the keywords override.
        **flags: Those of `harrec reproduce`.

    Returns:
        The folder that holds the tables.

    Example:
        >>> harrec.reproduce("flags/paper2_kth.flags", data_dir="kth", run_dir="runs/kth")
        PosixPath('runs/kth/tables')
    """
    from harrec.runs.folder import settings_for
    from harrec.training.hosts import this_host

    grid = Options.create(**{name: flags.pop(name) for name in ("alphas", "pretraining", "dry_run") if name in flags})
    settings = settings_for(flags_from(flagfile, flags))
    if settings.streams not in (PAPER1_STREAMS, PAPER2_STREAMS):
        raise HarrecError("reproduce needs --streams=rgb,flow for paper 1, or --streams=resnet for paper 2.")
    if settings.learn_from == "recordings":
        raise HarrecError("The papers classify clips. Drop --learn_from=recordings.")
    if settings.subjects == "people":
        raise HarrecError("The papers classify whole pictures. Drop --subjects=people.")
    settings = settings.replace(learn_from="clips")
    if not grid.dry_run:
        this_host(settings.trusted_network)
    inspection = check(**settings.as_dict())
    runtime.start()
    from harrec.workflows import paper1, paper2

    (paper1 if settings.streams == PAPER1_STREAMS else paper2).reproduce(settings, inspection, grid)
    return Path(settings.run_dir) / TABLES


def load(run_dir: Place | None = None, **flags: Any) -> "Recognizer":
    """Loads a run's recogniser or, with no run, the one that knows Kinetics' 400 classes.

    Args:
        run_dir: A folder that `train` made.
        **flags: `precision` and `cache_dir` and, without a run, `rgb_weights` and the three that choose subjects.

    Returns:
        A recogniser, with its `classes` and `predict`. That of a run with `subjects="people"` also has `find_people`.

    Example:
        >>> harrec.load("runs/mine").predict("new.mp4").label
        'wave'
    """
    settings = Settings.create(**flags)
    if run_dir:
        require_model(Path(run_dir))
    runtime.start()
    machine = runtime.this_machine(settings.precision)
    if not run_dir:
        from harrec.inference.kinetics import kinetics_recognizer

        return kinetics_recognizer(settings, machine)
    from harrec.inference.people import load_run

    return load_run(Path(run_dir), machine, Cache(settings))


def evaluate(run_dir: Place, output: Place | None = None, **flags: Any) -> dict[str, Any]:
    """Scores a saved run on other labelled clips, and changes nothing in it.

    Args:
        run_dir: A folder that `train` made.
        output: A folder for metrics.json and predictions.csv and, for recordings, timelines.html.
        **flags: Those of `harrec evaluate`. It needs `data_dir` or `dataset`.

    Returns:
        What metrics.json holds.

    Example:
        >>> harrec.evaluate("runs/mine", data_dir="other_clips")["top1"]
        0.9
    """
    from harrec.reporting.ethogram import PAGE
    from harrec.reporting.overview import show_notes, show_results
    from harrec.workflows.check import inspect, second_look, survey_people

    settings = Settings.create(**flags)
    require_model(Path(run_dir))
    scores = Outputs("an evaluation", inputs=[Path(settings.dataset)])
    if output:
        if (Path(output) / RECORD).exists():
            raise HarrecError(f"--output={output} is a run folder, whose results would be lost. Choose another.")
        scores.require(Path(output) / METRICS, Path(output) / PREDICTIONS)
    saved = Settings().as_dict() | read_record(Path(run_dir)).settings
    settings = settings.replace(subjects=saved["subjects"], subject_class=saved["subject_class"])
    split, pattern = bool(settings.splits), saved["group_pattern"]
    inspection = inspect(settings, split, pattern)
    show_notes(inspection.notes)
    inspection.require()
    if output and inspection.dataset.is_timelines:
        scores.require(Path(output) / PAGE)
    recognizer = load(run_dir, **flags)
    from harrec.inference.people import finder_of
    from harrec.workflows.evaluate import evaluate

    if finder := finder_of(recognizer):
        inspection = second_look(survey_people(finder, settings, split, pattern), inspection, settings, split)
    with scores.folder(Path(output)) if output else contextlib.nullcontext() as drafts:
        metrics = evaluate(recognizer, Path(run_dir), inspection, drafts, settings.skip_unreadable)
    show_results(metrics)
    return metrics


def export_run(
    run_dir: Place, output: Place | None = None, xla: bool = True, format: str = "auto", **flags: Any
) -> Path:
    """Writes a run's recogniser as a SavedModel, or as one ONNX file.

    Args:
        run_dir: A folder that `train` made.
        output: The SavedModel's folder, by default the run's saved_model/. Or the ONNX file, by default model.onnx.
        xla: Whether to give a SavedModel the signatures that are quicker, but need XLA.
        format: "saved_model" or "onnx". By default it is "onnx" if `output` ends so.
        **flags: `cache_dir`.

    Returns:
        The folder or the file.

    Example:
        >>> harrec.export_run("runs/mine", "served/1")
        PosixPath('served/1')
        >>> harrec.export_run("runs/mine", "mine.onnx")
        PosixPath('mine.onnx')
    """
    cache, onnx_file = Cache(Settings.create(**flags)), _onnx_file(Options.create(format=format).format, output)
    require_model(Path(run_dir))
    runtime.start()
    from harrec.runs.folder import locked
    from harrec.workflows.export import export_elsewhere, export_into_run, export_onnx

    if onnx_file:
        return export_onnx(Path(run_dir), onnx_file, cache)
    if output and Path(output).resolve() != (Path(run_dir) / SAVED_MODEL).resolve():
        return export_elsewhere(Path(run_dir), Path(output), xla, cache)
    with locked(Path(run_dir)):
        return export_into_run(Path(run_dir), xla, cache)


def find_actions(recognizer: "Recognizer", video: "Source", fps: float = 25.0, **flags: Any) -> "Timeline":
    """Finds the actions in an untrimmed video.

    Args:
        recognizer: What `load` gives.
        video: A video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]`.
        fps: The rate of frames that are given as an array.
        **flags: `window` and `hop`, in seconds.

    Returns:
        `segments` that cover the video in order, each with `label`, `confidence`, `unknown`, and `[start, end)` in
        seconds on the player's clock; and the `windows` that the recogniser was asked about. For a run with
        `subjects="people"`, the segments cover each person's time and name their `subject`, and `people` holds each
        one's own timeline with its `track`.

    Example:
        >>> [(s.start, s.label) for s in harrec.find_actions(recognizer, "long.mp4").segments]
        [(0.0, 'unknown'), (3.2, 'wave')]
    """
    from harrec.extraction.footage import Footage
    from harrec.inference import timeline

    options = Options.create(**flags)
    return timeline.build(
        recognizer, Footage.of(video, recognizer.cache, fps), options.window or None, options.hop or None
    )


def explain_video(recognizer: "Recognizer", video: "Source", output: Place, fps: float = 25.0) -> None:
    """Draws a clip's frames, masks, flow and enhanced flow, and each stream's vote with its Grad-CAM.

    For a run with `subjects="people"`, it shows the main person.

    Args:
        recognizer: What `load` gives.
        video: A video file, a folder of numbered images, or uint8 RGB frames `[T, H, W, 3]`.
        output: The .png or .mp4 file to write.
        fps: The rate of frames that are given as an array.

    Example:
        >>> harrec.explain_video(recognizer, "new.mp4", "why.png")
    """
    from harrec.extraction.footage import Footage
    from harrec.inference.explanation import explain
    from harrec.inference.people import finder_of, main_person
    from harrec.reporting.seen import write_explanation

    if Path(output).suffix.lower() not in (".png", ".mp4"):
        raise HarrecError(f"{output} must end in .png or .mp4.")
    inputs = [Path(video)] if isinstance(video, str | os.PathLike) else []
    with Outputs("an explanation", inputs).file(Path(output)) as draft:
        footage = Footage.of(video, recognizer.cache, fps)
        if finder := finder_of(recognizer):
            if not (people := finder.find(footage)):
                raise HarrecError(f"Nobody is in view in {footage.path or 'these frames'}. Explain another video.")
            footage = main_person(people)
        write_explanation(explain(recognizer, footage), draft)


def extract_features(recognizer: "Recognizer", videos: Sequence["Source"], **flags: Any) -> dict[str, np.ndarray]:
    """Gives each stream's features, for other tools.

    Args:
        recognizer: What `load` gives.
        videos: Video files, folders of numbered images, or uint8 RGB frames `[T, H, W, 3]` at 25 a second.
        **flags: `window` and `hop`, in seconds. Without them, each video gives one row.

    Returns:
        "path", "start" and "end", `[N]`, and `[N, D]` under each stream's name. For a run with `subjects="people"`,
        each person has their own rows, and "subject" names them.

    Example:
        >>> harrec.extract_features(recognizer, ["a.mp4", "b.mp4"])["rgb"].shape
        (2, 1024)
    """
    from harrec.inference import embeddings
    from harrec.inference.people import finder_of

    options, extractors = Options.create(**flags), recognizer.wanted().extractors
    window, hop = options.window or None, options.hop or None
    return embeddings.extract(extractors, videos, window, hop, recognizer.cache, finder_of(recognizer))


def tvl1(grey_frames: ArrayLike, quick: bool = False) -> np.ndarray:
    """Computes TV-L1 optical flow from each frame to the next.

    Args:
        grey_frames: `[T, H, W]` in 0..255.
        quick: Whether to take fewer steps, as `--flow=tvl1_quick` does.

    Returns:
        float32 `[T-1, H, W, 2]` in pixels, x then y.

    Example:
        >>> harrec.tvl1(np.zeros((3, 120, 160))).shape
        (2, 120, 160, 2)
    """
    frames = np.asarray(grey_frames, np.float32)
    if frames.ndim != 3 or not frames.size or max(frames.shape[1:]) > 8192 or not np.isfinite(frames).all():
        raise HarrecError(f"tvl1 takes finite grey frames [T, H, W] of up to 8192 a side, not {list(frames.shape)}.")
    if len(frames) == 1:
        return np.zeros((0, *frames.shape[1:], 2), np.float32)
    runtime.start()
    from harrec.perception import flow

    solve = flow.traced_solver("tvl1_quick" if quick else "tvl1", runtime.this_machine("float32"))
    return solve(frames[:-1], frames[1:]).numpy()


def enhance_flow(flow: Any, mask: Any, alpha: float = 0.1) -> Any:
    """Applies paper 1's equation 1. It is made of TensorFlow ops, so it works in graphs.

    Args:
        flow: uint8 `[..., 2]`, in which 128 is no motion.
        mask: bool `[...]`, true in the foreground.
        alpha: The strength, from 0 to 1.

    Returns:
        A uint8 tensor of the flow's shape.

    Example:
        >>> harrec.enhance_flow(np.uint8([[140, 100]]), [True]).numpy()
        array([[154,  90]], dtype=uint8)
    """
    runtime.start()
    import tensorflow as tf

    from harrec.perception import enhancement

    flow, mask = tf.convert_to_tensor(flow), tf.cast(mask, tf.bool)
    if flow.dtype != tf.uint8 or not flow.shape.is_compatible_with(mask.shape.concatenate([2])):
        raise HarrecError(
            f"enhance_flow takes uint8 flow [..., 2] and a mask [...], not {flow.shape} and {mask.shape}."
        )
    return enhancement.enhance_flow(flow, mask, Settings.create(alpha=alpha).enhancement)


def _onnx_file(format: str, output: Place | None) -> Path | None:
    """Where an export goes if it is in ONNX."""
    is_named_so = Path(output or "").suffix.lower() == ".onnx"
    if format != "onnx" and not is_named_so:
        return None
    if format == "saved_model" or (output and not is_named_so):
        raise HarrecError(f"--output={output} does not suit --format={format}. Only an ONNX file ends in .onnx.")
    if not importlib.util.find_spec("onnx"):
        raise HarrecError("Exporting to ONNX needs harrec's onnx extra. Run: pip install onnx")
    return Path(output or "model.onnx")
