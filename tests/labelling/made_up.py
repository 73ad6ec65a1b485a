"""Passages whose features are a class's look, a scene and noise, so that the learner can be tested with no network."""

import numpy as np

from harrec.labelling.labels import Labels, Span, View
from harrec.labelling.passages import Passage

CLASSES = ("background", "walk", "run", "fall")
NO_LABELS = Labels(CLASSES)
HOP, BOUT_SECONDS, WIDTH = 0.5, 2.0, 96
LOOKS = dict(zip(CLASSES, np.random.default_rng(999).standard_normal((len(CLASSES), WIDTH)), strict=True))


def bouts_of(recording, script, subject=""):
    view = View(recording, subject)
    return [Span(view, i * BOUT_SECONDS, (i + 1) * BOUT_SECONDS, label) for i, label in enumerate(script)]


def passage_of(bouts, seed=0, noise=0.7, prior=None):
    """`prior` is the script as an earlier run would tell it."""
    random, moments = np.random.default_rng(seed), round(BOUT_SECONDS / HOP)
    looks = np.repeat([LOOKS[bout.label] for bout in bouts], moments, 0)
    features = looks + 0.5 * random.standard_normal(WIDTH) + noise * random.standard_normal(looks.shape)
    told = {name: np.repeat([0.8 * (each == name) for each in prior], moments) for name in set(prior or ())}
    return Passage(bouts[0].view, bouts[0].start + HOP * np.arange(len(looks) + 1), features.astype(np.float16), told)
