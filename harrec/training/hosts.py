"""Read from TF_CONFIG whether this process is one of several hosts. This needs no TensorFlow and opens no port."""

import json
import os
from dataclasses import dataclass

from harrec.core.errors import HarrecError

JOBS = ("chief", "worker")
EXAMPLE = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'
MALFORMED = f"TF_CONFIG must be JSON that lists the hosts and names this one, as in {EXAMPLE}. Correct it or unset it."


@dataclass(frozen=True)
class Host:
    """This process's part in training on several hosts."""

    is_chief: bool


def this_host(trusted_network: bool) -> Host | None:
    """Returns this process's part, or None if TF_CONFIG is unset, is empty or names one task.

    Cloud services and schedulers set TF_CONFIG unasked, so several tasks are an error without `trusted_network`.
    """
    try:
        config = json.loads(os.environ.get("TF_CONFIG", "").strip() or "{}")
        cluster = config.get("cluster") or {}
        if any(isinstance(addresses, str) for addresses in cluster.values()):
            raise HarrecError(MALFORMED)
        sizes = {job: len(addresses) for job, addresses in cluster.items() if addresses}
        if sum(sizes.values()) <= 1:
            return None
        if not trusted_network:
            raise HarrecError(
                f"TF_CONFIG names {sum(sizes.values())} tasks. To train together, each opens a port on every network "
                "interface, through which anyone can run code. If you trust all who can reach these hosts, add "
                "--trusted_network. To train on this machine alone, unset TF_CONFIG."
            )
        job, index = config["task"]["type"], int(config["task"]["index"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HarrecError(MALFORMED) from error
    if others := [name for name in sizes if name not in JOBS]:
        raise HarrecError(f'TF_CONFIG has the job "{others[0]}". harrec trains on "chief" and "worker" tasks only.')
    if job not in JOBS or index not in range(sizes.get(job, 0)):
        raise HarrecError(f"TF_CONFIG's task, {job} {index}, is not in its cluster. Correct it or unset it.")
    first_job = "chief" if "chief" in sizes else "worker"
    return Host(is_chief=job == first_job and index == 0)
