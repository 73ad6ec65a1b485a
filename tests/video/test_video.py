import contextlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from harrec.core.errors import HarrecError, VideoError
from harrec.video import container
from harrec.video.reader import ArrayVideo, FileVideo
from tests.making import scene, serving, texture, write

KINDS = {
    "a.mp4": {"container_options": {"movflags": "faststart"}},
    "a.MP4": {"format": "mp4"},
    "a.mov": {},
    "a.mkv": {},
    "a.webm": {"codec": "libvpx"},
    "a.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "raw.avi": {"codec": "rawvideo", "pix_fmt": "bgr24"},
    "a.flv": {},
    "a.wmv": {"codec": "wmv2"},
    "a.ts": {},
    "a.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}


def everything(video, **kwargs):
    return np.stack(list(video.frames(range(len(video.times)), **kwargs)))


def numbered(count):
    """Frames that spell their own index in bits."""
    bits = (np.arange(count)[:, None] >> np.arange(10) & 1) * 255
    return np.broadcast_to(bits.repeat(8, 1)[:, None, :, None], (count, 16, 80, 3)).astype(np.uint8)


def spelled(frames):
    return ((np.stack(list(frames))[:, 8, 4::8, 0] > 127) << np.arange(10)).sum(1).tolist()


def numbers(video):
    return spelled(everything(video))


@pytest.mark.parametrize("name", KINDS)
def test_each_container_gives_the_same_frames_and_times(tmp_path, name):
    frames = scene("still", seconds=1)
    video = FileVideo(write(tmp_path / name, frames, **KINDS[name]))
    np.testing.assert_allclose(video.times, np.arange(25) / 25)
    assert video.duration == pytest.approx(1)
    assert np.abs(everything(video) - frames.astype(int)).mean() < (20 if "gif" in name else 7)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("share", [0.3, 0.61, 0.9])
def test_a_file_cut_short_is_refused(tmp_path, name, share):
    path = write(tmp_path / name, [texture(48, 64, seed) for seed in range(40)], **KINDS[name])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(VideoError, match="cut short"):
        FileVideo(path)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_and_mirroring_are_applied(tmp_path, degrees, mirrored):
    upright = texture(64, 48)
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90)
    path = write(tmp_path / "a.mov", [stored] * 2, prepare=lambda _, s: s.set_display_rotation(degrees, hflip=mirrored))
    assert np.abs(everything(FileVideo(path))[0] - upright.astype(int)).mean() < 15


@pytest.mark.parametrize("fps", [5, 15, 29.97, 60, 240])
def test_times_follow_the_rate(tmp_path, fps):
    video = FileVideo(write(tmp_path / "a.mp4", numbered(12), fps))
    np.testing.assert_allclose(video.times, np.arange(12) / fps, atol=1e-5)
    assert numbers(video) == list(range(12))


def test_variable_rate_with_a_late_start(tmp_path):
    times = 3 + np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.2], 30))
    video = FileVideo(write(tmp_path / "a.mkv", numbered(30), times=times))
    np.testing.assert_allclose(video.times, times - times[0], atol=2e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_segment_has_the_frames_that_reading_in_order_gives(tmp_path, name):
    path = write(tmp_path / name, numbered(400), **KINDS[name] | {"options": {"g": "60", "bf": "2"}})
    assert numbers(FileVideo(path, 10, 11)) == list(range(250, 275))
    assert numbers(FileVideo(path, 15, 30)) == list(range(375, 400))


@pytest.mark.parametrize(
    ("height", "width", "pix_fmt"), [(2160, 3840, "yuv420p"), (96, 54, "gray"), (33, 35, "yuv444p")]
)
def test_one_frame_of_any_size(tmp_path, height, width, pix_fmt):
    path = write(tmp_path / "a.mp4", [np.full((height, width, 3), 99, np.uint8)], pix_fmt=pix_fmt)
    frames = everything(FileVideo(path))
    assert frames.shape == (1, height, width, 3)
    assert abs(int(frames[0, 9, 9, 1]) - 99) < 5


def test_non_square_pixels_can_be_stretched(tmp_path):
    def widen(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    video = FileVideo(write(tmp_path / "a.mp4", scene("still"), prepare=widen))
    assert everything(video, square_pixels=True).shape[1:3] == (48, 96)


def test_interlaced_video_shows_one_field(tmp_path):
    combed = np.zeros((64, 64, 3), np.uint8)
    combed[::2] = 200
    path = write(tmp_path / "a.mp4", [combed] * 3, options={"x264-params": "tff=1"})
    assert everything(FileVideo(path)).min() > 150


def test_size_change_in_mid_stream(tmp_path):
    parts = [write(tmp_path / f"{size}.ts", scene("still", size=size)).read_bytes() for size in (48, 96)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    video = FileVideo(tmp_path / "joined.ts")
    assert everything(video).shape == (32, 48, 48, 3)
    assert video.duration == pytest.approx(32 / 25)


def test_metadata_need_not_be_utf8(tmp_path):
    path = write(tmp_path / "a.avi", numbered(5), codec="mpeg4", prepare=lambda c, _: c.metadata.update(title="QQQQ"))
    path.write_bytes(path.read_bytes().replace(b"QQQQ", b"Q\x8cQQ"))
    assert numbers(FileVideo(path)) == list(range(5))


def test_numbered_images_are_read_in_natural_order_as_rgb(tmp_path):
    for i, frame in enumerate(numbered(12)):
        cv2.imwrite(str(tmp_path / f"frame%{i}.png"), (frame * [1, 0, 0])[..., ::-1].astype(np.uint8))
    assert numbers(FileVideo(tmp_path)) == list(range(12))


def test_audio_with_cover_art_is_no_video(tmp_path):
    with av.open(str(tmp_path / "song.m4a"), "w", "mp4") as output:
        audio, cover = output.add_stream("aac", 8000), output.add_stream("mjpeg", 1)
        cover.width, cover.height, cover.pix_fmt = 48, 48, "yuvj420p"
        cover.disposition = av.stream.Disposition.attached_pic
        output.mux(cover.encode(av.VideoFrame.from_ndarray(texture(48, 48), format="rgb24")) + cover.encode())
        sound = av.AudioFrame.from_ndarray(np.zeros((2, 1024), np.float32), format="fltp")
        sound.rate = 8000
        output.mux(audio.encode(sound) + audio.encode())
    with pytest.raises(VideoError, match="no video stream"):
        FileVideo(tmp_path / "song.m4a")


def test_playlists_open_no_address_and_no_other_file(tmp_path):
    write(tmp_path / "other.ts", scene("still"))
    with serving(tmp_path) as (url, asked):
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/other.ts\n#EXT-X-ENDLIST\n",
            "b.mp4": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
            "c.avi": "ffconcat version 1.0\nfile other.ts\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(VideoError, match="not a video"):
                FileVideo(tmp_path / name)
    assert not asked


def test_frames_past_the_limit_are_refused(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000))
    with pytest.raises(VideoError, match="8192x8192"):
        FileVideo(tmp_path / "huge.y4m")
    assert container.MAX_PIXELS > 7680 * 4320


@pytest.mark.parametrize(
    ("frames", "fps"), [(np.zeros((2, 8, 8, 3)), 25), (np.zeros((0, 8, 8, 3), np.uint8), 25), (scene("still"), 0)]
)
def test_bad_arrays_are_refused(frames, fps):
    with pytest.raises(HarrecError):
        ArrayVideo(frames, fps)


def test_500_damaged_copies_give_frames_or_a_message(tmp_path):
    random, read = np.random.default_rng(0), 0
    sources = {name: write(tmp_path / name, scene("down"), **options).read_bytes() for name, options in KINDS.items()}
    for number in range(500):
        name = list(KINDS)[number % len(KINDS)]
        content = bytearray(sources[name])
        for at in random.integers(random.choice([300, len(content)]), size=random.integers(1, 12)):
            content[at : at + random.integers(1, 9)] = random.bytes(random.choice([1, 1, 1, 4, 8]))
        (tmp_path / name).write_bytes(content[: random.choice([len(content), random.integers(len(content))])])
        with contextlib.suppress(VideoError):
            video = FileVideo(tmp_path / name)
            assert everything(video, square_pixels=True).shape[:2] == (len(video.times), video.height)
            assert video.duration > 0
            assert np.all(np.diff(video.times) >= 0)
            read += 1
    assert 0 < read < 500


def test_reading_leaves_no_file_open(tmp_path):
    path, before = write(tmp_path / "a.mp4", numbered(4)), len(list(Path("/dev/fd").iterdir()))
    videos = [FileVideo(path, 0, 0.1) for _ in range(100)]
    assert len(list(Path("/dev/fd").iterdir())) <= before
    assert numbers(videos[-1]) == [0, 1, 2]
