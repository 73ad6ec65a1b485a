"""Write a recogniser as one ONNX file."""

import dataclasses
import json
from pathlib import Path

import onnx
import tensorflow as tf
from onnx import helper

from harrec.core.programs import Program
from harrec.export.framing import frame_chunk
from harrec.export.serving import FPS, FRAMES, count_frames, recognize
from harrec.export.to_onnx.graphs import translate
from harrec.inference.recognizer import Recognizer, Voter
from harrec.perception.framing import Framing

OUTPUTS = ("probabilities", "unknown", "unknown_reason")


def write_onnx(recognizer: Recognizer, path: Path) -> None:
    """`recognizer` must be built for the device "onnx", in float32 and without XLA."""
    recognizer = dataclasses.replace(recognizer, voters=tuple(map(_with_constants, recognizer.voters)))

    def answer(frames: tf.Tensor, fps: tf.Tensor) -> dict[str, tf.Tensor]:
        def framed(indices: tf.Tensor, framing: Framing) -> tf.Tensor:
            return frame_chunk(lambda index: frames[index], indices, framing)

        outputs = recognize(recognizer, framed, count_frames(frames), fps)
        return {name: outputs[name] for name in OUTPUTS}

    model = translate(tf.function(answer, autograph=False).get_concrete_function(FRAMES, FPS))
    helper.set_model_props(model, {"labels": json.dumps(recognizer.classes)})
    onnx.save(model, path)


def _with_constants(voter: Voter) -> Voter:
    stream = dataclasses.replace(voter.stream, bind=Program.with_constants)
    stream.load_graphs()
    return dataclasses.replace(voter, stream=stream)
