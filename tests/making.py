"""Videos, data sets and servers that tests make on the spot."""

import contextlib
import functools
import http.server
import os
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from harrec.main import main

# The smallest settings that still run every step.
TINY = {
    **dict.fromkeys(("rgb_weights", "flow_weights", "resnet_weights"), "none"),
    **{"segmenter": "motion", "frame_size": 32, "clip_frames": 9, "width": 0.125, "frames_per_clip": 4},
}
OPENING = 4  # Indexing a file decodes its first frame, for which the decoder may give up to this many.
MOTIONS = {"still": (0, 0), "down": (1, 0), "across": (0, 1)}


def write(path, frames, fps=25, codec="libx264", pix_fmt="yuv420p", times=None, options=None, prepare=None, **kwargs):
    """`prepare` may change the container and the stream before the first frame."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if codec == "libx264":
        options = {"crf": "12", "preset": "veryfast"} | (options or {})
    with av.open(f"file:{path}", "w", **kwargs) as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt, stream.codec_context.thread_count = pix_fmt, 1
        if codec != "libx264":
            stream.codec_context.bit_rate = 2_000_000
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 12000)
        if prepare:
            prepare(container, stream)
        for i, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(times[i] * 12000), Fraction(1, 12000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def texture(height, width, seed=0):
    noise = np.random.default_rng(seed).integers(0, 256, (height // 6 + 2, width // 6 + 2, 3), np.uint8)
    return cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)


def scene(motion, seed=0, fps=25, seconds=0.64, size=48):
    """A coloured square that moves over a dim background. Its colour and its motion each give the class away."""
    number, random = list(MOTIONS).index(motion), np.random.default_rng(seed)
    background, start = texture(size, size, seed) // 4, random.uniform(0.05, 0.15, 2)
    square = texture(size // 2, size // 2, seed + 1) // 3
    square[..., number] += 170
    frames = []
    for time in np.arange(round(seconds * fps)) / fps:
        top, left = np.round(size * (start + np.multiply(MOTIONS[motion], 0.33 * time / seconds))).astype(int)
        frames.append(background.copy())
        frames[-1][top : top + size // 2, left : left + size // 2] = square
    return np.stack(frames)


def panning(seconds, size=48):
    """A texture that moves in every frame, so that nothing looks like a cut."""
    return np.stack([np.roll(texture(size, size), shift, 1) for shift in range(round(25 * seconds))])


def far_away(frames, corner, size):
    """The frames, set into a larger, still picture."""
    field, (top, left) = np.repeat(texture(*size)[None], len(frames), 0), corner
    field[:, top : top + frames.shape[1], left : left + frames.shape[2]] = frames
    return field


def class_folders(root, people=4, names=None):
    """One clip of each class for each person: `class/p0.mp4` and so on."""
    for number, motion in enumerate(MOTIONS):
        for person in range(people):
            write(root / (names or {}).get(motion, motion) / f"p{person}.mp4", scene(motion, 10 * person + number))
    return root


def flags(**values):
    return [f"--{name}={value}" for name, value in values.items()]


def run(capsys, *arguments, **values):
    """Runs the program in this process. Returns its status and all that it printed."""
    capsys.readouterr()
    status = main([*map(str, arguments), *flags(**values)])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


def start(*arguments, prefix=(), code=None, **environment):
    """Starts the program, or `code`, in a process of its own."""
    program = ["-c", code] if code else ["-m", "harrec.main"]
    return subprocess.Popen(
        [*prefix, sys.executable, *program, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    )


def finish(process, status=0, timeout=300):
    try:
        output = process.communicate(timeout=timeout)[0]
    finally:
        process.kill()
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


@contextlib.contextmanager
def serving(folder):
    """Serves a folder on loopback, and yields its URL and the paths asked for. Names with "cut" end early."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            output.write(source.read(10 if "cut" in self.path else -1))

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def served_without_harrec(saved_model, clips, folder):
    """Runs (frames, fps) pairs through a SavedModel, twice each, in a process that cannot import harrec."""
    np.savez(folder / "in.npz", **{f"{i} {fps}": frames for i, (frames, fps) in enumerate(clips)})
    code = """
import sys
sys.modules["harrec"] = sys.modules["av"] = None
import numpy as np, tensorflow as tf
model = tf.saved_model.load(sys.argv[1])
serve, outputs = model.signatures["serving_default"], []
for name, frames in np.load(sys.argv[2] + "/in.npz").items():
    outputs.append(serve(frames=frames, fps=tf.constant(float(name.split()[1]))))
again = serve(frames=frames, fps=tf.constant(float(name.split()[1])))
assert np.array_equal(again["probabilities"], outputs[-1]["probabilities"])
arrays = {key: np.array([np.asarray(each[key].numpy()).tolist() for each in outputs]) for key in again}
np.savez(sys.argv[2] + "/out.npz", **arrays)
"""
    finish(start(saved_model, folder, code=code), timeout=600)
    return dict(np.load(folder / "out.npz"))
