from pathlib import Path

import numpy as np
import pytest

from harrec.data.clips import Clip
from harrec.data.subjects import assign
from harrec.data.tracks import Track


def standing(subject, start, end, left, height=100):
    return Track(subject, np.array([start, end], float), np.array([[left, 0, left + 40, height]] * 2, float), end)


# The first person is lost from 4 to 6 s, and comes back as the third. The second is smaller, and stays.
TRACKS = [standing("person 1", 0, 4, 0), standing("person 2", 0, 10, 200, 30), standing("person 3", 6, 9, 0)]


@pytest.mark.parametrize(
    ("naming", "in_parts", "expected"),
    [
        ({}, False, [("person 1", None, 4)]),
        ({}, True, [("person 1", 0, 4), ("person 3", 6, 9)]),
        ({"subject": "Anna"}, False, [("person 1", None, 4)]),
        ({"subject": "person 2"}, True, [("person 2", None, None)]),
        ({"subject": "person 9"}, True, []),
        ({"subject": "person 2", "drawn": standing("", 0, 10, 5)}, True, [("person 1", 0, 4), ("person 3", 6, 9)]),
        ({"drawn": standing("", 7, 7, 5)}, True, [("person 3", 6, 9)]),
        ({"drawn": standing("", 0, 10, 198, 300)}, True, [("person 2", None, None)]),
        ({"drawn": standing("", 0, 10, 35)}, True, []),
    ],
)
def test_whom_an_annotation_is_about(naming, in_parts, expected):
    clip = Clip(path=Path("a.mp4"), name="a.mp4", label="wave", **naming)
    parts = assign(clip, (0, 10), TRACKS, "person", in_parts)
    assert [(part.track.subject, part.start, part.end) for part in parts] == expected
    assert len({part.name for part in parts}) == len(parts)
