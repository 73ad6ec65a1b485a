"""What `import harrec` offers. Keywords are the flags' names. Bad input raises `HarrecError`."""

import contextlib
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from harrec import overview, run_folder, run_record, runtime
from harrec.cache import Cache
from harrec.datasets.check import Inspection, inspect
from harrec.datasets.probing import decode_fingerprints
from harrec.errors import HarrecError
from harrec.flagfile import flags_from, settings_from
from harrec.options import Options
from harrec.outputs import Outputs
from harrec.settings import Settings
from harrec.training.hosts import this_host

if TYPE_CHECKING:
    from harrec.experiment import Run
    from harrec.recognizer import Recognizer, Source
    from harrec.timeline import Timeline

Place = str | os.PathLike[str]


def check(flagfile: Place | None = None, **flags: Any) -> Inspection:
    """Opens every clip, prints what a run would do, and raises one error that lists every problem."""
    settings = settings_from(flagfile, flags)
    inspection = inspect(settings)
    overview.show_inspection(inspection, settings)
    inspection.require()
    return inspection


def train(flagfile: Place | None = None, **flags: Any) -> "Run":
    """Checks, prepares, trains, fuses, evaluates, reports and exports. Keywords override the flagfile."""
    settings = run_folder.settings_for(flags_from(flagfile, flags))
    if settings.export:
        settings.require_exportable()
    this_host(settings.trusted_network)
    inspection = check(**settings.as_dict())
    runtime.start()
    from harrec import experiment

    assert inspection.protocol
    run = experiment.train(settings, inspection.dataset, inspection.protocol)
    if run.metrics:
        overview.show_results(run.metrics)
    return run


def reproduce(flagfile: Place | None = None, **flags: Any) -> Path:
    """Writes paper 2's tables for --streams=resnet and paper 1's for rgb,flow. Returns their folder."""
    grid = Options.create(**{name: flags.pop(name) for name in ("alphas", "pretraining", "dry_run") if name in flags})
    settings = run_folder.settings_for(flags_from(flagfile, flags))
    if settings.streams not in (("resnet",), ("rgb", "flow")):
        raise HarrecError("reproduce needs --streams=rgb,flow for paper 1, or --streams=resnet for paper 2.")
    inspection = check(**settings.as_dict())
    runtime.start()
    from harrec.reproduction import paper1, paper2

    (paper2 if settings.streams == ("resnet",) else paper1).reproduce(settings, inspection, grid)
    return Path(settings.run_dir) / run_record.TABLES


def load(run_dir: Place | None = None, **flags: Any) -> "Recognizer":
    """A run's recogniser or, with no run, Kinetics' own. It takes `precision`, and without a run `rgb_weights`."""
    settings = Settings.create(**flags)
    if run_dir:
        run_record.require_model(Path(run_dir))
    runtime.start()
    from harrec import kinetics, saving

    machine = runtime.this_machine(settings.precision)
    return saving.load(Path(run_dir), machine) if run_dir else kinetics.kinetics_recognizer(settings, machine)


def evaluate(run_dir: Place, output: Place | None = None, **flags: Any) -> dict[str, Any]:
    """Scores a saved run on other labelled clips. `output` is a folder for metrics.json and predictions.csv."""
    settings = Settings.create(**flags)
    run_record.require_model(Path(run_dir))
    scores = Outputs("an evaluation", inputs=[Path(settings.dataset)])
    if output:
        if (Path(output) / run_record.RECORD).exists():
            raise HarrecError(f"--output={output} is a run folder, whose results would be lost. Choose another.")
        scores.require(Path(output) / run_record.METRICS, Path(output) / run_record.PREDICTIONS)
    inspection = inspect(
        settings,
        split=bool(settings.splits),
        fingerprints=functools.partial(decode_fingerprints, cache=Cache(settings)),
        fallback_pattern=run_record.read_record(Path(run_dir)).settings["group_pattern"],
    )
    overview.show_notes(inspection)
    inspection.require()
    recognizer = load(run_dir, precision=settings.precision)
    from harrec import evaluation

    with scores.folder(Path(output)) if output else contextlib.nullcontext() as drafts:
        metrics = evaluation.evaluate(recognizer, Path(run_dir), inspection, drafts)
    overview.show_results(metrics)
    return metrics


def export_run(run_dir: Place, output: Place | None = None, xla: bool = True) -> Path:
    """Writes a run's SavedModel, by default to its saved_model/."""
    run_record.require_model(Path(run_dir))
    runtime.start()
    from harrec import export

    own = Path(run_dir) / run_record.SAVED_MODEL
    if output and Path(output).resolve() != own.resolve():
        return export.export_elsewhere(Path(run_dir), Path(output), xla)
    with run_folder.locked(Path(run_dir)):
        return export.export_into_run(Path(run_dir), xla)


def find_actions(recognizer: "Recognizer", video: "Source", fps: float = 25.0, **flags: Any) -> "Timeline":
    """The timeline of an untrimmed video. It takes `window` and `hop`."""
    from harrec import timeline
    from harrec.recognizer import as_video

    options = Options.create(**flags)
    return timeline.build(recognizer, as_video(video, fps), options.window, options.hop)


def explain_video(recognizer: "Recognizer", video: "Source", output: Place, fps: float = 25.0) -> None:
    """Writes a .png or .mp4 of the frames, masks, flow, enhanced flow, and each stream's Grad-CAM and vote."""
    from harrec import explanation
    from harrec.recognizer import as_video

    if Path(output).suffix.lower() not in (".png", ".mp4"):
        raise HarrecError(f"{output} must end in .png or .mp4.")
    inputs = [Path(video)] if isinstance(video, str | os.PathLike) else []
    with Outputs("an explanation", inputs).file(Path(output)) as draft:
        explanation.explain(recognizer, as_video(video, fps), draft)


def extract_features(recognizer: "Recognizer", videos: Sequence["Source"], **flags: Any) -> dict[str, np.ndarray]:
    """Each stream's features, one row a clip or, with `window`, one a window. See docs/commands.md for the names."""
    from harrec import embeddings

    options = Options.create(**flags)
    return embeddings.extract(recognizer.streams, videos, options.window, options.hop)


def tvl1(grey_frames: ArrayLike) -> np.ndarray:
    """Grey frames `[T, H, W]` in 0..255 to float32 flow `[T-1, H, W, 2]` in pixels, x then y."""
    frames = np.asarray(grey_frames, np.float32)
    if frames.ndim != 3 or not frames.size or max(frames.shape[1:]) > 8192 or not np.isfinite(frames).all():
        raise HarrecError(f"tvl1 takes finite grey frames [T, H, W] of up to 8192 a side, not {list(frames.shape)}.")
    if len(frames) == 1:
        return np.zeros((0, *frames.shape[1:], 2), np.float32)
    runtime.start()
    from harrec.motion import flow

    return flow.traced_tvl1(runtime.this_machine("float32"))(frames[:-1], frames[1:]).numpy()


def enhance_flow(flow: Any, mask: Any, alpha: float = 0.1) -> Any:
    """Paper 1's equation 1 on uint8 flow `[..., 2]` and a bool mask `[...]`. Gives a tensor, so it works in graphs."""
    runtime.start()
    import tensorflow as tf

    from harrec.motion import enhancement

    flow, mask = tf.convert_to_tensor(flow), tf.cast(mask, tf.bool)
    if flow.dtype != tf.uint8 or not flow.shape.is_compatible_with(mask.shape.concatenate([2])):
        raise HarrecError(
            f"enhance_flow takes uint8 flow [..., 2] and a mask [...], not {flow.shape} and {mask.shape}."
        )
    return enhancement.enhance_flow(flow, mask, Settings.create(alpha=alpha).enhancement)
