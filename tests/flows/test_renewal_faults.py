"""Seeded faults during a renewal. --fault-rounds says how many, and a round's number is its seed.

The pauses here choose when a fault strikes and how long it lasts. No result depends on them.
"""

import random
import re
import signal
import time

import pytest

from tests.flows.renewing import GRID_ENGINE, LAB, SLURM
from tests.waiting import wait_for

SITES = [(SLURM, "sbatch"), (GRID_ENGINE, "qrsh"), (SLURM, "srun"), (GRID_ENGINE, "qsub")]
#: A fault strikes just after this file has appeared, in the first job's folder or the second's.
MOMENTS = [
    ("", "session.json"),
    (".2", "session.json"),
    (".2", "started.json"),
    (".2", "heartbeat"),
    ("", "variables"),
    ("", "ended.json"),
    (".2", "ready.json"),
]
FAULTS = ["renew", "client", "link", "ssh", "cancel 1", "cancel 2", "kill 1", "kill 2"]
NAMES = ("first", "blob", "last")
FILL = "first = [1]; blob = bytearray(30_000_000); last = {'same': first}"


class Round:
    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.site, launch = SITES[seed // len(FAULTS) % len(SITES)]
        self.fault = FAULTS[(3 * seed + 7) % len(FAULTS)]
        self.client = rig.connect(*self.site, *LAB, "--launch", launch)
        self.session = self.client.event("ready")["session"]

    def await_moment(self):
        number, name = self.random.choice(MOMENTS[:2] if self.fault == "renew" else MOMENTS)
        delay = self.random.uniform(0, 1.5 if name == "session.json" else 0.3)
        print(f"{self.fault}, {delay:.2f} s after {number}/{name}")
        last = self.rig.folder(self.session + ".2") / "ready.json"
        path = self.rig.folder(self.session + number) / name
        wait_for(lambda: path.exists() or last.exists(), path)
        time.sleep(delay)

    def strike(self, renewing):
        rig, (what, _, number) = self.rig, self.fault.partition(" ")
        record = self.session + (".2" if number == "2" else "")
        if what in ("renew", "client"):
            (renewing if what == "renew" else self.client).signal(signal.SIGKILL)
        elif what == "link":
            rig.cut_link()
            time.sleep(self.random.uniform(1, 9))
            rig.restore_link()
        elif what == "ssh":
            rig.kill_ssh()
        elif what == "cancel":
            rig.on("login", f"scancel -n gpunb-{record}; qdel gpunb-{record} || :")
        else:
            rig.kill(rf"-I \S+/{re.escape(record)}/\.\./\.\./payload/\w+ $")
            # Slurm then kills the reaper too, and a job that has only just begun has none yet.
            if self.site is SLURM or not (rig.folder(record) / "ready.json").exists():
                for node in ("besso", "kaiju1"):
                    rig.undo.callback(rig.remove_private_folders, node)

    def settle(self):
        """Waits until at most one job is left, and `list` shows it. Returns the session's row."""

        def settled():
            (row,) = self.rig.sessions(*self.site)
            jobs = self.rig.on("login", "squeue -h -o %i; qstat -u alice | awk 'NR > 2 {print $1}'")
            shown = [row["job_id"]] if row["state"] != "ended" else []
            return jobs.split() == shown and not row["next_job_id"] and row

        return wait_for(settled, lambda: f"one job at most: {self.rig.sessions(*self.site)}", 200)

    def jupyter(self):
        """Attaches a new client and returns its Jupyter. An ended session is renewed first."""
        self.client.signal(signal.SIGTERM)
        self.client.finish()
        if self.settle()["state"] == "ended":
            assert self.rig.gpunb("renew", *self.site).status == 0
        return self.rig.jupyter(self.rig.start("attach", *self.site, "--json", "--no-browser"))


@pytest.mark.long
@pytest.mark.timeout(500)
@pytest.mark.thorough
def test_no_fault_leaves_two_jobs_or_a_hidden_one_or_half_of_the_variables(rig, fault_seed):
    this = Round(rig, fault_seed)
    jupyter = rig.jupyter(this.client)
    jupyter.run(FILL, kernel=jupyter.notebook("work.ipynb"))

    renewing = rig.start("renew", *this.site, "--now")
    this.await_moment()
    this.strike(renewing)
    renewing.finish()
    this.settle()

    jupyter = this.jupyter()
    look = f"print([name for name in {NAMES} if name in globals()])"
    kernel = jupyter.notebook("work.ipynb")
    found = jupyter.run(look, kernel=kernel).splitlines()[-1]
    print("came along:", found)
    assert found in (str(list(NAMES)), "[]")
    if found != "[]":
        assert jupyter.run("print(last['same'] is first, len(blob))") == "True 30000000\n"
    else:
        assert this.fault.startswith(("cancel", "kill")), "only a job's death may lose them"
    assert rig.gpunb("stop", *this.site).status == 0
