"""What each stream saw of a clip, where it looked, and how it voted."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from harrec.extraction.clips import chunks_of, read_all
from harrec.extraction.extractor import Extractor
from harrec.extraction.footage import Footage
from harrec.extraction.tasks import Batch
from harrec.inference.recognizer import Prediction, Recognizer, Voter
from harrec.streams.stream import Stream


@dataclass(frozen=True)
class Seen:
    """One chunk of one stream. Each array has an entry for each step."""

    stream: Stream
    frames: np.ndarray  # The step's number in the video.
    pictures: np.ndarray  # Its framed picture.
    prepared: np.ndarray  # What the stream's source made of it.
    heat: np.ndarray  # `[steps, h, w]` in 0..1: where the features speak for `vote`.
    vote: str
    probability: float


@dataclass(frozen=True)
class Explanation:
    prediction: Prediction
    seen: list[Seen]


def explain(recognizer: Recognizer, footage: Footage) -> Explanation:
    """The votes are for the whole clip. Of a clip too long for one chunk, the pictures show the middle."""
    prediction, readings = recognizer.predict(footage), []
    for voter in recognizer.voters:
        chunks = chunks_of(footage, Extractor(voter.stream))
        steps = chunks[len(chunks) // 2].steps
        readings.append((steps, dataclasses.replace(steps, make=lambda pictures: pictures[:, 0], key=None)))
    results = read_all(Batch(footage.video.pictures, [each for pair in readings for each in pair]), recognizer.cache)
    seen = []
    for voter, (steps, pictures) in zip(recognizer.voters, readings, strict=True):
        votes = prediction.streams[voter.stream.name]
        vote = max(votes, key=votes.__getitem__)
        heat = grad_cam(voter, results[steps], recognizer.classes.index(vote))
        arrays = steps.frames[:, 0], results[pictures], results[steps], heat
        seen.append(Seen(voter.stream.stream, *arrays, vote, votes[vote]))
    return Explanation(prediction, seen)


def grad_cam(voter: Voter, prepared: np.ndarray, label: int) -> np.ndarray:
    """`[steps, h, w]` in 0..1: where the features speak for `label` rather than the others (Selvaraju et al., 2017)."""
    from harrec.networks import tensors

    loaded, stream = voter.stream, voter.stream.stream
    network, inputs = stream.backbone.build(loaded.machine), loaded.inputs(prepared, mirrored=False)
    tensors.assign(network, loaded.weights.backbone, loaded.name)
    maps = stream.backbone.maps(network, inputs)
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(maps)
        features = stream.backbone.pool(stream.backbone.rows(network, maps, stream.view.motion(inputs)))[0]
        evidence = voter.head.evidence(features)
        lead = evidence[label] - tf.reduce_mean(evidence)
    side = max(each.shape[2] for each in maps.values())
    heat = np.zeros((len(prepared), side, side), np.float32)
    for name, gradient in tape.gradient(lead, maps).items():
        cam = tf.reduce_sum(maps[name][0] * gradient[0], -1, keepdims=True)
        cam = tf.image.resize(cam * np.prod(cam.shape[:3]), [side, side])[..., 0].numpy()
        heat += cam[np.arange(len(prepared)) * len(cam) // inputs.shape[1]]
    return np.maximum(heat, 0) / max(heat.max(), 1e-12)
