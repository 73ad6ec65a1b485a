"""What TF_CONFIG is taken to mean. The tests with real workers are in real/test_processes.py."""

import json

import pytest

from harrec.core.errors import HarrecError
from harrec.training.hosts import Host, this_host

A, B = "127.0.0.1:1", "127.0.0.1:2"


def config(job="worker", index=0, **cluster):
    return json.dumps({"cluster": cluster, "task": {"type": job, "index": index}})


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    "text", ["", " ", "{}", '{"environment": "cloud"}', config(worker=[A]), config("master", master=[A], ps=[])]
)
def test_one_task_or_none_is_ignored(monkeypatch, text, trusted):
    monkeypatch.setenv("TF_CONFIG", text)
    assert this_host(trusted) is None


@pytest.mark.parametrize(
    ("text", "is_chief"),
    [
        (config(worker=[A, B]), True),
        (config(index=1, worker=[A, B]), False),
        (config("chief", chief=[A], worker=[B]), True),
        (config(chief=[A], worker=[B]), False),
    ],
)
def test_several_tasks_need_the_flag(monkeypatch, text, is_chief):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(HarrecError, match=r"2 tasks.*--trusted_network.*unset TF_CONFIG"):
        this_host(trusted_network=False)
    assert this_host(trusted_network=True) == Host(is_chief)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{'cluster': 1}", "must be JSON"),
        ("[1]", "must be JSON"),
        (config(worker=A), "must be JSON"),
        (json.dumps({"cluster": {"worker": [A, B]}}), "names this one"),
        (config(index=2, worker=[A, B]), "worker 2, is not in its cluster"),
        (config(worker=[A], ps=[B]), '"ps"'),
    ],
)
def test_a_faulty_config_is_named(monkeypatch, text, message):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(HarrecError, match=message):
        this_host(trusted_network=True)
