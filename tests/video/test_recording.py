"""One clock, the player's, and the same frames whether they are reached by seeking or in order."""

import functools
import io
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harrec.core.errors import HarrecError, VideoError
from harrec.video import decoding, reader
from harrec.video.reader import FileVideo, read_video
from harrec.video.recording import Recording, open_recording
from tests.making import texture, write
from tests.video.test_video import numbered, numbers, spelled

COUNT = 150
EVEN = np.arange(COUNT) / 25
KEPT = np.array([n for n in range(COUNT) if not (50 < n < 100 and n % 5 == 4)])
B_FRAMES = {"g": "20", "bf": "3", "b_strategy": "0", "sc_threshold": "0"}
OPEN_GOP = B_FRAMES | {"x264-params": "open-gop=1"}
MPEG = {"g": "20", "bf": "2", "sc_threshold": "1000000000"}
HEVC = {"preset": "ultrafast", "x265-params": "keyint=20:open-gop=1:scenecut=0:log-level=none:pools=none"}


def plain(path, **how):
    return write(path, numbered(COUNT), **how)


def remuxed(path, change, sound=False, **how):
    """Copies a video's packets. `change(number, packet)` may alter one, or return False to leave it out."""
    original = plain(path.with_name(f"original{path.suffix}"), **how)
    with av.open(original) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        if sound:
            audio = output.add_stream("mp2" if path.suffix == ".ts" else "alac", 48000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 96000), np.int16), format="s16")
            silence.rate, silence.pts, silence.time_base = 48000, 0, Fraction(1, 48000)
            output.mux(audio.encode(silence) + audio.encode())
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            if change(number, packet) is not False:
                packet.stream = stream
                output.mux(packet)
    return path


def shift(seconds, first=0):
    def change(number, packet):
        if number >= first:
            ticks = round(seconds / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, None if packet.dts is None else packet.dts + ticks

    return change


def forget_reordering(_, packet):
    packet.pts = packet.dts = packet.dts + 2 * packet.duration


def mark_all_as_key(_, packet):
    packet.is_keyframe = True


def joined(path, **how):
    parts = [write(path, part, **how).read_bytes() for part in np.split(numbered(COUNT), [70])]
    path.write_bytes(b"".join(parts))
    return path


def dropped(path, **how):
    """A capture that lost frames. AVI keeps an empty chunk for each."""
    return remuxed(path, lambda number, _: number in KEPT, **how | {"options": {"g": "1"}})


def not_coded(path):
    """Xvid repeats a picture with a packet that gives no frame. Here that is the last one before each key frame."""

    def change(number, packet):
        if number % 20 == 19:
            bits = f"0101{number % 25:05b}1001111"  # A P-frame, its time, "not coded", and padding.
            packet.update(b"\0\0\1\xb6" + int(bits, 2).to_bytes(2) + b"\xff" * (packet.size - 6))

    return remuxed(path, change, codec="mpeg4", options=MPEG | {"bf": "0"})


def dahua(path):
    """Wraps H.264 as a Dahua recorder does: each frame between a header with the date and a trailer."""
    with av.open(plain(path.with_suffix(".h264"), options=B_FRAMES | {"bf": "0"})) as source, path.open("wb") as file:
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            kind, size = 0xFD if packet.is_keyframe else 0xFC, 24 + 8 + packet.size + 8
            date = 20 << 26 | 1 << 22 | 1 << 17 | number // 25
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, size, date, 40 * number, 8))
            file.write(bytes([0x80, 0, 10, 2, 0x81, 0, 8, 25]) + bytes(packet) + struct.pack("<4sI", b"dhav", size))
    return path


def case(make, *arguments, shown=range(COUNT), times=EVEN, **how):
    """How to make a file, which frames a player shows, and when."""
    return lambda path: make(path, *arguments, **how), list(shown), times


FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}
CASES = {
    **{f"b_frames.{kind}": case(plain, options=B_FRAMES) for kind in ("mp4", "mkv", "flv", "nut", "ts", "h264")},
    **{f"open_gop.{kind}": case(plain, options=OPEN_GOP) for kind in ("mp4", "mkv", "ts", "avi", "h264", "mpg")},
    **{f"hevc.{kind}": case(plain, codec="libx265", options=HEVC) for kind in ("mp4", "ts", "hevc")},
    **{f"mpeg2.{kind}": case(plain, codec="mpeg2video", options=MPEG) for kind in ("mpg", "ts", "mxf")},
    **{f"mpeg4.{kind}": case(plain, codec="mpeg4", options=MPEG) for kind in ("avi", "asf", "mov")},
    "vp9.webm": case(plain, codec="libvpx-vp9", options={"g": "20", "deadline": "realtime", "cpu-used": "8"}),
    "a.gif": case(plain, codec="gif", pix_fmt="rgb8"),
    "fragmented.mp4": case(plain, options=B_FRAMES, container_options=FRAGMENTED),
    "no_cues.mkv": case(plain, options=B_FRAMES, container_options={"live": "1"}),
    "intra_refresh.ts": case(plain, options={"g": "20", "bf": "0", "x264-params": "intra-refresh=1"}),
    "cctv.dav": case(dahua),
    "restart.ts": case(joined, options=B_FRAMES),
    "restart.mpg": case(joined, codec="mpeg2video", options=MPEG),
    "leap.ts": case(remuxed, shift(5 * 3600, first=60), options=B_FRAMES),
    "wrap.ts": case(remuxed, shift(2**33 / 90000 - 3), options=B_FRAMES),
    "pause.ts": case(remuxed, shift(2, first=60), options=B_FRAMES, times=EVEN + 2 * (EVEN > 2.38)),
    "pause.mp4": case(remuxed, shift(60, first=60), options=B_FRAMES, times=EVEN + 60 * (EVEN > 2.38)),
    "dropped.avi": case(dropped, codec="mpeg4", shown=KEPT, times=KEPT / 25),
    "not_coded.avi": case(not_coded, shown=[n - (n % 20 == 19) for n in range(COUNT)]),
    "late.mp4": case(remuxed, shift(1), sound=True, options=B_FRAMES, times=EVEN + 1),
    "late.mkv": case(remuxed, shift(1), sound=True, options=B_FRAMES, times=EVEN + 1),
    "edit_list.mp4": case(remuxed, shift(-7 / 25), options=OPEN_GOP, shown=range(7, COUNT), times=EVEN[:-7]),
    "no_offsets.mp4": case(remuxed, forget_reordering, options=OPEN_GOP),
    "false_keys.mov": case(remuxed, mark_all_as_key, codec="mpeg4", options=MPEG | {"bf": "0"}),
    # The clock starts with the first packet that is left, which holds frame 8.
    "between_keys.ts": case(
        remuxed, lambda number, _: number >= 5, options=B_FRAMES, shown=range(20, COUNT), times=EVEN[12:-8]
    ),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return functools.cache(lambda name: open_recording(CASES[name][0](folder / name)))


@pytest.fixture
def decoded(monkeypatch):
    """Grows by one for each frame that is decoded."""
    seen = []
    monkeypatch.setattr(decoding, "checked", lambda path, frame: seen.append(path) or frame)
    return seen


@pytest.mark.parametrize("name", CASES)
def test_frames_and_times_are_the_players(made, name):
    _, shown, times = CASES[name]
    recording = made(name)
    np.testing.assert_allclose(recording.times, times, atol=1e-3)
    assert recording.end == pytest.approx(times[-1] + 0.04, abs=1e-3)
    assert numbers(FileVideo(recording)) == shown


@pytest.mark.parametrize("name", CASES)
def test_seeking_gives_the_pixels_of_reading_in_order(made, name):
    recording = made(name)
    in_order, times = read_video(recording.path)

    @settings(max_examples=15, derandomize=True, deadline=None, database=None)
    @given(st.randoms(use_true_random=True))
    def check(random):
        first, last = sorted(random.choices(range(len(times)), k=2))
        video = FileVideo(recording, times[first] - 0.01, times[last] + 0.01)
        indices = sorted(random.choices(range(last - first + 1), k=random.randint(1, 5)))
        assert len(video.times) == last - first + 1
        assert video.origin == pytest.approx(times[first], abs=1e-3)
        np.testing.assert_array_equal(list(video.frames(indices)), in_order[first:][indices])

    check()


# A GIF has one key frame, and the whole of this program stream fits in three blocks.
@pytest.mark.parametrize("name", [name for name in CASES if name not in ("a.gif", "open_gop.mpg")])
def test_a_late_frame_is_reached_without_reading_what_comes_before(made, name, decoded, monkeypatch):
    recording, read = made(name), []
    fingerprint = decoding.fingerprint
    monkeypatch.setattr(decoding, "fingerprint", lambda packet: read.append(packet.size) or fingerprint(packet))
    decoded.clear()
    assert spelled(FileVideo(recording).frames([len(recording.times) - 1])) == [COUNT - 1]
    assert len(decoded) < 50
    assert len(read) < 100


def test_each_frame_is_decoded_once_and_only_when_asked_for(made, decoded):
    path = made("b_frames.mp4").path
    decoded.clear()
    video = FileVideo(path)
    assert len(decoded) == 1
    FileVideo(video.recording, 1, 2)
    assert spelled(video.frames(np.arange(COUNT).repeat(2))) == np.arange(COUNT).repeat(2).tolist()
    assert len(decoded) == 1 + COUNT
    decoded.clear()
    assert spelled(video.frames([1, 141])) == [1, 141]
    assert len(decoded) == 4


def test_large_frames_are_sought_with_threads_too(tmp_path):
    frames = numbered(60).repeat(31, axis=1).repeat(8, axis=2)
    video = FileVideo(write(tmp_path / "a.mp4", frames, options=OPEN_GOP | {"preset": "ultrafast"}))
    assert spelled(video.frames([0, 19, 41, 59], size=(16, 80))) == [0, 19, 41, 59]


def test_a_second_frame_from_one_packet_shifts_nothing():
    given_out = [(0, "a"), (0, "again"), (1, "b"), (3, "d"), (3, "again"), (4, "e")]
    assert list(decoding._in_order(given_out, 0)) == [(0, "a"), (1, "b"), (3, "d"), (4, "e")]


@pytest.mark.parametrize(
    ("name", "start", "end", "expected"),
    [
        ("restart.ts", 2, 4, range(50, 100)),
        ("leap.ts", 3, 5, range(75, 125)),
        ("dropped.avi", 4, 5, range(100, 125)),
        ("late.mp4", 4, 6, range(75, 125)),
        ("late.mp4", 0, 2, range(25)),
        ("b_frames.mkv", 5, 500, range(125, 150)),
    ],
)
def test_a_span_holds_what_a_player_shows_then(made, name, start, end, expected):
    frames, times = read_video(made(name).path, start, end)
    assert spelled(frames) == list(expected)
    assert times[0] == pytest.approx(max(start, made(name).times[0]))
    assert FileVideo(made(name), start, end).duration == pytest.approx(len(expected) / 25)


def test_a_pause_counts_only_as_far_as_the_span_goes(made):
    assert FileVideo(made("pause.mp4"), 2, 10).duration == pytest.approx(8)


def test_spans_of_a_high_speed_camera_are_exact(tmp_path):
    assert numbers(FileVideo(write(tmp_path / "a.mp4", numbered(30), fps=1000), 0.01, 0.02)) == list(range(10, 20))


def test_a_recording_survives_a_cache_and_a_move(made, tmp_path, decoded):
    recording, stored = made("restart.ts"), io.BytesIO()
    np.savez(stored, **recording.to_arrays())
    stored.seek(0)
    (tmp_path / "moved.ts").write_bytes(recording.path.read_bytes())
    decoded.clear()
    video = FileVideo(Recording.from_arrays(tmp_path / "moved.ts", np.load(stored, allow_pickle=False)), 4, 5)
    assert not decoded
    assert numbers(video) == list(range(100, 125))


def test_a_file_that_changed_since_it_was_indexed_is_refused(tmp_path):
    video = FileVideo(plain(tmp_path / "a.mp4"), 4)
    write(tmp_path / "a.mp4", numbered(COUNT)[::-1])
    with pytest.raises(VideoError, match="changed"):
        numbers(video)


def test_damage_is_reported_by_the_span_that_holds_it(tmp_path):
    def ruin(number, packet):
        if number == 70:
            packet.update(b"\xff" * packet.size)

    recording = open_recording(remuxed(tmp_path / "a.mp4", ruin, options=B_FRAMES))
    assert numbers(FileVideo(recording, 4, 5)) == list(range(100, 125))
    with pytest.raises(VideoError, match=r"a\.mp4.*damaged"):
        numbers(FileVideo(recording, 2, 4))


def test_no_descriptor_is_handed_to_ffmpeg(tmp_path, monkeypatch):
    """On Windows, FFmpeg cannot use Python's descriptors."""
    path, real_open = write(tmp_path / "50%d: é.mp4", numbered(3)), av.open

    def as_on_windows(file, *arguments, options, **more):
        assert "fd" not in options
        return real_open(file, *arguments, options=options, **more)

    monkeypatch.setattr(av, "open", as_on_windows)
    assert numbers(FileVideo(path)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ((-1, None), "start must be a number"),
        (("0:01", None), "start must be a number"),
        ((0, float("nan")), "end must be a number"),
        ((2, 2), "must come after"),
        ((0, 0.5), "no frame from 0 s to 0.5 s. Its picture runs from 1 to 7 s"),
        ((8, None), "no frame from 8 s on"),
    ],
)
def test_read_video_names_a_bad_span(made, span, message):
    with pytest.raises(HarrecError, match=message):
        read_video(made("late.mp4").path, *span)


def test_read_video_refuses_too_much_before_decoding_it(tmp_path, monkeypatch, decoded):
    path = write(tmp_path / "a.mp4", [texture(20, 20)] * 50)
    monkeypatch.setattr(reader, "MAX_READ_BYTES", 25 * 20 * 20 * 3)
    with pytest.raises(HarrecError, match=r"less than 1\.0 s"):
        read_video(path)
    assert len(decoded) == 1
    assert read_video(str(path), 1)[0].shape == (25, 20, 20, 3)
