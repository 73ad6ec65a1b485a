import os
from pathlib import Path

import pytest
from hypothesis import settings

from harrec.video import decoding
from tests import making

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    os.environ.setdefault("HF_HOME", str(Path("~/.cache/huggingface").expanduser()))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def assets():
    """The folder of real weights and videos."""
    if not os.environ.get("HARREC_TEST_ASSETS"):
        pytest.skip("Set HARREC_TEST_ASSETS to the folder of real weights and videos.")
    return Path(os.environ["HARREC_TEST_ASSETS"]).resolve()


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Three classes by four people. Tests that change them take a copy."""
    return making.class_folders(tmp_path_factory.mktemp("clips"))


@pytest.fixture
def decoded(monkeypatch):
    """The file of each frame that is decoded."""
    paths, checked = [], decoding.checked
    monkeypatch.setattr(decoding, "checked", lambda path, frame: paths.append(path) or checked(path, frame))
    return paths
