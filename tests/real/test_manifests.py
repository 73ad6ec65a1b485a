import pytest

from harrec.core.errors import HarrecError
from harrec.data.manifest import read_manifest
from harrec.video.recording import open_recording


@pytest.mark.parametrize("name", ["control", "epic_frames", "epic_times", "kinetics"])
def test_other_names_for_the_time_columns(assets, name):
    clips = read_manifest(assets / f"cases/time_columns/{name}.csv", None).clips
    assert [open_recording(clip.path).frames_between(clip.start, clip.end) for clip in clips] == [range(50, 75)] * 4


@pytest.mark.parametrize("name", ["boris_tabular.csv", "boris_aggregated.tsv"])
def test_boris_exports_are_refused_by_name(assets, name):
    with pytest.raises(HarrecError, match="export of BORIS"):
        read_manifest(assets / "annotations" / name, None)
