"""Runs inside a job, and prints what a program can tell of it. It then exits as it is told to."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

SLURM_FIELDS = """Account QOS Partition NumNodes NumCPUs NumTasks CPUs/Task MinMemoryNode
    MinMemoryCPU TresPerNode TresPerJob TimeLimit Features Nice Comment JobName"""
GRID_ENGINE_FIELDS = ("hard resource_list", "hard_queue_list", "account", "job_name", "priority")


def said(*command):
    program = f"/run/schedulers/bin/{command[0]}"
    return subprocess.check_output([program, *command[1:]], text=True)


def allocation():
    if "SLURM_JOB_ID" in os.environ:
        record = said("scontrol", "show", "job", os.environ["SLURM_JOB_ID"])
        facts = dict(re.findall(r"(?<!\S)([\w/]+)=(\S*)", record))
        return {name: facts.get(name) for name in SLURM_FIELDS.split()}
    facts = dict(re.findall(r"(?m)^(.+?): +(.*)", said("qstat", "-j", os.environ["JOB_ID"])))
    return {name: sorted(facts.get(name, "").split(",")) for name in GRID_ENGINE_FIELDS}


def shells_signals():
    """Python changes some for itself, so these are those of the shell that started it."""
    status = Path(f"/proc/{os.getppid()}/status").read_text()
    ignored = int(re.search(r"SigIgn:\s+(\w+)", status)[1], 16)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    return [n for n in range(1, 32) if ignored >> (n - 1) & 1], sorted(map(int, blocked))


limits = [name for name in dir(resource) if name.startswith("RLIMIT_")]
facts = {
    **{f"${name}": value for name, value in os.environ.items()},
    **allocation(),
    **{name: resource.getrlimit(getattr(resource, name)) for name in limits},
    "folder": os.getcwd(),
    "arguments": sys.argv[2:],
    "umask": os.umask(0),
    "nice": os.nice(0),
    "cores": sorted(os.sched_getaffinity(0)),
    "groups": sorted(os.getgroups())[:1],
    "signals": shells_signals(),
    "input": sys.stdin.read(),
    "open files": sorted(os.listdir("/proc/self/fd")),
}
print("facts", json.dumps(facts), flush=True)
sys.exit(int(sys.argv[1]))
