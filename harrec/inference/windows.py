"""Label a recording with a recogniser that knows only clips, by asking it about overlapping windows."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from harrec.data.timelines import block_seconds
from harrec.extraction.clips import ClipFeatures
from harrec.extraction.features import RecordingFeatures, Span
from harrec.heads import decoding
from harrec.heads.novelty import DOUBTFUL, FAR
from harrec.inference.labelling import Labelling, Window
from harrec.inference.recognizer import Recognizer
from harrec.inference.stretches import find_stretches
from harrec.perception import activity

NOT_SEEN = "between windows"  # The reason for time that a hop longer than the window passes over.
HOPS_A_WINDOW, STEPS_A_WINDOW = 6, 18
END_SHARE = 0.35  # Of a window.
LONGEST_SINGLE = 1.1  # A stretch of up to this many windows is taken as one.
KNOWN_SHARE = 0.4  # A step is known if at least this share of the windows over it are, nearer ones counting more.
EVIDENCE_WEIGHT = 1.5  # How much a step's probabilities count against an action's usual length, which is a window's.
CUE_WEIGHT = 6.0  # A label changes more easily where the picture changes more than just before and after.
SCENE_WINDOWS = 15  # A lean towards one class over this many windows' time, before and after, may be the scene's.
SCENE_SHARE = 0.7  # So much of that lean is removed where all classes occur, and none where one fills the time.


def label_by_windows(
    recognizer: Recognizer, features: RecordingFeatures, seconds: float | None = None, hop: float | None = None
) -> Labelling:
    seconds = seconds or recognizer.window
    idle_level = float(np.min(recognizer.novelty.least_activity)) if recognizer.novelty else None
    stretches = find_stretches(features, seconds, idle_level)
    windows = [_ask_along(recognizer, features, each, seconds, hop or seconds / HOPS_A_WINDOW) for each in stretches]
    answers = _without_scene(list(itertools.chain(*windows)), SCENE_WINDOWS * seconds)
    parts = zip(stretches, windows, np.split(answers, np.cumsum(list(map(len, windows)))[:-1]), strict=True)
    return Labelling.joined([_label_stretch(features, *part, seconds) for part in parts])


def _ask_along(
    recognizer: Recognizer, features: RecordingFeatures, stretch: Span, seconds: float, hop: float
) -> list[Window]:
    """Middles count most, which sharpens boundaries. A shorter window at each end finds an action that begins there."""
    start, end = stretch
    if end - start <= LONGEST_SINGLE * seconds:  # Any more of its blocks is a still spell, which adds no action.
        return [_ask(recognizer, features, stretch, features.of_window(start, end), features.whole_blocks(start, end))]
    spans = [
        (start, start + END_SHARE * seconds),
        *features.slide(seconds, hop, stretch),
        (end - END_SHARE * seconds, end),
    ]
    pooled = features.of_windows(spans, peaked=True)
    block = block_seconds(recognizer.window)
    return [
        _ask(recognizer, features, span, own, _in_lengths_of(block, span, stretch))
        for span, own in zip(spans, pooled, strict=True)
    ]


def _in_lengths_of(block: float, span: Span, stretch: Span) -> Span:
    """The span round the same middle that lasts a whole number of blocks, as far as the stretch has room."""
    seconds = min(block * max(1, round((span[1] - span[0]) / block)), stretch[1] - stretch[0])
    start = float(np.clip((sum(span) - seconds) / 2, stretch[0], stretch[1] - seconds))
    return start, start + seconds


def _ask(recognizer: Recognizer, features: RecordingFeatures, span: Span, own: ClipFeatures, even: Span) -> Window:
    """`own` is the window's features.

    Features differ from the start of a block to its end, so part of one can be unlike any clip. Such a window is
    judged again on the `even` span, in which each part of a block counts alike.
    """
    found = recognizer.answer(own)
    if found.unknown_reason == FAR:
        reason = recognizer.answer(features.of_window(*even)).unknown_reason
        found = dataclasses.replace(found, unknown=reason is not None, unknown_reason=reason)
    return Window(*span, found)


def _label_stretch(
    features: RecordingFeatures, span: Span, windows: Sequence[Window], answers: np.ndarray, seconds: float
) -> Labelling:
    """`answers` holds the probabilities of each window."""
    step = max(seconds / STEPS_A_WINDOW, (features.end - features.start) / len(features.grids.times))
    edges = np.linspace(*span, max(1, round((span[1] - span[0]) / step)) + 1)
    middles, centres = (edges[1:] + edges[:-1]) / 2, _centres(windows)
    reasons, doubts = _doubts(middles, windows)
    probabilities = np.column_stack([np.interp(middles, centres, each) for each in answers.T])
    cues = np.concatenate(
        [activity.boundary_cues(features.grids_at, part) for part in np.array_split(edges[:-1], len(edges) // 500 + 1)]
    )
    switching = decoding.switching_costs(np.full((1, answers.shape[1]), seconds / step))
    evidence = EVIDENCE_WEIGHT * decoding.log_chances(probabilities)[:, None]
    states = decoding.likeliest_states(evidence, switching, CUE_WEIGHT * activity.suddenness(cues))
    is_known = doubts <= 1 - KNOWN_SHARE
    for first, stop in decoding.runs_of(~is_known):  # Passing from one action to the next can look like neither.
        is_brief = stop - first < min(seconds / step, len(middles) / 2)
        is_known[first:stop] = is_brief & (reasons[first:stop] == FAR)
    present = (states == np.arange(answers.shape[1])) & is_known[:, None]
    for track in present.T:  # A window across a change of action is rightly in doubt, but not a whole action.
        for first, stop in decoding.runs_of(track):
            own = windows[
                max(np.searchsorted(centres, edges[first]) - 1, 0) : np.searchsorted(centres, edges[stop]) + 1
            ]
            if all(window.prediction.unknown_reason == DOUBTFUL for window in own):
                track[first:stop], reasons[first:stop], doubts[first:stop] = False, DOUBTFUL, 1.0
    return Labelling(edges, probabilities, present, reasons, doubts, windows)


def _doubts(middles: np.ndarray, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the weightiest reason why its windows show no class, and the share of them that show none."""
    known, by_reason = np.zeros(len(middles)), {NOT_SEEN: np.full(len(middles), 1e-12)}
    for start, end, prediction in windows:
        under = slice(*np.searchsorted(middles, [start, end]))
        weights = 1 - np.abs(2 * (middles[under] - start) / (end - start) - 1)
        if _shows_a_class(prediction.unknown_reason):
            known[under] += weights
        else:
            by_reason.setdefault(str(prediction.unknown_reason), np.zeros(len(middles)))[under] += weights
    against = np.array(list(by_reason.values()))
    return np.array(list(by_reason), object)[against.argmax(0)], against.sum(0) / (against.sum(0) + known)


def _centres(windows: Sequence[Window]) -> np.ndarray:
    return np.array([(window.start + window.end) / 2 for window in windows])


def _shows_a_class(reason: str | None) -> bool:
    return reason in (None, DOUBTFUL)


def _without_scene(windows: Sequence[Window], reach: float) -> np.ndarray:
    """Each window's probabilities, less the lean that it shares with the windows round it."""
    answers = np.array([list(window.prediction.probabilities.values()) for window in windows])
    logs, classes, centres = decoding.log_chances(answers), answers.shape[1], _centres(windows)
    counted = np.array([_shows_a_class(window.prediction.unknown_reason) for window in windows])
    nearby = zip(np.searchsorted(centres, centres - reach), np.searchsorted(centres, centres + reach), strict=True)
    for number, near in enumerate(itertools.starmap(slice, nearby)):
        if counted[near].any():
            shares = np.bincount(logs[near][counted[near]].argmax(1)) / counted[near].sum()
            mix = (1 - shares @ shares) / (1 - 1 / classes)
            chances = np.exp(logs[number] - SCENE_SHARE * mix**2 * logs[near][counted[near]].mean(0))
            answers[number] = chances / chances.sum() if mix else answers[number]
    return answers
