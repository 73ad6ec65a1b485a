"""The ONNX file and the SavedModel, beside `predict`. Takes the folders of runs.

The ONNX file runs in a new environment, which holds only onnxruntime, av and numpy.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np

import harrec
from benchmarks.assets import asset

VIDEOS = (
    "datasets/ucf101/UCF-101/CricketShot/v_CricketShot_g04_c01.avi",
    "datasets/ut-interaction/segmented_set2/1_11_2.avi",
    "datasets/weizmann/jack/moshe_jack.avi",
    "videos/mmaction2_test.mp4",
    "videos/mmaction2_demo_arm_wrestling.mp4",
)
ROUNDS = 3
LOADERS = {
    "ONNX": """
import onnxruntime
model = onnxruntime.InferenceSession("model.onnx")
serve = lambda **inputs: model.run(["probabilities"], inputs)[0]
""",
    **{
        signature: f"""
import tensorflow as tf
model = tf.saved_model.load("saved_model")
serve = lambda **inputs: model.signatures["{signature}"](**inputs)["probabilities"].numpy()
"""
        for signature in ("serving_default", "serving_xla")
    },
}
ANSWERING = """
import json, sys, time
answers = []
for frames, fps in map(read_frames, sys.argv[1:]):
    began = time.perf_counter()
    answers.append([serve(frames=frames, fps=fps).tolist(), time.perf_counter() - began])
print(json.dumps(answers))
"""


def run(python: Path | str, code: str, folder: Path, *arguments: Path) -> tuple[float, str]:
    """Returns the seconds of the whole process, and what it printed."""
    began, environment = time.perf_counter(), os.environ | {"PYTHONPATH": ""}
    done = subprocess.run(
        [python, "-c", code, *arguments], cwd=folder, env=environment, capture_output=True, check=True
    )
    return time.perf_counter() - began, done.stdout.decode()


def compare(run_dir: Path, bare_python: Path, folder: Path) -> None:
    harrec.export_run(run_dir, folder / "model.onnx")
    harrec.export_run(run_dir, folder / "saved_model")
    print(f"== {run_dir.name}: the ONNX file has {(folder / 'model.onnx').stat().st_size / 1e6:.0f} MB")
    paths = list(map(asset, VIDEOS))
    reader = re.findall(r"```python\n(.*?)```", Path("docs/deploying.md").read_text(), re.DOTALL)[0]
    recognizers = {precision: harrec.load(run_dir, precision=precision) for precision in ("float32", "auto")}
    predicted = {
        precision: np.array([list(each.predict(path).probabilities.values()) for path in paths])
        for precision, each in recognizers.items()
    }
    for name, loader in LOADERS.items():
        python, code = bare_python if name == "ONNX" else sys.executable, reader + loader + ANSWERING
        first = min(run(python, code, folder, paths[0])[0] for _ in range(ROUNDS if name == "ONNX" else 1))
        probabilities, seconds = zip(*json.loads(run(python, code, folder, *paths, *paths)[1]), strict=True)
        gaps = {key: np.abs(each - probabilities[: len(paths)]).max(1).round(4) for key, each in predicted.items()}
        print(
            f"== {name}: first answer {first:.2f} s; later {np.round(seconds[len(paths) :], 2)} s; from predict {gaps}"
        )
    importing = min(run(sys.executable, "import tensorflow", folder)[0] for _ in range(ROUNDS))
    print(f"== import tensorflow: {importing:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(Path(scratch) / "bare", with_pip=True)
        bare = Path(scratch) / "bare/bin/python"
        subprocess.run([bare, "-m", "pip", "install", "-q", "onnxruntime", "av", "numpy"], check=True)
        for number, each in enumerate(sys.argv[1:]):
            compare(Path(each), bare, Path(scratch) / str(number))
