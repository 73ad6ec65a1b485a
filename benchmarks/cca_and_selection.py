"""CCA and entropy selection beside scikit-learn and statsmodels, and their time and memory at scale.

pip install statsmodels
"""

import sys
import warnings

import numpy as np
from sklearn.cross_decomposition import CCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from statsmodels.multivariate.cancorr import CanCorr

from benchmarks.measuring import process, race
from harrec import CCAFusion, EntropySelector


def make(samples: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Six classes and 64 hidden causes, under noise."""
    random, labels = np.random.default_rng(0), np.arange(samples) % 6
    causes = (random.normal(size=(samples, 64)) + 0.4 * random.normal(size=(6, 64))[labels]).astype(np.float32)
    X = random.standard_normal((samples, features), np.float32)
    X += causes @ random.standard_normal((64, features), np.float32) / 8
    return X, labels


def refit_knn(selector: EntropySelector, X: np.ndarray, y: np.ndarray) -> list[float]:
    """The same search, given the thresholds and folds for free."""
    scaled, scores = StandardScaler().fit_transform(X), []
    for threshold in selector.thresholds_:
        kept, hits = scaled[:, selector.entropies_ >= threshold], 0
        for part in selector.parts_:
            model = KNeighborsClassifier(1).fit(np.delete(kept, part, 0), np.delete(y, part))
            hits += np.sum(model.predict(kept[part]) == y[part])
        scores.append(hits / len(y))
    return scores


def closed_forms(X: np.ndarray, split: int) -> None:
    """Both find every pair, in float64."""
    X, ours, found = X.astype(float), CCAFusion(split, regularization=0), list[CanCorr]()
    contenders = {"harrec": lambda: ours.fit(X), "statsmodels": lambda: found.append(CanCorr(*np.hsplit(X, [split])))}
    race(f"CCA, {len(X):,} x ({split:,}, {X.shape[1] - split:,}), all pairs", contenders, 1)
    print(f"  the correlations differ by at most {np.abs(found[0].cancorr - ours.correlations_).max():.1e}")


def main() -> None:
    warnings.simplefilter("ignore")
    X, _ = make(2000, 384)
    ours, theirs = CCAFusion(256, 64, regularization=0), CCA(64)
    race(
        "CCA, 2,000 x (256, 128), 64 pairs",
        {"harrec": lambda: ours.fit(X), "scikit-learn": lambda: theirs.fit(X[:, :256], X[:, 256:])},
        1,
    )
    correlations = np.corrcoef(np.hstack(theirs.transform(X[:, :256], X[:, 256:])).T).diagonal(64)
    print(f"  the correlations differ by at most {np.abs(correlations - ours.correlations_).max():.4f}")

    for samples, first, second in ((2000, 256, 128), (6000, 2048, 1000)):
        closed_forms(make(samples, first + second)[0], first)

    X, y = make(3000, 1876)
    selector, scores = EntropySelector(), list[list[float]]()
    race(
        "Selection, 3,000 x 1,876",
        {"harrec": lambda: selector.fit(X, y), "refitting": lambda: scores.append(refit_knn(selector, X, y))},
        1,
    )
    print(f"  the 20 scores differ by at most {np.abs(selector.scores_ - scores[0]).max():.5f}")

    for job, samples in (("cca", 20_000), ("selection", 3000), ("selection", 30_000)):
        seconds, memory = process("-m", "benchmarks.cca_and_selection", job, samples)
        print(f"{job}, {samples:,} frames, whole process: {seconds:.1f} s, {memory:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    elif sys.argv[1] == "cca":
        CCAFusion(2048).fit(make(int(sys.argv[2]), 3048)[0])
    else:
        EntropySelector().fit(*make(int(sys.argv[2]), 1876))
