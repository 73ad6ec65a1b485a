"""The pass for labelling, on small networks."""

import numpy as np
import pytest

from harrec.core.cache import Cache
from harrec.core.settings import Settings
from harrec.data.clips import Clip, Dataset
from harrec.extraction.footage import Footage
from harrec.labelling.news import Finished
from harrec.labelling.passages import Passage
from harrec.workflows.extract import start_extractors
from harrec.workflows.label.reading import read_all
from harrec.workflows.sequences import start_pass
from tests.making import TINY, panning, write


def test_recordings_take_turns_and_training_finds_their_features(tmp_path, decoded):
    frames = panning(4, size=32)
    paths = {
        "long": write(tmp_path / "long.mkv", frames, fps=1, times=3 + np.arange(len(frames))),
        "broken": tmp_path / "broken.mp4",
        "clip": write(tmp_path / "clip.mp4", frames[:50]),
    }
    paths["broken"].write_text("no video")
    settings = Settings.create(**TINY, streams="rgb", cache_dir=tmp_path / "cache")
    news = list(read_all(settings, paths, 8, "background"))
    passages = [each for each in news if isinstance(each, Passage)]
    assert [each.view.recording for each in passages] == ["long", "clip", "long"]
    origin = Footage.of(paths["long"], Cache(settings)).video.origin
    ends = [each.edges[[0, -1]] for each in passages]
    assert np.array(ends) == pytest.approx(np.array([[origin, origin + 64], [0, 2], [origin + 64, origin + 100]]))
    assert [len(each.features) for each in passages] == [32, 1, 18]
    assert [each.recording for each in news if isinstance(each, Finished) and each.problem] == ["broken"]

    cache, clips = Cache(settings), tuple(Clip(path=paths["long"], name=name, label=name) for name in "ab")
    dataset = Dataset("", clips, ("a", "b"), is_timelines=True, clip_seconds=7)
    decoded.clear()
    one_pass = start_pass(settings, start_extractors(settings, dataset), dataset, cache)
    assert list(one_pass(Footage.of(paths["long"], cache)).blocks())
    assert not decoded
