import shutil
import tarfile

import cv2
import numpy as np
import pytest
import tensorflow as tf

import harrec
from harrec.core.runtime import Machine
from harrec.core.settings import Settings
from harrec.networks import deeplab_weights, i3d_weights, sources, tensors
from harrec.networks.i3d import I3D
from harrec.perception.masks import deeplab_masks
from harrec.streams.catalog import start_streams
from harrec.video.reader import FileVideo
from tests.making import serving
from tests.networks.test_networks import assert_paths_agree

CRICKET = "datasets/ucf101/UCF-101/CricketShot/v_CricketShot_g04_c01.avi"


def frames_of(path, count, size):
    video = FileVideo(path)
    indices = np.linspace(0, len(video.times) - 1, count).astype(int)
    return np.stack([cv2.resize(frame, (size, size)) for frame in video.frames(indices)])


def load(stream, settings):
    return i3d_weights.load(getattr(settings, f"{stream}_weights"), f"--{stream}_weights", settings.cache)


def start_stream(name, settings, machine):
    return start_streams(settings.replace(streams=name), machine)[0]


def features(loaded, frames):
    return loaded.stream.backbone.pool(loaded.embed(loaded.inputs(frames, mirrored=False)))[0].numpy()


@pytest.fixture(scope="module")
def checkpoint(weights):
    return load("rgb", Settings.create(**weights))


@pytest.mark.parametrize("name", sources.CHECKPOINTS)
def test_the_name_map_fits_every_real_index(assets, name):
    shapes = {
        key: shape for key, (_, shape) in i3d_weights.name_map(assets / "weights/i3d" / name / "model.ckpt").items()
    }
    classes = 600 if "600" in name else 400
    assert shapes.pop(f"{i3d_weights.LOGITS}/kernel") == (1, 1, 1, 1024, classes)
    assert shapes.pop(f"{i3d_weights.LOGITS}/bias") == (classes,)
    tensors.check_shapes(I3D(2 if "flow" in name else 3), shapes, name)


def test_an_index_without_data_and_the_wrong_stream_are_errors(assets, weights):
    with pytest.raises(harrec.HarrecError, match=r"--flow_weights.*lacks its data"):
        load("flow", Settings.create(flow_weights=assets / "weights/i3d/flow_imagenet"))
    with pytest.raises(harrec.HarrecError, match=r"--flow_weights.*has shape"):
        start_stream("flow", Settings.create(flow_weights=weights["rgb_weights"]), Machine())


def test_a_hub_module_on_loopback(weights, checkpoint, tmp_path, monkeypatch):
    """The module has the real one's layout: its variables' names, and batch norm as [1, 1, 1, 1, C]."""
    reader, module = tf.train.load_checkpoint(str(weights["rgb_weights"] / "model.ckpt")), tmp_path / "module"
    names = list(reader.get_variable_to_shape_map())
    values = [reader.get_tensor(name) for name in names]
    values = [v.reshape(1, 1, 1, 1, -1) if "batch_norm" in name else v for name, v in zip(names, values, strict=True)]
    (module / "assets").mkdir(parents=True)
    tf.raw_ops.SaveV2(
        prefix=str(module / "variables/variables"), tensor_names=names, shape_and_slices=[""] * 230, tensors=values
    )
    (module / "saved_model.pb").touch()
    (module / "tfhub_module.pb").write_bytes(b"\x08\x03")
    with tarfile.open(tmp_path / "1", "w:gz", compresslevel=1) as archive:
        archive.add(module, ".")
    (tmp_path / "page").write_text("<html>")
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "hub"))
    with serving(tmp_path) as (url, asked):
        np.testing.assert_equal(load("rgb", Settings.create(rgb_weights=f"{url}/1")).backbone, checkpoint.backbone)
        with pytest.raises(harrec.HarrecError, match=r"--rgb_weights.*a web page"):
            load("rgb", Settings.create(rgb_weights=f"{url}/page"))
    assert asked[0] == "/1?tf-hub-format=compressed"


def test_the_default_handle_falls_back_to_the_pinned_checkpoint(assets, checkpoint, tmp_path, monkeypatch, capsys):
    shutil.copytree(assets / "weights/i3d/rgb_scratch", tmp_path / "checkpoints/rgb_scratch")
    shutil.copy(assets / "weights/i3d/label_map.txt", tmp_path)
    monkeypatch.setenv("TFHUB_CACHE_DIR", str(tmp_path / "hub"))
    with serving(tmp_path) as (url, asked):
        monkeypatch.setattr(sources, "HUB_HANDLE", f"{url}/silent")
        monkeypatch.setattr(sources, "I3D_REPOSITORY", url)
        settings = Settings.create(rgb_weights=f"{url}/silent", cache_dir=tmp_path / "cache")
        np.testing.assert_equal(load("rgb", settings).backbone, checkpoint.backbone)
        assert i3d_weights.kinetics_classes(settings, 400)[227] == "playing cricket"
        requests = len(asked)
        load("rgb", settings)
        assert len(asked) == requests
        with pytest.raises(harrec.HarrecError, match="--flow_weights"):
            load("flow", settings.replace(flow_weights="flow_imagenet"))
    assert "does not answer" in capsys.readouterr().err


def test_fast_paths_on_real_weights(assets, checkpoint):
    assert_paths_agree(
        checkpoint.backbone, tf.constant(frames_of(assets / CRICKET, 15, 33)[None] / 127.5 - 1, "float32")
    )


@pytest.mark.parametrize(("source", "shape"), [("from_rgb", (96, 96, 5)), ("from_rgb_grey", (224, 224, 2))])
def test_flow_networks_from_rgb_weights(weights, source, shape):
    stream = start_stream("flow", Settings.create(**weights | {"flow_weights": source}, clip_frames=9), Machine())
    steps = np.full((9, 224, 224, 3), [140, 128, 0], np.uint8)
    assert stream.inputs(steps, mirrored=False).shape == (1, 9, *shape)
    assert (stream.stream.mirror_use == "both_views") == (source == "from_rgb")
    assert stream.stream.embedding(features(stream, steps)).shape == (1024,)


def test_kinetics_without_training(assets, weights):
    recognizer = harrec.load(rgb_weights=weights["rgb_weights"])
    assert recognizer.predict(assets / CRICKET).label == "playing cricket"
    assert recognizer.predict(assets / "videos/mmaction2_demo_arm_wrestling.mp4").label == "arm wrestling"


@pytest.mark.filterwarnings("ignore:.*tf.lite.Interpreter")
def test_deeplab_agrees_with_the_tflite_interpreter(assets, weights, tmp_path, monkeypatch):
    with serving(weights["segmenter"].parent) as (url, _):
        monkeypatch.setattr(sources, "DEEPLAB_URL", f"{url}/{weights['segmenter'].name}")
        arrays = deeplab_weights.load(Settings.create(cache_dir=tmp_path))
    interpreter = tf.lite.Interpreter(str(weights["segmenter"]))
    interpreter.allocate_tensors()
    clips = [CRICKET, "datasets/ut-interaction/segmented_set1/0_1_4.avi", "videos/mmaction2_demo_arm_wrestling.mp4"]
    frames = np.concatenate([frames_of(assets / clip, 5, 257) for clip in clips])
    masks = deeplab_masks(arrays, frames, (257, 257), (), "cpu").numpy()
    for frame, mask in zip(frames, masks, strict=True):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.float32(frame[None] / 127.5 - 1))
        interpreter.invoke()
        logits = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]
        assert np.mean(mask == (logits.argmax(-1) > 0)) >= 0.99
    assert masks.mean() > 0.05
    assert deeplab_masks(arrays, frames, (257, 257), ["sheep"], "cpu").numpy().mean() < 0.001


def test_resnet_from_hugging_face_knows_a_soccer_ball(assets):
    stream = start_stream("resnet", Settings.create(streams="resnet", contrast="none"), Machine())
    frames = frames_of(assets / "datasets/ucf101/UCF-101/SoccerJuggling/v_SoccerJuggling_g23_c01.avi", 8, 224)
    logits = features(stream, frames)[:, 2048:]
    assert 805 in np.argsort(-logits.mean(0))[:3]


@pytest.mark.parametrize("name", ["rgb", "resnet"])
def test_bfloat16_features_are_close_to_float32(assets, weights, name):
    settings, frames = Settings.create(**weights, frame_size=96, clip_frames=9), frames_of(assets / CRICKET, 9, 96)
    streams = (start_stream(name, settings, Machine(policy=policy)) for policy in ("mixed_bfloat16", "float32"))
    half, full = (features(stream, frames) for stream in streams)
    assert 0 < np.linalg.norm(half - full) < 0.1 * np.linalg.norm(full)
