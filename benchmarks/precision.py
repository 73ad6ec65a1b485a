"""Labels and time in bfloat16 and float32: trained on UT-Interaction's set 1, and asked about set 2.

It takes a number of clips, since a processor that only emulates bfloat16 is slow.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import harrec
from benchmarks.assets import asset, trained_on, ut_clips
from harrec.core import runtime


def main(count: int = 60) -> None:
    runtime.start()
    paths, answers = sorted(asset("datasets/ut-interaction/segmented_set2").glob("*.avi"))[:count], {}
    print(f"--precision=auto is {runtime.this_machine('auto').policy} here")
    with tempfile.TemporaryDirectory() as folder:
        run = trained_on(ut_clips("set1"), Path(folder), precision="float32")
        for precision in ("float32", "bfloat16"):
            recognizer = harrec.load(
                run.run_dir, precision=precision, cache_limit_gb=0, cache_dir=Path(folder) / "empty"
            )
            recognizer.predict(paths[0])
            start = time.perf_counter()
            answers[precision] = np.array([list(recognizer.predict(path).probabilities.values()) for path in paths])
            print(f"{precision}: {(time.perf_counter() - start) / len(paths):.2f} s a clip", flush=True)
    full, half = answers.values()
    same = np.sum(full.argmax(1) == half.argmax(1))
    print(f"{same} of {len(paths)} labels agree; probabilities differ by at most {np.abs(full - half).max():.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
