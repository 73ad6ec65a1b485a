import pytest


@pytest.fixture(scope="session")
def weights(assets):
    return {
        "rgb_weights": assets / "weights/i3d/rgb_scratch",
        "flow_weights": "from_rgb",
        "segmenter": assets / "weights/deeplabv3_257_mv_gpu.tflite",
    }
