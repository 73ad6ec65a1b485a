import pytest

from harrec.data.manifest import read_manifest
from harrec.video.recording import open_recording


@pytest.mark.parametrize("name", ["control", "epic_frames", "epic_times", "kinetics"])
def test_other_names_for_the_time_columns(assets, name):
    clips = read_manifest(assets / f"cases/time_columns/{name}.csv", None).clips
    assert [open_recording(clip.path).frames_between(clip.start, clip.end) for clip in clips] == [range(50, 75)] * 4
