import numpy as np
import pytest

from harrec.core.errors import VideoError
from harrec.core.settings import Settings
from harrec.data import layouts
from harrec.data.clips import Dataset
from harrec.video.container import open_video
from harrec.video.reader import FileVideo, read_video
from harrec.video.recording import open_recording

# Frames, height and width; or the words of the refusal.
VIDEOS = {
    "-video-with-dash-*": "1x1 pixels",
    "*.mp3": "no video stream",
    "10-Second*": (150, 360, 640),
    "filename with*": (324, 360, 640),
    "h264_10bits.mp4": (30, 200, 200),
    "*arm_wrestling.mp4": (280, 256, 340),
    "mmaction2_test.avi": (164, 240, 320),
    "mmaction2_test.mp4": (300, 256, 340),
    "nasa_13013.mp4": (325, 180, 320),
    "nasa_13013_hdr.mp4": (325, 180, 320),
    "nasa_13013_rotated.mp4": (17, 480, 270),
    "no_duration.webm": (74, 720, 1280),
    "*.gif": (30, 273, 314),
    "test_non_zero_start.mp4": (12, 112, 200),
    "testsrc2_odd*": (25, 241, 321),
    "uncompressed_bottom_up.avi": (32, 64, 48),
}


@pytest.mark.parametrize(("pattern", "expected"), VIDEOS.items())
def test_awkward_videos(assets, pattern, expected):
    (path,) = (assets / "videos").glob(pattern)
    if isinstance(expected, str):
        with pytest.raises(VideoError, match=expected):
            FileVideo(path)
        return
    video = FileVideo(path)
    assert (len(video.times), *next(video.frames([len(video.times) - 1])).shape) == (*expected, 3)
    assert video.times[0] == 0


@pytest.mark.parametrize(
    ("name", "seconds", "span", "frames"),
    [
        ("ts_joined/input.ts", 16, (6, 8), (150, 199)),
        ("ts_clock_jump/input.ts", 8, (5, 7), (125, 174)),
        ("ts_clock_jump/wrap.ts", 8, (5, 7), (125, 174)),
        ("avi_dropped_frames/input.avi", 12, (4, 6), (100, 148)),
        ("late_video_start/input.mp4", 9, (4, 6), (75, 124)),
        ("dahua_dav/input.dav", 4, (None, None), (0, 99)),
    ],
)
def test_spans_of_files_with_awkward_clocks(assets, name, seconds, span, frames):
    path = assets / "cases" / name
    pictures, _ = read_video(path, *span)
    cells = ((np.arange(10) + 0.5) * pictures.shape[2] / 10).astype(int)
    spelled = ((pictures[:, 8, cells, 1] > 127) << np.arange(10)).sum(1)
    assert (spelled[0], spelled[-1]) == frames
    assert open_recording(path).end == pytest.approx(seconds)


def test_laboratory_images(assets):
    for kind in ("png", "tif", "tif8"):
        frames, _ = read_video(assets / "cases/grey12_in_16" / kind)
        assert (frames.min(), frames.max()) == (14, 184)
    assert len(read_video(assets / "cases/tiff_stack/input.tif")[0]) == 30


@pytest.mark.parametrize(
    "pattern", ["videos/mmaction2_test.avi", "datasets/hmdb51/**/*.avi", "datasets/ucf11/**/*.mpg"]
)
def test_seeking_in_packed_b_frames_and_program_streams(assets, pattern):
    paths = list(assets.glob(pattern))
    assert paths
    for path in paths:
        with open_video(path) as (container, stream):
            in_order = [frame.to_ndarray(format="rgb24") for frame in container.decode(stream)]
        video = FileVideo(path)
        assert len(video.times) == len(in_order)
        for index in range(0, len(in_order), 3):
            np.testing.assert_array_equal(next(video.frames([index])), in_order[index])


def whole(read, folder, monkeypatch):
    """The official protocol as it would be if every listed file were there."""

    class Everything(dict):
        def __contains__(self, _):
            return True

        def get(self, name):
            return folder / name

        __missing__ = get

    monkeypatch.setattr(layouts, "_by_name", lambda _: Everything())
    listing = read(folder, Settings())
    dataset = Dataset("", tuple(listing.clips), tuple(sorted({clip.label for clip in listing.clips})))
    return dataset, listing.official(dataset, Settings()).folds


@pytest.mark.parametrize(
    ("name", "clips", "classes", "sizes"),
    [
        ("ucf101", 13320, 101, [(9537, 3783), (9586, 3734), (9624, 3696)]),
        ("hmdb51", 6766, 51, [(3570, 1530)] * 3),
        ("kth", 2391, 6, [(1528, 863)]),
    ],
)
def test_counts_from_the_real_split_files(assets, monkeypatch, name, clips, classes, sizes):
    read, folder = getattr(layouts, f"read_{name}"), assets / "datasets" / name
    here = read(folder, Settings())
    assert here.clips
    assert len(here.clips) + len(here.missing) == clips
    dataset, folds = whole(read, folder, monkeypatch)
    assert len(dataset.classes) == classes
    assert [(len(fold.train + fold.validation), len(fold.test)) for fold in folds] == sizes
    for fold in folds:
        assert not set(dataset.groups[list(fold.train)]) & set(dataset.groups[list(fold.validation)])
        assert name == "kth" or 0.13 < len(fold.validation) / len(fold.train + fold.validation) < 0.17


@pytest.mark.parametrize(
    ("name", "folder", "counts", "groups"),
    [
        ("ut_interaction", "ut-interaction", [20] * 6, 20),
        ("weizmann", "weizmann", [9] * 10, 9),
        ("ucf11", "ucf11", [2], 1),
    ],
)
def test_the_real_small_sets(assets, name, folder, counts, groups):
    clips = getattr(layouts, f"read_{name}")(assets / "datasets" / folder, Settings()).clips
    assert np.unique([clip.label for clip in clips], return_counts=True)[1].tolist() == counts
    assert len({clip.group for clip in clips}) == groups
