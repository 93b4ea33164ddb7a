"""What the scheduler says about the job that this process runs in."""

import os
import re
import socket
import subprocess
from typing import List, Optional

_LOGIN = os.path.join(os.path.dirname(__file__), "login.sh")


def job_id(scheduler: str) -> Optional[str]:
    variable = {"slurm": "SLURM_JOB_ID", "gridengine": "JOB_ID"}.get(scheduler)
    return os.environ.get(variable) if variable else None


def node_name(scheduler: str) -> str:
    slurm_name = os.environ.get("SLURMD_NODENAME") if scheduler == "slurm" else None
    return slurm_name or socket.gethostname().partition(".")[0]


def time_limit(scheduler: str) -> Optional[int]:
    """The job's limit in seconds, or None if it has none or this node may not ask."""
    job = job_id(scheduler)
    if job is None:
        return None
    if scheduler == "slurm":
        return parse_limit(_ask(["scontrol", "show", "job", job]), "TimeLimit")
    queue = "{}@{}".format(os.environ.get("QUEUE", ""), socket.gethostname())
    return parse_limit(_ask(["qstat", "-j", job]) + _ask(["qconf", "-sq", queue]), "h_rt")


def parse_limit(text: str, name: str) -> Optional[int]:
    """The smallest `[[D-]H:M:]S` that follows `name` in a scheduler's output."""
    pattern = r"\b" + name + r"[= ]+(?:(?:(\d+)-)?(\d+):(\d+):)?(\d+)(?![\d:-])"
    limits = [
        sum(int(count or 0) * unit for count, unit in zip(found, (86400, 3600, 60, 1)))
        for found in re.findall(pattern, text)
    ]
    return min(limits, default=None)


def _ask(command: List[str]) -> str:
    script = 'command -v "$1" >/dev/null || . "$0"; "$@"'
    try:
        return subprocess.check_output(
            ["bash", "-c", script, _LOGIN, *command],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=20,
        ).decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return ""
