"""Cameras and streams, as loopback servers and mocks."""

import contextlib
import errno
import itertools
import re
import socketserver
import struct
import threading
import time

import av
import cv2
import numpy as np
import pytest

from harrec.core.errors import VideoError
from harrec.video import sources
from harrec.video.sources import RecentFrames, live_frames
from tests.making import serving, write
from tests.video.test_video import numbered, numbers


@contextlib.contextmanager
def camera(talk):
    """Yields a loopback address at which `talk(reader, writer)` answers."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                talk(self.rfile, self.wfile)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def request(reader):
    return b"".join(itertools.takewhile(bytes.strip, reader)).decode()


def first_frames(source, count):
    with contextlib.closing(live_frames(source, threading.Event())) as frames:
        return list(itertools.islice(frames, count))


@pytest.mark.parametrize("fps", [8, 60])
@pytest.mark.parametrize("kind", ["multipart/x-mixed-replace; boundary=cut", "text/plain"])
def test_mjpeg_over_http_keeps_the_cameras_pace(fps, kind):
    def talk(reader, writer):
        request(reader)
        writer.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
        began = time.monotonic()
        for number, frame in enumerate(numbered(10 * fps)):
            jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
            writer.write(b"--cut\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg))
            time.sleep(max(0, began + (number + 1) / fps - time.monotonic()))

    with camera(talk) as address:
        frames = first_frames(f"http://{address}/video", fps + 1)
    assert numbers(RecentFrames(frames)) == list(range(fps + 1))
    assert frames[-1][0] == pytest.approx(1, abs=0.5)  # At an invented 25 fps, these would be 0.32 and 2.4.


def test_rtsp_gives_frames_where_udp_never_arrives(tmp_path, monkeypatch):
    with av.open(write(tmp_path / "a.h264", numbered(60), options={"bf": "0", "g": "10"})) as file:
        packets = [bytes(packet) for packet in file.demux() if packet.size]
    description = "v=0\r\nc=IN IP4 127.0.0.1\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"

    def talk(reader, writer):
        transport = ""
        while asked := request(reader):
            body = description if asked.startswith("DESCRIBE") else ""
            transport = "".join(re.findall(r"Transport: .*\n", asked)) or transport
            sequence = re.search(r"CSeq: .*\n", asked)[0]
            head = f"RTSP/1.0 200 OK\r\n{sequence}Session: 1\r\n{transport}Content-Length: {len(body)}\r\n"
            writer.write(f"{head}\r\n{body}".encode())
            if asked.startswith("PLAY") and "TCP" in transport:
                units = [(n, unit) for n, data in enumerate(packets) for unit in re.split(b"\0?\0\0\1", data)[1:]]
                for count, (number, unit) in enumerate(units):
                    rtp = struct.pack(">BBHII", 0x80, 96, count, 3600 * number, 1) + unit
                    writer.write(b"$\0" + struct.pack(">H", len(rtp)) + rtp)

    monkeypatch.setattr(sources, "TIMEOUT", 2.0)
    with camera(talk) as address:
        frames = first_frames(f"rtsp://{address}/stream", 5)
    assert numbers(RecentFrames(frames)) == [0, 1, 2, 3, 4]
    assert frames[-1][0] == pytest.approx(0.16, abs=0.05)


@pytest.mark.parametrize("working", [True, False])
def test_a_macos_camera_may_say_try_again(tmp_path, monkeypatch, working):
    path, real_open = write(tmp_path / "a.nut", numbered(4), fps=100, codec="rawvideo"), av.open

    @contextlib.contextmanager
    def open_camera(address, **how):
        assert (address, how["format"]) == ("0:none", "avfoundation")
        with real_open(path) as file:
            packets = file.demux()

            class Camera:
                streams, format = file.streams, file.format

                def demux(self, _):
                    for packet in packets if working else [None]:
                        if working:
                            yield packet
                        raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

            yield Camera()

    monkeypatch.setattr(av, "open", open_camera)
    monkeypatch.setattr(sources.sys, "platform", "darwin")
    monkeypatch.setattr(sources, "TIMEOUT", 0.2)
    if working:
        assert numbers(RecentFrames(first_frames("0", 9))) == [0, 1, 2, 3]
    else:
        with pytest.raises(VideoError, match="Camera 0 cannot be read"):
            first_frames("0", 9)


def test_a_stream_whose_clock_leaps_goes_on_at_once(tmp_path):
    write(tmp_path / "a.ts", numbered(8), times=np.arange(8) / 25 + 3600 * (np.arange(8) > 3), options={"bf": "0"})
    stop = threading.Event()
    timer = threading.Timer(5, stop.set)
    timer.start()
    with serving(tmp_path) as (url, _):
        times = [moment for moment, _ in live_frames(f"{url}/a.ts", stop)]
    timer.cancel()
    np.testing.assert_allclose(times, np.arange(8) / 25, atol=0.04)
