"""How many answers a simulated user needs, when `harrec label` chooses the questions and when they come at random.

python -m benchmarks.labelling SCRATCH [PLOT.png]

In each trial a third of the groups are held out: they are never asked about, and their recording of all classes gives
the accuracy. A quarter of the others show the rare classes, once each. The user answers a question by marking, from the
truth, the one bout that fills most of its span.
"""

import csv
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.assets import real_weights, ut_clips
from benchmarks.rare_classes import WHOLE, record
from benchmarks.timelines import weizmann_clips
from harrec.core import runtime
from harrec.core.settings import Settings
from harrec.data.timelines import BACKGROUND
from harrec.labelling import edits, questions
from harrec.labelling.labels import Labels, Span, View
from harrec.labelling.learner import Learner
from harrec.labelling.passages import Passage
from harrec.labelling.pool import Pool
from harrec.labelling.proposals import score_steps
from harrec.reporting import drawing
from harrec.workflows.label.starting import USUAL_ACTION_SECONDS

TRIALS, WITHIN = 12, 0.03
SEED = 1  # Of the recordings. The learner's constants were chosen on those of seed 0, with UT-Interaction's set 1.
Order = Callable[[Learner, Sequence[questions.Choice]], questions.Choice]


@dataclass(frozen=True)
class Trial:
    pool: Pool
    asked: list[Span]  # The true bouts of the recordings that may be asked about.
    held_out: list[Span]
    no_labels: Labels

    def accuracy(self, learner: Learner) -> float:
        """The share of the held-out time on which the likeliest class is the true one."""
        steps = {view: score_steps(learner, view) for view in {bout.view for bout in self.held_out}}
        right = []
        for bout in self.held_out:
            own = steps[bout.view]
            leaders = own.scores[(bout.start <= own.times) & (own.times < bout.end)].argmax(1)
            right.append(np.mean(leaders == learner.labels.classes.index(bout.label)))
        return float(np.average(right, weights=[bout.seconds for bout in self.held_out]))

    def fully_labelled(self) -> float:
        return self.accuracy(Learner(self.pool, self.no_labels.with_further(self.asked)))

    def curve(self, order: Order) -> list[float]:
        """The accuracy after each answer, until nothing is left to ask."""
        learner, views, curve = Learner(self.pool, self.no_labels), {bout.view for bout in self.asked}, []
        while choices := [each for each in questions.open_choices(learner, []) if each.span.view in views]:
            span = questions.grown(learner, order(learner, choices))
            bout = max(filter(span.overlaps, self.asked), key=lambda b: min(b.end, span.end) - max(b.start, span.start))
            learner = Learner(self.pool, edits.mark(learner.labels, bout))
            curve.append(self.accuracy(learner))
        return curve


def read_bouts(table: Path) -> list[Span]:
    with table.open() as file:
        rows = list(csv.DictReader(file))
    return [Span(View(row["path"]), float(row["start"]), float(row["end"]), row["label"]) for row in rows]


def read_passages(folder: Path) -> list[Passage]:
    """By the pass that the page runs. Some of the recordings are short enough to be taken for clips."""
    runtime.start()
    from harrec.workflows.label.reading import read_all

    settings = Settings.create(**real_weights(), learn_from="recordings")
    videos = {path.name: path for path in sorted(folder.glob("*.mp4"))}
    return [news for news in read_all(settings, videos, USUAL_ACTION_SECONDS, BACKGROUND) if isinstance(news, Passage)]


def draw_trial(passages: Sequence[Passage], bouts: Sequence[Span], seed: int) -> Trial:
    takes = {bout.view: tuple(Path(bout.view.recording).stem.split()) for bout in bouts}
    groups = np.random.default_rng(seed).permutation(sorted({group for group, _ in takes.values()})).tolist()
    held, kept = groups[: len(groups) // 3], groups[len(groups) // 3 :]
    with_rare = kept[: round(len(kept) / 4)]
    tested = {view for view, (group, take) in takes.items() if group in held and take == WHOLE}
    asked = {view for view, (group, take) in takes.items() if group in (with_rare if take == WHOLE else kept)}
    return Trial(
        Pool([passage for passage in passages if passage.view in tested | asked], by_person=False),
        [bout for bout in bouts if bout.view in asked],
        [bout for bout in bouts if bout.view in tested],
        Labels((BACKGROUND, *sorted({bout.label for bout in bouts}))),
    )


def at_random(seed: int) -> Order:
    random = np.random.default_rng(seed)
    return lambda _, choices: choices[random.integers(len(choices))]


def mean_curve(curves: Sequence[Sequence[float]]) -> np.ndarray:
    """A trial that ran out of questions keeps its last accuracy."""
    longest = max(map(len, curves))
    return np.mean([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], 0)


def answers_needed(curve: Sequence[float] | np.ndarray, full: float) -> int:
    """A curve that never comes near enough counts as needing all its answers."""
    return next((count for count, accuracy in enumerate(curve, 1) if accuracy >= full - WITHIN), len(curve))


def simulate(name: str, passages: Sequence[Passage], bouts: Sequence[Span]) -> tuple[float, dict[str, np.ndarray]]:
    trials = [draw_trial(passages, bouts, seed) for seed in range(TRIALS)]
    fulls = [trial.fully_labelled() for trial in trials]
    curves = {
        "harrec's questions": [trial.curve(lambda *given: questions.most_telling(*given, [])) for trial in trials],
        "random order": [trial.curve(at_random(seed)) for seed, trial in enumerate(trials)],
    }
    full, means = float(np.mean(fulls)), {order: mean_curve(own) for order, own in curves.items()}
    print(f"== {name}: {np.mean([len(trial.asked) for trial in trials]):.0f} bouts; fully labelled {100 * full:.1f}")
    for order, own in curves.items():
        singly = sorted(map(answers_needed, own, fulls))
        print(f"== {order}: the mean curve is within 3 points at {answers_needed(means[order], full)}; singly {singly}")
    return full, means


def plot(results: dict[str, tuple[float, dict[str, np.ndarray]]], path: Path) -> None:
    with drawing.figure(9, 3.6, path) as page:
        for axis, (name, (full, curves)) in zip(page.subplots(1, len(results)), results.items(), strict=True):
            axis.axhspan(100 * (full - WITHIN), 100 * full, color="#e2e8f0", label="within 3 points of fully labelled")
            for (order, curve), colour, line in zip(curves.items(), ("#0072b2", "#d55e00"), ("-", "--"), strict=True):
                needed = answers_needed(curve, full)
                axis.plot(
                    np.arange(len(curve)) + 1, 100 * curve, line, color=colour, label=f"{order}: {needed} answers"
                )
                axis.plot(needed, 100 * curve[needed - 1], "o", color=colour)
            axis.set(title=name, xlabel="answers", ylabel="held-out time right, %", xlim=(0, None), ylim=(0, 100))
            axis.legend(loc="lower right", frameon=False)


if __name__ == "__main__":
    threadpool_limits(1, "blas")  # As in a sitting.
    scratch = Path(sys.argv[1]).resolve()
    tables = {
        "Weizmann": record(weizmann_clips(), scratch / "rare weizmann", 25, (180, 144), SEED),
        "UT-Interaction, set 2": record(ut_clips("set2"), scratch / "rare ut", 30, (320, 240), SEED),
    }
    found = {name: simulate(name, read_passages(table.parent), read_bouts(table)) for name, table in tables.items()}
    plot(found, Path(sys.argv[2]) if sys.argv[2:] else scratch / "labelling.png")
