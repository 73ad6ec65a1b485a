import errno
from pathlib import Path

import numpy as np
import pytest

from harrec.core import tensorfile
from harrec.core.cache import Cache
from harrec.core.errors import HarrecError
from harrec.core.files import write_text
from harrec.core.parallel import ordered_map
from harrec.core.settings import Settings
from tests.making import run

VALUE = np.random.default_rng(0).integers(0, 256, (10, 1000), np.uint8)


def cache_in(folder, **flags):
    return Cache(Settings.create(cache_dir=folder, **flags))


@pytest.mark.parametrize("damage", [lambda b: b[:99], lambda b: b"", lambda b: b[:999] + b"\1\2\3" + b[1002:]])
def test_a_damaged_entry_is_recomputed(tmp_path, damage):
    cache = cache_in(tmp_path)
    cache.get("flow", "a", lambda: VALUE)
    (path,) = tmp_path.rglob("*.zst")
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(cache.get("flow", "a", lambda: VALUE), VALUE)
    assert cache.computed["flow"] == 2


def test_the_limit_holds_and_the_cache_can_be_cleared(tmp_path, capsys):
    cache = cache_in(tmp_path, cache_limit_gb=25e-6)
    assert all(np.array_equal(cache.get("flow", key, lambda: VALUE), VALUE) for key in range(5))
    assert 20_000 < cache.sizes()["flow"] <= 25_000
    assert "flow" in run(capsys, "cache", cache_dir=tmp_path)[1]
    assert run(capsys, "cache", "--clear", cache_dir=tmp_path)[0] == 0
    assert not cache.sizes()


def test_runs_can_share_a_cache(tmp_path):
    values = ordered_map(lambda n: cache_in(tmp_path).get("flow", n // 4, lambda: VALUE + n // 4), range(200), 4)
    assert all(np.array_equal(value, VALUE + n // 4) for n, value in enumerate(values))
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 50


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    def fill(path, content, **_):
        with path.open("w") as file:
            file.write("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    write_text(tmp_path / "metrics.json", "old")
    monkeypatch.setattr(Path, "write_text", fill)
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(HarrecError, match=r"metrics\.json: No space"):
        write_text(tmp_path / "metrics.json", "new")
    np.testing.assert_array_equal(cache_in(tmp_path).get("flow", 1, lambda: VALUE), VALUE)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["old"]


def test_a_changed_byte_in_a_tensor_file_is_noticed(tmp_path):
    tensorfile.write(tmp_path / "a", {"value": VALUE, "none": np.zeros((0, 3)), "one": np.array(1.5)}, {"b": 1})
    assert tensorfile.read(tmp_path / "a")[0]["one"].shape == ()
    (tmp_path / "a").write_bytes((tmp_path / "a").read_bytes()[:-1] + b"!")
    with pytest.raises(HarrecError, match="damaged"):
        tensorfile.read(tmp_path / "a")


def test_a_compiled_program_that_was_cut_short_is_dropped(tmp_path):
    cache, message = Cache(Settings.create(cache_dir=tmp_path)), b"\x0a\x05whole"
    folder = cache.folder_for_compiled("machine")
    for number, content in enumerate([message, message[:-2], b"", bytes(7)]):
        (folder / f"xla_compile_cache__{number}__0__XLA_CPU_JIT.pb").write_bytes(content)
    (folder / "mine.pb").write_bytes(b"")
    cache.folder_for_compiled("machine")
    assert {path.name for path in folder.iterdir()} == {"mine.pb", "xla_compile_cache__0__0__XLA_CPU_JIT.pb"}
