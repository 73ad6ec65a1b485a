"""Deep pictures, TIFF, HDR and scaling."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from harrec.core.errors import VideoError
from harrec.data.listing import find_clips
from harrec.video.reader import ArrayVideo, FileVideo, read_video
from harrec.video.recording import Recording, open_recording
from tests.making import texture, write
from tests.video.test_video import everything, numbered, numbers


def stack(path, pages):
    path.parent.mkdir(exist_ok=True)
    assert cv2.imwritemulti(str(path), list(pages))
    return path


def save(folder, kind, pictures):
    """Saves uint16 grey or RGB as numbered images, a TIFF stack or a lossless video."""
    if kind == "mkv":
        with av.open(folder / "a.mkv", "w") as output:
            layout = "gray16le" if pictures.ndim == 3 else "rgb48le"
            stream = output.add_stream("ffv1", 25, height=pictures.shape[1], width=pictures.shape[2], pix_fmt=layout)
            for picture in pictures:
                output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format=layout)))
            output.mux(stream.encode())
        return folder / "a.mkv"
    pictures = pictures if pictures.ndim == 3 else pictures[..., ::-1]
    if kind == "stack":
        return stack(folder / "a.tif", pictures)
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{number}.{kind}"), picture)
    return folder


@pytest.mark.parametrize("kind", ["png", "tif", "stack", "mkv"])
@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_pictures_get_one_scale_for_the_whole_recording(tmp_path, kind, channels, bits):
    pictures = np.random.default_rng(0).integers(0, 3 << bits - 2, (6, 16, 18, *channels), np.uint16)
    pictures[:3] //= 20  # The light comes on half way.
    path = save(tmp_path, kind, pictures)
    expected = (pictures >> bits - 8).reshape(6, 16, 18, -1).astype(int)
    assert np.abs(read_video(path)[0] - expected).max() <= (2 if bits == 16 else 0)
    cached = Recording.from_arrays(path, open_recording(path).to_arrays())
    np.testing.assert_array_equal(everything(FileVideo(cached, 0, 0.1)), read_video(path)[0][:3])


def test_dark_footage_stays_dark(tmp_path):
    dark = np.stack([texture(16, 16) // 20] * 2)
    assert read_video(save(tmp_path, "png", dark.astype(np.uint16) * 257))[0].max() < 15
    for layout in ("yuv420p", "yuv420p10le", "yuv444p16le", "gray"):
        assert read_video(write(tmp_path / "a.mkv", dark, codec="ffv1", pix_fmt=layout))[0].max() < 20

    def state_gamma(_, stream):
        stream.codec_context.color_trc = 1

    graded = write(tmp_path / "a.mkv", dark, codec="ffv1", pix_fmt="gray16le", prepare=state_gamma)
    assert read_video(graded)[0].max() < 20


def test_a_tiff_stack_is_a_video_and_single_pages_are_one_clip(tmp_path):
    stacks = [stack(tmp_path / "stacks" / f"mouse{n}.tif", numbered(30)) for n in (1, 2)]
    for number, frame in enumerate(numbered(3)):
        stack(tmp_path / "pages" / f"{number}.tif", [frame, frame[::2, ::2]])  # With a thumbnail.
    assert list(find_clips(tmp_path)) == [tmp_path / "pages", *stacks]
    assert numbers(FileVideo(tmp_path / "pages")) == [0, 1, 2]
    assert numbers(FileVideo(stacks[0], 0.4)) == list(range(10, 30))
    with pytest.raises(VideoError, match="many pages"):
        FileVideo(tmp_path / "stacks")


@pytest.mark.parametrize("share", [0.001, 0.3, 0.61, 0.9])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_a_stack_cut_short_is_refused(tmp_path, share, compression):
    path, pages = tmp_path / "a.tif", [Image.fromarray(texture(16, 16, seed)) for seed in range(9)]
    pages[0].save(path, save_all=True, append_images=pages[1:], compression=compression)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(VideoError, match="cut short"):
        FileVideo(path)


def test_floating_point_pixels_are_refused(tmp_path):
    with pytest.raises(VideoError, match="8 or 16 bits"):
        FileVideo(stack(tmp_path / "a.tif", np.ones((2, 16, 16), np.float32)))


def test_hdr_reference_white_is_white(tmp_path):
    """PQ puts the white of paper at 58% of its range, which looks grey unless it is converted."""

    def as_pq(_, stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 16, 9

    picture = np.zeros((32, 32, 3), np.uint8)
    picture[16:] = round(0.58 * 255)
    frames = everything(
        FileVideo(write(tmp_path / "a.mp4", [picture], pix_fmt="yuv420p10le", prepare=as_pq)), size=(16, 16)
    )
    assert frames[0, :6].max() < 10
    assert frames[0, 10:].min() > 240


@pytest.mark.parametrize("degrees", [0, 90])
def test_scaling_while_converting_is_close_to_scaling_afterwards(tmp_path, degrees):
    picture = texture(180, 320) // 2
    picture[:, ::2] += 100  # Stripes that would alias.
    video = FileVideo(write(tmp_path / "a.mov", [picture], prepare=lambda _, s: s.set_display_rotation(degrees)))
    quick, afterwards = (everything(v, size=(40, 56)) for v in (video, ArrayVideo(everything(video), 25)))
    assert quick.shape == (1, 40, 56, 3)
    assert np.abs(quick - afterwards.astype(int)).mean() < 2.5


def test_scaling_does_not_blend_fields(tmp_path):
    combed = np.zeros((64, 64, 3), np.uint8)
    combed[::2] = 200
    path = write(tmp_path / "a.mp4", [combed] * 3, options={"x264-params": "tff=1"})
    assert everything(FileVideo(path), size=(20, 20)).min() > 150
