"""harrec recognises human actions in video. Importing it is quick: TensorFlow loads when it is first needed."""

import importlib
import os
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on many CPUs that it makes faster.

from harrec.core.errors import HarrecError

__version__ = "0.3.0"

_HOMES = {
    **dict.fromkeys(("check", "enhance_flow", "evaluate", "load", "reproduce", "train", "tvl1"), "harrec.api"),
    **dict.fromkeys(("explain_video", "export_run", "extract_features", "find_actions"), "harrec.api"),
    "read_annotations": "harrec.data.formats.reading",
    "read_video": "harrec.video.reader",
    "CCAFusion": "harrec.heads.cca",
    "EntropySelector": "harrec.heads.entropy",
}
__all__ = ["HarrecError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harrec' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
