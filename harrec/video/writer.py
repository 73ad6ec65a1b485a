"""Write frames as an MP4 that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from harrec.core.files import atomic

CLOCK = Fraction(1, 90_000)


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]], fps: float) -> None:
    """Writes (seconds, uint8 RGB `[H, W, 3]`) pairs as H.264 in 4:2:0, which drops an odd last row or column."""
    with atomic(path) as partial, av.open(f"file:{partial}", "w", "mp4", options={"movflags": "faststart"}) as output:
        rate = Fraction(fps).limit_denominator(1001)
        stream = output.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "20"}, time_base=CLOCK)
        codec = stream.codec_context
        codec.pix_fmt, codec.thread_count = "yuv420p", 2  # The bytes depend on the thread count.
        last = -1
        for time, picture in frames:
            height, width = (side // 2 * 2 for side in picture.shape[:2])
            if last < 0:
                codec.height, codec.width = height, width
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture[:height, :width]), format="rgb24")
            last = max(last + 1, round(time / CLOCK))
            frame.pts, frame.time_base = last, CLOCK
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
