"""The advice about an unused GPU, on made-up file systems."""

import types

import pytest

from harrec.core import gpus, runtime

DRIVER = {"dev/nvidia0": "", "dev/nvidia1": "", "dev/nvidiactl": ""}


def pci(vendor, kind):
    return {"sys/bus/pci/devices/0/vendor": f"{vendor}\n", "sys/bus/pci/devices/0/class": f"{kind}\n"}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def make(files, platform="linux"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(gpus, "sys", types.SimpleNamespace(platform=platform))

    monkeypatch.setattr(gpus, "ROOT", tmp_path)
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return make


@pytest.mark.parametrize(
    ("platform", "files", "remedy"),
    [
        ("linux", DRIVER, "Install the CUDA libraries"),
        ("linux", {"usr/lib/wsl/lib/libcuda.so.1": ""}, "Install the CUDA libraries"),
        ("linux", pci("0x10de", "0x030200"), "Install NVIDIA's driver"),
        ("win32", {"System32/nvcuda.dll": ""}, "WSL2"),
    ],
)
def test_each_platform_has_its_remedy(machine, platform, files, remedy):
    machine(files, platform)
    assert remedy in gpus.unused_gpu_advice()
    assert ".[gpu]" in gpus.unused_gpu_advice()


@pytest.mark.parametrize(
    ("platform", "files"),
    [("linux", pci("0x8086", "0x030000")), ("linux", pci("0x10de", "0x040300")), ("win32", {}), ("darwin", {})],
)
def test_silence_without_an_nvidia_gpu(machine, platform, files):
    machine(files, platform)
    assert gpus.unused_gpu_advice() is None


@pytest.mark.parametrize(
    ("visible", "hidden"),
    [("", True), ("-1", True), ("NoDevFiles", True), ("99", True), ("1,0", False), ("GPU-8932f937", False)],
)
def test_silence_only_when_the_user_hid_it(machine, monkeypatch, visible, hidden):
    machine(DRIVER)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert (gpus.unused_gpu_advice() is None) == hidden


@pytest.mark.parametrize(("found", "reports"), [([], 1), (["GPU:0"], 0)])
def test_it_is_said_once_on_standard_error_unless_tensorflow_finds_it(machine, monkeypatch, capsys, found, reports):
    machine(DRIVER)
    monkeypatch.setattr("tensorflow.config.list_physical_devices", lambda _: found)
    runtime._report_unused_gpu.cache_clear()
    runtime.this_machine("float32")
    runtime.this_machine("auto")
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("NVIDIA GPU")) == ("", reports)
