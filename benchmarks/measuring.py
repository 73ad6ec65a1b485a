"""Time calls and processes side by side."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path


def race(title: str, contenders: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Warms each up, then runs them in turn. Prints and returns each one's best seconds; the first is ours."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, function in contenders.items():
            start = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - start)
    best = {name: min(each[1:] or each) for name, each in times.items()}
    ours = next(iter(best.values()))
    print(f"{title}: " + "; ".join(f"{name} {s:.4g} s ({s / ours:.2f}x)" for name, s in best.items()), flush=True)
    return best


def process(*arguments: object, folder: Path | None = None) -> tuple[float, float]:
    """Runs Python with these arguments, in `folder`. Returns its seconds and its peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
