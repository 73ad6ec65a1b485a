"""Takes before one still camera, which are the hardest to tell from copies."""

import cv2
import pytest

from harrec.core.files import write_csv
from harrec.core.settings import Settings
from harrec.video.reader import read_video
from harrec.workflows.check import inspect
from tests.making import write


@pytest.mark.parametrize(("name", "fps"), [("weizmann", 25), ("ut-interaction", 30)])
def test_only_the_copies_are_merged(assets, tmp_path, name, fps):
    sources, copies = sorted((assets / "datasets" / name).rglob("*.avi")), {}
    for number, source in enumerate(sources[::10]):
        frames = [cv2.resize(frame, (128, 96), interpolation=cv2.INTER_AREA) for frame in read_video(source)[0][5::2]]
        copies[source] = write(tmp_path / f"{number}.mp4", frames, fps / 2, options={"crf": "23"})
    write_csv(tmp_path / "clips.csv", ("path", "label"), ((path, "a") for path in [*sources, *copies.values()]))
    groups = {c.path: c.group for c in inspect(Settings.create(dataset=tmp_path / "clips.csv"), False).dataset.clips}
    assert len({groups[source] for source in sources}) == len(sources)
    assert [source.name for source, copy in copies.items() if groups[source] != groups[copy]] == []
