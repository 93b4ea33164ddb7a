"""What the idle background process costs: python -m benchmarks.background [openssh|paramiko]...

It holds three sessions on two sites, with no page open. Then it is killed, and replaced.
"""

import sys
import time

from benchmarks.cluster import fresh_rig
from benchmarks.figures import resident_mib, share_of_a_core, spread
from tests.cluster.rig import Rig
from tests.flows.background import background_pids, hold, kill_background

SITES = {"one": "login", "two": "login", "three": "solo"}
SETTLING_SECONDS, QUIET_SECONDS = 15, 60
ROUNDS = 5


def report_idle(pid: int) -> None:
    time.sleep(SETTLING_SECONDS)
    share = share_of_a_core([pid], QUIET_SECONDS)
    print(f"  idle: {share:.3%} of a core, {resident_mib([pid]) * 2**20 / 1e6:.1f} MB resident")


def time_command(rig: Rig, *words: str) -> float:
    began = time.monotonic()
    done = rig.gpunb(*words)
    assert done.status == 0, done
    return time.monotonic() - began


def main(ssh: str) -> None:
    print(ssh, flush=True)
    with fresh_rig() as rig:
        for name, site in SITES.items():
            hold(rig, site, "--name", name, "--ssh", ssh)
        report_idle(*background_pids(rig))
        opening, restoring = [], []
        for _ in range(ROUNDS):
            opening.append(time_command(rig, "open", "one", "--no-browser"))
            kill_background(rig)
            restoring.append(time_command(rig, "open", "one", "--no-browser"))
        print(f"  open: {spread(opening)}\n  open after kill -9: {spread(restoring)}", flush=True)


if __name__ == "__main__":
    for ssh in sys.argv[1:] or ("openssh", "paramiko"):
        main(ssh)
