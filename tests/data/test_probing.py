"""What the check reads of each file, and what it makes of times."""

import shutil

import numpy as np
import pytest

from harrec.core.cache import Cache
from harrec.core.errors import VideoError
from harrec.core.settings import Settings
from harrec.data import probing
from harrec.video.recording import Recording
from harrec.workflows.check import inspect
from tests.making import scene, write


@pytest.fixture
def look(tmp_path):
    """Inspects manifest rows over 0.mp4 and 1.mp4, which last 4 s."""
    for seed in range(2):
        write(tmp_path / f"{seed}.mp4", scene("down", seed, seconds=4, size=32))

    def inspect_rows(rows, **options):
        (tmp_path / "list.csv").write_text("\n".join(["path,label,start,end", *rows]))
        return inspect(Settings.create(dataset=tmp_path / "list.csv", cache_dir=tmp_path / "cache"), **options)

    return inspect_rows


@pytest.fixture
def fetched(monkeypatch):
    """The file name and number of each frame that is decoded."""
    frames, decode = [], Recording.decode

    def counting(recording, numbers):
        return decode(recording, (frames.append((recording.path.name, n)) or n for n in numbers))

    monkeypatch.setattr(Recording, "decode", counting)
    return frames


def many_rows(*names):
    return [f"{name},{'ab'[i % 2]},{i / 50},{i / 50 + 1}" for name in names for i in range(100)]


def test_an_end_a_little_late_is_cut_and_keeps_its_name_and_digest(look):
    found = look(["0.mp4,a,1,5.5", "0.mp4,b,0,1", "1.mp4,a,0,4.01", "1.mp4,b,0,1"])
    assert not found.problems
    clip = found.dataset.clips[0]
    assert (clip.end, clip.seconds, clip.frames) == pytest.approx((4, 3, 75))
    assert (clip.name, clip.digest) == ("0.mp4#1-5.5", f"{clip.recording}#1.0-5.5")
    (note,) = [note for note in found.notes if "cut to" in note]
    assert note.endswith(": 0.mp4#1-5.5.")


@pytest.mark.parametrize(("row", "message"), [("0,100", "in seconds"), ("4.5,5", "no frame from 4.5 s")])
def test_times_far_past_the_end_are_a_problem(look, row, message):
    assert message in look([f"0.mp4,a,{row}", "1.mp4,a,,"], split=False).problems[0]


def test_recordings_that_are_kept_whole_are_called_so(look):
    (caveat,) = look(["0.mp4,a,0,2", "0.mp4,b,2,4", "1.mp4,a,0,2", "1.mp4,b,2,4"]).protocol.caveats
    assert caveat.startswith("Each recording was kept whole")


def test_rows_over_one_recording_decode_nothing(look, fetched, tmp_path):
    assert len(look(many_rows("0.mp4"), split=False).dataset.clips) == 100
    assert not fetched
    assert len(list((tmp_path / "cache").rglob("*.zst"))) == 2


def test_rows_over_several_recordings_decode_each_frame_once_ever(look, fetched, tmp_path):
    first, again = (look(many_rows("0.mp4", "1.mp4")).dataset.clips for _ in range(2))
    assert sorted(fetched) == [(name, number) for name in ("0.mp4", "1.mp4") for number in range(75)]
    assert all(
        len(a.fingerprint) and np.array_equal(a.fingerprint, b.fingerprint) for a, b in zip(first, again, strict=True)
    )


def test_damage_costs_only_the_clips_that_hold_it(look, monkeypatch):
    decode = Recording.decode

    def damaged(recording, numbers):
        for number in numbers:
            if (recording.path.name, number) == ("0.mp4", 30):
                raise VideoError(f"{recording.path}: it is damaged.")
            yield from decode(recording, [number])

    monkeypatch.setattr(Recording, "decode", damaged)
    found = look([*(f"0.mp4,a,{i},{i + 1}" for i in range(4)), "1.mp4,a,,"])
    assert found.dataset.skipped == (("0.mp4#1-2", "it is damaged."),)


def test_a_fallback_pattern_may_miss_names(look):
    found = look(["0.mp4,a,,", "1.mp4,a,,"], split=False, fallback_pattern="^(0)")
    assert not found.problems
    assert [clip.group for clip in found.dataset.clips] == ["0", "1.mp4"]


def test_a_recording_is_indexed_once_for_its_content(tmp_path):
    path = write(tmp_path / "a.mp4", scene("down"))
    cache = Cache(Settings.create(cache_dir=tmp_path / "cache"))
    assert probing.load_recording(path, cache) is probing.load_recording(path, cache)
    moved = probing.load_recording(shutil.copy(path, tmp_path / "b.mp4"), cache)
    assert (moved.path.name, len(list(moved.decode(range(16)))), cache.computed["indexes"]) == ("b.mp4", 16, 1)
    write(path, scene("down", seconds=1))
    assert probing.load_recording(path, cache).end == pytest.approx(1)
