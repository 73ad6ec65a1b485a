"""How quickly the labelling page answers, in Chromium.

python -m benchmarks.labelling_speed SCRATCH

The long recordings have five tiny frames a second. Their features are those of a real recording, repeated with noise.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

from benchmarks.assets import asset, real_weights
from benchmarks.labelling import read_passages
from harrec.app.server import serving
from harrec.labelling.labels import Span, View
from harrec.labelling.passages import Passage
from harrec.video.writer import write_video
from harrec.workflows.label.session import Session, open_session
from tests.browsing import Tab, chromium, labelling
from tests.making import flags

FPS, CLASSES, SPANS_AN_HOUR, ROUNDS = 5, 8, 500, 7
SCROLL = """async () => {
    const [lanes, gaps] = [document.getElementById("lanes"), []];
    let before = await new Promise(requestAnimationFrame);
    for (let i = 0; i < 300; i++) {
        lanes.dispatchEvent(new WheelEvent("wheel", { deltaX: i % 100 < 50 ? 2 : -2, cancelable: true }));
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - before);
        before = now;
    }
    return gaps;
}"""


def opening(browser: Browser, scratch: Path) -> None:
    """From the command to the first frame on the page, with an empty cache, while the pass starts."""
    seconds = []
    for _ in range(3):
        shutil.rmtree(scratch / "empty cache", ignore_errors=True)
        given = flags(**real_weights(), cache_dir=scratch / "empty cache", output=scratch / "falls.csv")
        began = time.perf_counter()
        with labelling(asset("datasets/falls"), *given) as (_, address):
            tab = Tab(browser, address)
            seconds.append(time.perf_counter() - began)
            tab.page.close()
    print(f"== From the command to the first frame: {np.median(seconds):.2f} s, at most {max(seconds):.2f}")


def real_passage(scratch: Path) -> np.ndarray:
    (scratch / "real").mkdir(exist_ok=True)
    shutil.copy(asset("videos/nasa_13013.mp4"), scratch / "real")
    features = read_passages(scratch / "real")[0].features
    return np.resize(features, (128, features.shape[1]))


def long_recording(folder: Path, hours: int) -> Path:
    if not (folder / "long.mp4").exists():
        frames = np.random.default_rng(0).integers(0, 256, (100, 16, 16, 3), np.uint8)
        write_video(folder / "long.mp4", ((i / FPS, frames[i % 100]) for i in range(hours * 3600 * FPS)), FPS)
    return folder


def fill(session: Session, hours: int, features: np.ndarray) -> None:
    """Half of the time gets labels."""
    random, view, step = np.random.default_rng(0), View("long.mp4"), 3600 / SPANS_AN_HOUR
    for start in range(0, hours * 3600 - 64, 64):
        noisy = features * random.uniform(0.9, 1.1, features.shape[1]).astype(np.float16)
        session.hear("read", Passage(view, start + 0.5 * np.arange(len(features) + 1), noisy))
    labels = random.integers(0, CLASSES, hours * SPANS_AN_HOUR)
    spans = [Span(view, round(i * step, 1), round((i + 0.5) * step, 1), f"class {n}") for i, n in enumerate(labels)]
    session.edit(lambda empty: empty.with_further(spans))


def editing(tab: Tab) -> list[float]:
    """The seconds from a key that relabels a span until the new proposals are drawn."""
    seconds = []
    tab.press("ArrowDown")
    for round_ in range(ROUNDS):
        tab.until("state.quality && (window.shown = state.quality)")
        tab.page.evaluate("performance.clearResourceTimings()")
        tab.page.wait_for_timeout(500)
        began = time.perf_counter()
        tab.page.keyboard.press(str(round_ % 2))
        tab.until("performance.getEntriesByType('resource').some(({ name }) => name.includes('proposals'))")
        seconds.append(time.perf_counter() - began)
        tab.until("state.quality !== window.shown")
    return seconds


def long_sitting(browser: Browser, scratch: Path, hours: int, features: np.ndarray) -> None:
    folder = long_recording(scratch / f"{hours} hours", hours)
    (folder / "harrec-labels.csv").unlink(missing_ok=True)
    with open_session(folder, {}, None, None) as session, serving(session) as address:
        fill(session, hours, features)
        session.start_indexing()
        tab = Tab(browser, address)
        tab.until("state.proposals.length", timeout=120_000)
        counts = tab.state("[state.spans.length, state.proposals.length]")
        print(f"== {hours} h, {counts[0]} spans, {counts[1]} proposals, {features.shape[1]} features a moment")
        seconds = editing(tab)
        print(f"== From an edit to proposals: {np.median(seconds):.2f} s, at most {max(seconds):.2f}")
        for name, keys in {"two minutes": [], "half of it": ["f", "+"]}.items():
            tab.press(*keys)
            gaps = tab.page.evaluate(SCROLL)
            print(
                f"== Scrolling {name}: {1000 / np.mean(gaps):.0f} frames/s, 99% within {np.percentile(gaps, 99):.0f} ms"
            )
        tab.page.screenshot(path=scratch / f"{hours} hours.png")
        tab.page.close()


if __name__ == "__main__":
    scratch = Path(sys.argv[1]).resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    real = real_passage(scratch)
    with chromium() as started:
        opening(started, scratch)
        for length in (1, 10):
            long_sitting(started, scratch, length, real)
