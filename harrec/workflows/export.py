"""Export a run's recogniser."""

from pathlib import Path

from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.outputs import Outputs, finish_moving
from harrec.core.runtime import Machine
from harrec.export.saved_model import write_saved_model
from harrec.inference.recognizer import Recognizer, load_recognizer
from harrec.runs.record import EXPORT_FILES, RUN_FILES, SAVED_MODEL


def export_into_run(run_dir: Path, xla: bool, cache: Cache) -> Path:
    """The caller holds the run folder's lock."""
    return _export(run_dir, RUN_FILES, run_dir / SAVED_MODEL, xla, cache)


def export_elsewhere(run_dir: Path, output: Path, xla: bool, cache: Cache) -> Path:
    """An earlier export is replaced, and whatever lies beside it stays."""
    outputs = Outputs("a SavedModel")
    is_other = output.is_dir() and not outputs.wrote_in(output) and any(output.glob("[!.]*"))
    if output.is_file() or (is_other and not (output / "saved_model.pb").exists()):
        raise HarrecError(f"{output} holds something other than a SavedModel. Choose another --output.")
    return _export(run_dir, outputs, output, xla, cache)


def export_onnx(run_dir: Path, output: Path, cache: Cache) -> Path:
    from harrec.export.onnx_file import write_onnx  # It needs an extra.

    outputs = Outputs("an ONNX model")
    outputs.require(output)
    recognizer = _exportable(run_dir, Machine("onnx", xla=False), cache)
    with outputs.file(output) as draft:
        write_onnx(recognizer, draft)
    return output


def _export(run_dir: Path, outputs: Outputs, folder: Path, xla: bool, cache: Cache) -> Path:
    finish_moving(folder)
    outputs.require(*(folder / name for name in EXPORT_FILES))
    recognizer = _exportable(run_dir, Machine(xla=False), cache)
    with outputs.folder(folder) as drafts:
        write_saved_model(recognizer, drafts, xla)
    return folder


def _exportable(run_dir: Path, machine: Machine, cache: Cache) -> Recognizer:
    """It is in float32, whatever the run trained in."""
    recognizer = load_recognizer(run_dir, machine, cache)
    recognizer.settings.require_exportable()
    return recognizer
