"""What the scheduler says about the job that this process runs in."""

import contextlib
import os
import re
import socket
import subprocess
from typing import List, Mapping, NamedTuple, Optional, Tuple

from .. import proc

_LOGIN = os.path.join(os.path.dirname(__file__), "login.sh")
_SIGKILL, _SIGTERM = 9, 15
_UNITS = {"": 1, "k": 1000, "K": 2**10, "m": 10**6, "M": 2**20, "g": 10**9, "G": 2**30, "T": 2**40}


class Limits(NamedTuple):
    """None is no limit, or one that this node cannot learn."""

    time: Optional[int] = None  # seconds
    ends_at: Optional[float] = None
    cpus: Optional[int] = None
    memory: Optional[int] = None  # bytes
    answered: bool = False  # by the scheduler; the rest is from the job's variables


class Job(NamedTuple):
    scheduler: str
    id: str
    environ: Mapping[str, str]

    @property
    def cluster(self) -> Optional[str]:
        return self.environ.get("SLURM_CLUSTER_NAME") or self.environ.get("SGE_CLUSTER_NAME")

    def holds(self, pid: int) -> bool:
        name = "SLURM_JOB_ID" if self.scheduler == "slurm" else "JOB_ID"
        return proc.environ(pid).get(name) == self.id

    def limits(self) -> Limits:
        """Asks the scheduler, which can take many seconds."""
        if self.scheduler == "slurm":
            return slurm_limits(_run(["scontrol", "show", "job", self.id])[1], self.environ)
        queue = f"{self.environ.get('QUEUE', '')}@{socket.gethostname()}"
        records = _run(["qstat", "-j", self.id])[1] + _run(["qconf", "-sq", queue])[1]
        return gridengine_limits(records, self.environ)

    def on_submit_host(self) -> bool:
        """Grid Engine lets only such a host change a job."""
        hosts = _run(["qconf", "-ss"])[1].split()
        return node_name(self) in (host.partition(".")[0] for host in hosts)

    def cancel(self) -> Optional[str]:
        """The scheduler's words if it refuses. Of an array, only our own task is cancelled."""
        if self.scheduler == "slurm":
            task = [self.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK")]
            command = ["scancel", "_".join(task) if all(task) else self.id]
        else:
            number = self.environ.get("SGE_TASK_ID", "")
            command = ["qdel", f"{self.id}.{number}" if number.isdecimal() else self.id]
        worked, said = _run(command)
        return None if worked else said


def find(environ: Mapping[str, str], scheduler: Optional[str] = None) -> Optional[Job]:
    """The job of that scheduler, or of any."""
    if scheduler in (None, "slurm") and "SLURM_JOB_ID" in environ:
        return Job("slurm", environ["SLURM_JOB_ID"], environ)
    if scheduler in (None, "gridengine") and "JOB_ID" in environ and "SGE_ROOT" in environ:
        return Job("gridengine", environ["JOB_ID"], environ)
    return None


def node_name(job: Optional[Job]) -> str:
    slurm_name = job.environ.get("SLURMD_NODENAME") if job and job.scheduler == "slurm" else None
    return slurm_name or socket.gethostname().partition(".")[0]


def slurm_limits(record: str, environ: Mapping[str, str]) -> Limits:
    def number(name: str) -> int:
        text = environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    time = parse_limit(record, "TimeLimit")
    end = re.search(r"\bEndTime=(\d+)\s", record)
    # Slurm gives a job with no limit an end a year away.
    ends_at = 0 if "TimeLimit=UNLIMITED" in record else end and int(end.group(1))
    cpus = number("CPUS_ON_NODE")
    megabytes = (
        number("MEM_PER_NODE")
        or number("MEM_PER_CPU") * cpus
        or number("MEM_PER_GPU") * number("GPUS_ON_NODE")
    )
    ends_at = number("JOB_END_TIME") if ends_at is None else ends_at
    return Limits(
        time, ends_at or None, cpus or None, megabytes * 2**20 or None, "TimeLimit=" in record
    )


def gridengine_limits(records: str, environ: Mapping[str, str]) -> Limits:
    time, ends_at = parse_limit(records, "[hs]_rt"), None
    with contextlib.suppress(OSError, KeyError):
        # Written as the job starts. Each fork of qstat prints that time in its own way.
        started = os.stat(os.path.join(environ["SGE_JOB_SPOOL_DIR"], "pid")).st_mtime
        ends_at = time and started + time
    slots = int(environ["NSLOTS"]) if environ.get("NSLOTS", "").isdecimal() else None
    sizes = re.findall(r"\b(?:h_vmem|h_rss|m_mem_free)[= ]+(\d+(?:\.\d+)?)([kKmMgGT]?)\b", records)
    per_slot = min((int(float(size) * _UNITS[unit]) for size, unit in sizes), default=0)
    return Limits(time, ends_at, slots, per_slot * (slots or 1) or None, "job_number:" in records)


def parse_limit(text: str, name: str) -> Optional[int]:
    """The smallest `[[D-]H:M:]S` that follows `name` in a scheduler's output."""
    pattern = r"\b" + name + r"[= ]+(?:(?:(\d+)-)?(\d+):(\d+):)?(\d+)(?![\d:-])"
    limits = [
        sum(int(count or 0) * unit for count, unit in zip(found, (86400, 3600, 60, 1)))
        for found in re.findall(pattern, text)
    ]
    return min(limits, default=None)


def _run(command: List[str]) -> Tuple[bool, str]:
    """Whether it worked, and what it said. Users' SCANCEL_ filters could make it do nothing."""
    script = (
        'command -v "$1" >/dev/null || . "$0"; unset "${!SCANCEL_@}"; SLURM_TIME_FORMAT=%s "$@"'
    )
    try:
        done = subprocess.run(
            ["bash", "-c", script, _LOGIN, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=20,
        )
    except (OSError, subprocess.SubprocessError):
        return False, f"{command[0]} did not answer"
    # Cancelling our own job can get the command itself killed. bash reports that as 128 + signal.
    killed = done.returncode < 0 or done.returncode - 128 in (_SIGKILL, _SIGTERM)
    return done.returncode == 0 or killed, done.stdout.decode(errors="replace")
