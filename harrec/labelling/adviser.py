"""The learner as the page uses it: fitted again only when the labels or the footage have changed."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from harrec.labelling import questions
from harrec.labelling.labels import Labels, Span, View
from harrec.labelling.learner import Learner
from harrec.labelling.passages import Passage
from harrec.labelling.pool import Pool
from harrec.labelling.proposals import Proposal, propose
from harrec.labelling.quality import Quality, measure

LABELLED_THROUGHOUT = 0.8  # As a share of a view's time.


class Adviser:
    """Any thread may call it. Until some footage has been read, it has nothing to say."""

    def __init__(self, by_person: bool) -> None:
        self.passages: list[Passage] = []  # They are only ever appended to.
        self._by_person, self._lock = by_person, threading.Lock()
        self._reached: dict[View, float] = {}
        self._pooled = 0
        self._learner: Learner | None = None
        self._quality: tuple[Learner, Quality] | None = None

    def add(self, passage: Passage) -> bool:
        """Returns whether it is new."""
        is_new = passage.edges[-1] > self._reached.get(passage.view, -1)
        if is_new:
            self._reached[passage.view] = float(passage.edges[-1])
            self.passages.append(passage)
        return bool(is_new)

    def proposals(self, labels: Labels, recording: str) -> list[Proposal]:
        learner = self._fitted(labels)
        if learner is None:
            return []
        views = [view for view in learner.pool.by_view if view.recording == recording]
        return [proposal for view in views for proposal in propose(learner, view)]

    def quality(self, labels: Labels) -> Quality | None:
        learner, known = self._fitted(labels), self._quality
        if learner is None:
            return None
        if known is None or known[0] is not learner:
            known = self._quality = learner, measure(learner.pool, labels)
        return known[1]

    def question(self, labels: Labels, skipped: Sequence[Span], like: Sequence[Span] = ()) -> Span | None:
        """The span that would teach most or, given spans, that is most like them. Its label is the learner's guess."""
        learner = self._fitted(labels)
        if learner is None or not (choices := questions.open_choices(learner, skipped)):
            return None
        choice = (
            questions.most_alike(learner, choices, like) if like else questions.most_telling(learner, choices, skipped)
        )
        return questions.grown(learner, choice)._replace(label=questions.guess(learner, choice))

    def _fitted(self, labels: Labels) -> Learner | None:
        with self._lock:
            passages, learner = list(self.passages), self._learner
            is_current = len(passages) == self._pooled
            if not passages or (learner and learner.labels is labels and is_current):
                return learner
            keeps_scenes = _show_one_action_each(passages, labels)
            if learner and is_current and learner.pool.keeps_scenes == keeps_scenes:
                pool = learner.pool
            else:
                pool = Pool(passages, self._by_person, keeps_scenes)
            self._learner, self._pooled = Learner(pool, labels), len(passages)
            return self._learner


def _show_one_action_each(passages: Sequence[Passage], labels: Labels) -> bool:
    """Whether most views that are labelled throughout do. Then what a view's moments share is its action."""
    seconds = defaultdict[View, float](float)
    for passage in passages:
        seconds[passage.view] += passage.edges[-1] - passage.edges[0]
    shown = [
        {span.label for span in spans}
        for view, spans in labels.by_view.items()
        if view in seconds and sum(span.seconds for span in spans) >= LABELLED_THROUGHOUT * seconds[view]
    ]
    with_actions = [classes for classes in shown if classes != {labels.background}]
    alone = sum(len(classes) == 1 for classes in with_actions)
    return alone >= 2 and alone > len(with_actions) / 2
