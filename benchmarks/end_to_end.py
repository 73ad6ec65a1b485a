"""From a video file to a label, beside the usual recipe, warm and cold. Given a video, it runs only that recipe."""

import functools
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset, trained_on, ut_clips
from benchmarks.measuring import process, race
from harrec.core import runtime
from harrec.core.programs import CALLS_BEFORE_BINDING

VIDEOS = (
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
)
LIKE_THE_FIRST = "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g24_c01.avi"
RECIPES = {
    "defaults": {"precision": "auto"},
    # As the usual recipe: flow and masks for every frame at full size, one view, and both networks at 224 in float32.
    "same networks": {"precision": "float32", "flow_weights": "none", "finetune": "Mixed_5c", "epochs": 1},
}


def usual_recipe() -> Callable[[Path], None]:
    """OpenCV's TV-L1, DeepLab frame by frame and plain float32 I3D, on 32 frames of 224 x 224 and on every core."""
    import tensorflow as tf

    from benchmarks.tflite import segmenter
    from harrec.networks.i3d import I3D

    segment, solver = segmenter(), cv2.optflow.DualTVL1OpticalFlow.create()
    networks = [tf.function(I3D(channels, path="plain"), autograph=False) for channels in (3, 2)]

    def recognize(path: Path) -> None:
        video = all_frames(path)
        first = np.linspace(0, len(video) - 3, 32).astype(int)
        frames, later = (np.stack([cv2.resize(video[i], (224, 224)) for i in each]) for each in (first, first + 2))
        grey = [[cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in each] for each in (frames, later)]
        flow = np.stack([solver.calc(a, b, None) for a, b in zip(*grey, strict=True)])
        flow *= 1 + np.float32(0.1) * segment(frames)[..., None]
        for network, clip in zip(networks, (np.float32(frames) / 127.5 - 1, flow / 20), strict=True):
            network(clip[None])

    return recognize


def compare(scratch: Path) -> None:
    import tensorflow as tf

    clips = [clip for clip in ut_clips("set1") if clip.group in ("1", "2", "3") and clip.label in ("hug", "kick")]
    runs = {name: trained_on(clips, scratch / name, **flags).run_dir for name, flags in RECIPES.items()}
    unstored = {"cache_dir": scratch / "no cache", "cache_limit_gb": 0}
    contenders = {
        name: harrec.load(runs[name], precision=RECIPES[name]["precision"], **unstored).predict for name in runs
    }
    serve = tf.saved_model.load(harrec.export_run(runs["defaults"])).signatures["serving_xla"]
    contenders["defaults, SavedModel"] = lambda path: serve(frames=all_frames(path), fps=tf.constant(30.0))
    paths = list(map(asset, VIDEOS))
    for each in contenders.values():  # A recogniser reaches its full speed after a few clips.
        for _ in range(CALLS_BEFORE_BINDING):
            each(paths[0])
    contenders["usual recipe"] = usual_recipe()
    for path in paths:
        race(f"Warm, {path.name}", {name: functools.partial(each, path) for name, each in contenders.items()}, 1)

    cold = {"usual recipe": process("-m", "benchmarks.end_to_end", paths[0])[0]}
    for name, run_dir in runs.items():
        flags = (
            f"--run_dir={run_dir}",
            f"--precision={RECIPES[name]['precision']}",
            f"--cache_dir={scratch / name}/cache",
        )
        for state, path in {"empty cache": paths[0], "graphs stored": asset(LIKE_THE_FIRST)}.items():
            cold[f"{name}, {state}"] = process("-m", "harrec.main", "predict", path, *flags)[0]
    print("Cold, whole process: " + "; ".join(f"{name} {seconds:.1f} s" for name, seconds in cold.items()))


if __name__ == "__main__":
    runtime.start()
    if sys.argv[1:]:
        usual_recipe()(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder))
