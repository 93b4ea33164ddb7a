"""The test cluster, for a benchmark. Run those as root, after `scripts/cluster up`."""

import contextlib
from pathlib import Path

from tests.cluster.rig import STATE, Rig
from tests.flows.ssh_host import run


@contextlib.contextmanager
def fresh_rig():
    rig = Rig()
    rig.reset()
    try:
        yield rig
    finally:
        rig.reset()


def bytes_moved() -> int:
    """All that has passed through the laptop's network, both ways."""
    counters = Path("/proc", (STATE / "laptop.pid").read_text().strip(), "net/dev")
    rows = [line.split() for line in counters.read_text().splitlines()[2:]]
    return sum(int(row[1]) + int(row[9]) for row in rows if row[0] != "lo:")


def seconds_to_run(rig: Rig, command: str) -> float:
    """Times a shell command on the laptop, so that entering its namespaces is left out."""
    timed = f"began=$EPOCHREALTIME; {command} && echo $began $EPOCHREALTIME"
    began, ended = map(float, run(rig, "bash", "-c", timed).split())
    return ended - began
