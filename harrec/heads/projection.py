"""CCA, selection and standardisation, fitted as a pipeline and folded into one matrix."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from harrec.core.settings import Settings
from harrec.heads.cca import CCAFusion
from harrec.heads.entropy import EntropySelector

ABLATIONS = {
    "gap": "GAP",
    "fc": "FC",
    "concatenation": "GAP and FC concatenated",
    "cca": "CCA",
    "cca_selected": "CCA with selection",
}
PAIRS_A_CLIP = 0.75


class Widths(NamedTuple):
    """How many features there are after each step."""

    fused: int
    selected: int


def fit_projection(
    variant: str,
    features: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    clips: int,
    gap_width: int,
    settings: Settings,
) -> tuple[dict[str, np.ndarray], Widths]:
    """Fits one of `ABLATIONS` on rows of GAP then FC. Gives `mean` and `projection`, and the widths on the way.

    Frames of one clip are nearly alike, so the number of `clips` sets how much can be trusted.
    """
    if variant.startswith("cca"):
        pairs = settings.cca_components or max(round(PAIRS_A_CLIP * clips), 2 * len(set(labels)))
        steps: list[tuple[str, Any]] = [
            ("cca", CCAFusion(gap_width, pairs, settings.cca_regularization, settings.cca_fusion))
        ]
        margin = 0.5 / clips**0.5 if settings.selection == "cautious" else 0  # An accuracy's largest standard error.
        if variant == "cca_selected":
            steps.append(("selection", EntropySelector(margin=margin, random_state=settings.seed)))
        extra = {"selection__groups": groups} if len(steps) > 1 else {}
        fitted = Pipeline([*steps, ("scale", StandardScaler())]).fit(features, labels, **extra)
        fused = fitted["cca"].projection_
        projection = (fitted["selection"].transform(fused) if extra else fused) / fitted["scale"].scale_
    else:
        columns = {"gap": slice(gap_width), "fc": slice(gap_width, None), "concatenation": slice(None)}[variant]
        projection = fused = np.diag(1 / StandardScaler().fit(features).scale_)[:, columns]
    arrays = {"mean": features.mean(0, np.float64).astype(np.float32), "projection": projection.astype(np.float32)}
    return arrays, Widths(fused.shape[1], projection.shape[1])
