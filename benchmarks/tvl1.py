"""TV-L1 beside OpenCV's DualTVL1 at 340x256, per CPU-second, on real video and on known motion."""

import time

import cv2
import numpy as np

import harrec
from benchmarks.assets import all_frames, asset
from harrec.core import runtime

VIDEOS = (
    "datasets/ucf101/UCF-101/CricketShot/v_CricketShot_g04_c01.avi",
    "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g24_c01.avi",
    "datasets/hmdb51/hmdb51_org/wave/TrumanShow_wave_f_nm_np1_fr_med_26.avi",
    "datasets/ut-interaction/segmented_set1/13_3_2.avi",
    "videos/mmaction2_demo_arm_wrestling.mp4",
    "videos/mmaction2_test.mp4",
)
# Limbs that move far against a plain background, where any two solvers differ most.
HARD = (
    "datasets/weizmann/run/lena_run.avi",
    "datasets/weizmann/jack/moshe_jack.avi",
    "datasets/ut-interaction/segmented_set2/1_11_2.avi",
)
PLACES = (0.2, 0.4, 0.6, 0.8)
GRID = np.stack(np.meshgrid(np.arange(340), np.arange(256)), -1).astype(np.float32)


def grey_pairs(name: str) -> list[np.ndarray]:
    frames = [cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (340, 256)) for frame in all_frames(asset(name))]
    return [np.stack(frames[int(place * len(frames)) :][:2]) for place in PLACES]


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return cv2.remap(image.astype(np.float32), GRID + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def length(flow: np.ndarray) -> float:
    return float(np.linalg.norm(flow, axis=-1).mean())


def opencv(pair: np.ndarray) -> np.ndarray:
    return cv2.optflow.DualTVL1OpticalFlow.create().calc(*pair, None)


def compare(pair: np.ndarray) -> list[float]:
    flows, seconds = [], []
    for solve in (lambda: harrec.tvl1(pair)[0], lambda: opencv(pair)):
        start = time.process_time()
        flows.append(solve())
        seconds.append(time.process_time() - start)
    ours, theirs = np.clip(flows, -20, 20)
    errors = [np.abs(warp(pair[1], flow) - pair[0]).mean() for flow in flows]
    return [*seconds, length(ours - theirs), length(theirs), *errors]


def show(name: str, rows: list[list[float]]) -> None:
    ours, theirs, distance, size, our_error, their_error = np.mean(rows, 0)
    print(
        f"{name[-36:]:36} {1000 * ours:5.1f} ms, OpenCV {1000 * theirs:5.0f} ms: {theirs / ours:4.0f}x; distance "
        f"{distance:.3f} of {size:.2f} px = {distance / size:.3f}; warping {our_error:.3f}, OpenCV {their_error:.3f}"
    )


def main() -> None:
    runtime.start()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    cv2.setNumThreads(1)
    pairs = {name: grey_pairs(name) for name in VIDEOS}
    harrec.tvl1(pairs[VIDEOS[0]][0])
    rows = {name: [compare(pair) for pair in each] for name, each in pairs.items()}
    for name, each in (rows | {"all": [row for video in rows.values() for row in video]}).items():
        show(name, each)
    for name in HARD:
        show(name, [compare(pair) for pair in grey_pairs(name)])
    for size in (1, 4, 8, 12):
        truth = (size * (np.sin(GRID[..., ::-1] / 60) * 0.5 + [0.8, -0.4])).astype(np.float32)
        known = [np.stack([np.rint(warp(each[0][0], truth)).astype(np.uint8), each[0][0]]) for each in pairs.values()]
        errors = [[length(flow - truth) for flow in (harrec.tvl1(pair)[0], opencv(pair))] for pair in known[::2]]
        print("known motion of {:.1f} px: error {:.3f}, OpenCV {:.3f}".format(length(truth), *np.mean(errors, 0)))


if __name__ == "__main__":
    main()
