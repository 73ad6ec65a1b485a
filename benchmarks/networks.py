"""The networks on a CPU, beside PyTorch and the TFLite interpreter. Needs: pip install torch"""

import cv2
import numpy as np
import tensorflow as tf

from benchmarks import peers
from benchmarks.assets import all_frames, asset, real_weights
from benchmarks.measuring import race
from benchmarks.tflite import segmenter
from harrec.core.programs import CALLS_BEFORE_BINDING
from harrec.core.runtime import this_machine
from harrec.core.settings import Settings
from harrec.networks import i3d, tensors
from harrec.perception.masks import deeplab_masks
from harrec.streams.catalog import start_streams
from harrec.training.optimization import ClassLayer, Trainer


def main() -> None:
    settings, machine = Settings.create(**real_weights(), finetune="all"), this_machine("auto")
    half = machine.policy != "float32"
    print(f"--precision=auto is {machine.policy} here")
    video = all_frames(asset("datasets/ut-interaction/segmented_set1/13_3_2.avi"))
    frames = np.stack([cv2.resize(frame, (224, 224)) for frame in video[:96:3]])
    rgb, flow, resnet = start_streams(settings.replace(streams="rgb,flow,resnet"), machine)
    clip, images = rgb.inputs(frames, False), resnet.inputs(frames[:16], False)
    for _ in range(CALLS_BEFORE_BINDING):
        rgb.embed(clip), resnet.embed(images)

    plain = i3d.I3D(3, path="plain")
    tensors.assign(plain, rgb.weights.backbone, "")
    run_plain = tf.function(lambda x: plain(x)["Mixed_5c"], autograph=False)
    ours = {"harrec": lambda: rgb.embed(clip), "plain float32": lambda: run_plain(clip)}
    race("I3D inference, 32x224x224", ours | peers.settings(peers.i3d, (1, 3, 32, 224, 224), False, bfloat16=half))

    layer = ClassLayer(lambda net, x, training: i3d.average(net(x, training=training)["Mixed_5c"]), 1024, 6, 0.5)
    trainer = Trainer(rgb, layer, "all")
    batch = {
        "inputs": tf.concat([clip] * 2, 0),
        "draws": tf.ones([2, 1024]),
        "label": tf.constant([0, 1]),
        "weight": tf.ones([2]),
    }
    theirs = peers.settings(peers.i3d, (2, 3, 32, 224, 224), True, bfloat16=half)
    race("I3D training step, 2 clips", {"harrec": lambda: trainer.update([batch], 1e-4)} | theirs, 2)

    theirs = peers.settings(peers.resnet, (16, 3, 224, 224), False, bfloat16=half)
    race("ResNet-50, 16 frames", {"harrec": lambda: resnet.embed(images)} | theirs, 5)

    weights = {name: tf.constant(array) for name, array in flow.weights.segmenter.items()}
    segment = tf.function(lambda x: deeplab_masks(weights, x, (224, 224), (), "cpu"), autograph=False)
    tflite = segmenter()
    race("DeepLab masks, 32 frames", {"harrec": lambda: segment(frames), "TFLite": lambda: tflite(frames)}, 7)


if __name__ == "__main__":
    main()
