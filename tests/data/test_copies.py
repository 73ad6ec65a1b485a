"""Copies are found and kept together, and different takes are not."""

import dataclasses
import itertools
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harrec.core.settings import Settings
from harrec.data import copies, demo, fingerprints, matching
from harrec.data.clips import Clip
from harrec.workflows.check import inspect
from tests.making import MOTIONS, scene, texture, write

ROOM = texture(64, 96, 0) // 2 + 40
ACTOR = texture(28, 12, 1) // 4 + 190


def take(seed, seconds=2.0, actor=True):
    """One actor wanders before one still camera, with sensor noise. The result has 25 frames a second."""
    random = np.random.default_rng(seed)
    paces, phases = random.uniform(1, 4, 2), random.uniform(0, 7, 2)
    frames = np.tile(ROOM, (round(25 * seconds), 1, 1, 1))
    for number, frame in enumerate(frames if actor else []):
        top, left = (np.array([18, 42]) * (1 + np.sin(phases + paces * number / 25))).astype(int)
        frame[top : top + 28, left : left + 12] = ACTOR
    return frames + random.integers(0, 5, frames.shape, np.uint8)


def rescaled(frames, scale):
    return [cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC) for frame in frames]


def resampled(frames, fps):
    return frames[np.arange(0, len(frames) - 1, 25 / fps).round().astype(int)]


def fingerprint(frames, fps=25):
    return fingerprints.fingerprint((number / fps, fingerprints.cells_of(frame)) for number, frame in enumerate(frames))


def links(fingerprints):
    clips = range(len(fingerprints))
    return {frozenset(pair) for pair in matching.Matcher(fingerprints, [str(i) for i in clips]).links(clips)}


def joined(inspection):
    """The names in each group of several clips."""
    clips = sorted(inspection.dataset.clips, key=lambda clip: clip.group)
    groups = ({clip.name for clip in group} for _, group in itertools.groupby(clips, lambda clip: clip.group))
    return sorted((names for names in groups if len(names) > 1), key=min)


def listed(folder, *lines):
    (folder / "list.csv").write_text("\n".join(lines))
    return inspect(Settings.create(dataset=folder / "list.csv"))


def test_copies_of_every_kind_share_a_group_whatever_their_labels(tmp_path):
    for seed in range(10):
        write(tmp_path / "ab"[seed % 2] / f"{seed}.mp4", take(seed))
    write(tmp_path / "a/0 trimmed.mp4", take(0)[13:41])
    write(tmp_path / "a/1 encoded.avi", take(1), codec="mpeg4")
    write(tmp_path / "b/2 scaled.mp4", rescaled(take(2), 1.5), options={"crf": "30"})
    write(tmp_path / "b/3 all.mkv", rescaled(resampled(take(3)[8:], 15), 0.75), fps=15, options={"crf": "26"})
    found = inspect(Settings.create(data_dir=tmp_path))
    assert not found.problems
    assert joined(found) == [
        {"a/0 trimmed.mp4", "a/0.mp4"},
        {"a/1 encoded.avi", "b/1.mp4"},
        {"a/2.mp4", "b/2 scaled.mp4"},
        {"b/3 all.mkv", "b/3.mp4"},
    ]
    assert sum("copies of one clip" in note for note in found.notes) == 4


def test_a_segment_that_is_also_a_file_is_found_and_a_given_split_loses_only_its_copies(tmp_path):
    long = np.concatenate([take(seed) for seed in range(3)])
    write(tmp_path / "long.mp4", long)
    write(tmp_path / "cut.mp4", rescaled(long[55:95], 0.75))
    for seed in (4, 5, 6):
        write(tmp_path / f"{seed}.mp4", take(seed))
    rows = ["long.mp4,a,0,2,train", "long.mp4,b,2,4,train", "long.mp4,b,4,6,train", "cut.mp4,b,,,test"]
    rows += ["4.mp4,a,0,1.2,test", "4.mp4,a,0.4,1.6,train", "4.mp4,a,1.1,2,train", "5.mp4,a,,,train"]
    found = listed(tmp_path, "path,label,start,end,split", *rows)
    assert not found.problems
    assert found.dataset.skipped == (
        ("long.mp4#2-4", "a copy of cut.mp4, which is in test."),
        ("4.mp4#0.4-1.6", "a copy of 4.mp4#0-1.2, which is in test."),
    )

    rows = ["4.mp4,a,0,1.2,p", "4.mp4,b,0.4,1.6,q", "5.mp4,a,0,1.04,r", "5.mp4,b,1,2,s", "6.mp4,a,,,t"]
    assert joined(listed(tmp_path, "path,label,start,end,group", *rows)) == [{"4.mp4#0-1.2", "4.mp4#0.4-1.6"}]


@given(st.integers(0, 99), st.integers(0, 20), st.sampled_from([15, 24, 25, 30, 60]), st.sampled_from([0.5, 1, 2.3]))
def test_any_trim_rate_and_scale_is_found_and_another_take_is_not(seed, first, fps, scale):
    frames = take(seed)
    copy = fingerprint(rescaled(resampled(frames[first:], fps), scale), fps)
    assert links([fingerprint(frames), fingerprint(take(seed + 1)), copy]) == {frozenset({0, 2})}


def test_sets_of_close_copies_are_joined_with_each_other():
    frames = take(0)
    found = links([fingerprint(frames)] * 6 + [fingerprint(resampled(frames[7:], 15), 15)] * 6)
    assert any(min(pair) < 6 <= max(pair) for pair in found)


def test_takes_of_an_empty_scene_are_not_copies_even_with_a_clock_or_a_fade():
    plain = [take(seed, actor=False) for seed in range(6)]
    clocked = [frames.copy() for frames in plain]
    for frames, second in itertools.product(clocked, range(2)):
        frames[25 * second : 25 * second + 25, 2:6, 2:10] = 255 * second
    faded = [(frames * np.linspace(0.3, 1, 50)[:, None, None, None]).astype(np.uint8) for frames in plain]
    for takes in (plain, clocked, faded, [*plain[:2], take(9)]):
        assert not links([fingerprint(frames) for frames in takes])


def test_a_motionless_clip_with_a_view_of_its_own_has_copies():
    still = [scene("still", seed) for seed in range(5)]
    assert links([*map(fingerprint, still), fingerprint(rescaled(still[1], 2))]) == {frozenset({1, 5})}


def test_generated_clips_are_not_copies():
    scenes = [fingerprint(scene(motion, seed)) for seed in range(30) for motion in MOTIONS]
    figures = [
        fingerprint(demo.render(action, actor, (actor, number, each)), demo.FPS)
        for actor, (number, action), each in itertools.product(range(2), enumerate(demo.ACTIONS), range(2))
    ]
    assert not links(scenes + figures)


def test_takes_before_one_camera_cost_a_few_comparisons_each(monkeypatch):
    compared = []
    monkeypatch.setattr(matching, "same_footage", lambda *pair: compared.append(pair))
    alike = fingerprint(take(0)) + np.random.default_rng(0).normal(0, 1, (300, 1, 64)).astype(np.float16)
    links(list(alike))
    assert 300 <= len(compared) <= 300 * matching.OFFERS


def test_copies_of_remembered_clips_are_known_after_saving(tmp_path):
    def clip(frames):
        return Clip(path=Path("a.mp4"), name="a", label="a", fingerprint=fingerprint(frames))

    np.savez(tmp_path / "saved.npz", **copies.remember([clip(take(seed)) for seed in range(4)]))
    new = [clip(take(7)), clip(take(7)), clip(rescaled(take(2)[11:], 2)), clip(take(3)[:1])]
    new.append(dataclasses.replace(new[2], fingerprint=None))
    assert copies.are_remembered(new, np.load(tmp_path / "saved.npz")) == [False, False, True, False, False]
    assert not any(copies.are_remembered(new, copies.remember([])))
    assert (tmp_path / "saved.npz").stat().st_size < 4 * 4000


@pytest.mark.parametrize("fps", [5, 25, 240])
def test_a_fingerprint_does_not_depend_on_the_frame_rate_or_the_clock(fps):
    frames = [(3600 + time, np.full(64, 100 * time, np.float32)) for time in np.arange(2 * fps + 1) / fps]
    np.testing.assert_allclose(fingerprints.fingerprint(frames)[:, 0], 100 * (np.arange(23) + 0.5) / 12, atol=0.5)


def test_a_time_lapse_has_a_small_fingerprint():
    assert fingerprint(take(0)[:3], fps=1 / 3600).nbytes < 20_000
