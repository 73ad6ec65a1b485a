"""How often the 95% interval holds the true accuracy, in simulated tests whose errors cluster in groups."""

import itertools

import numpy as np

from harrec.scoring import metrics

TRIALS = 400
GROUPS = (1, 2, 3, 5, 10, 30)
GROUP_SIZES = ((3, 3), (12, 12), (60, 60), (2, 40))  # The fewest and the most clips of a group.
ACCURACIES = (0.5, 0.8, 0.95, 0.99)
CORRELATIONS = (0, 0.1, 0.3, 0.6)  # Between the results of two clips of one group.


def simulate(
    count: int, sizes: tuple[int, int], accuracy: float, correlation: float, trials: int
) -> tuple[float, float]:
    """The interval's coverage and mean width, when each group's own accuracy is drawn from a beta distribution."""
    random, intervals = np.random.default_rng(0), []
    for _ in range(trials):
        groups = np.repeat(np.arange(count), random.integers(*sizes, count, endpoint=True))
        own = np.full(count, accuracy)
        if correlation:
            concentration = 1 / correlation - 1
            own = random.beta(accuracy * concentration, (1 - accuracy) * concentration, count)
        intervals.append(metrics.interval(random.random(len(groups)) < own[groups], groups, np.ones(len(groups))))
    low, high = np.transpose(intervals)
    return float(np.mean((low <= accuracy) & (accuracy <= high))), float(np.mean(high - low))


def main() -> None:
    print("Least coverage / mean coverage / mean width, in %, over all group sizes and accuracies.\n")
    print("| groups |", " | ".join(f"correlation {correlation}" for correlation in CORRELATIONS), "|")
    print("|---" * (1 + len(CORRELATIONS)) + "|")
    for count in GROUPS:
        cells = []
        for correlation in CORRELATIONS:
            cases = itertools.product(GROUP_SIZES, ACCURACIES)
            coverage, width = 100 * np.transpose([simulate(count, *case, correlation, TRIALS) for case in cases])
            cells.append(f"{coverage.min():.0f} / {coverage.mean():.0f} / {width.mean():.0f}")
        print(f"| {count} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
