"""The rounds of test_faults.py that strike the node, under a notebook or a batch job.

Each round has one fault: one of our processes is killed or frozen, the limit on processes is
reached, or a disk fills. A fault that must end the session is reported as what it was. After any
other, the kernel or the work is intact, and the session is then ended in one of the usual ways,
which is reported rightly too. The `rig` fixture checks that no job, process or secret is left.
"""

import contextlib
import os
import random
import re
import signal
import time
from typing import NamedTuple

import requests

from tests.cluster.rig import STATE
from tests.waiting import wait_for


class Place(NamedTuple):
    site: tuple
    options: tuple
    node: str
    cancel: str = ""  # the scheduler's own command
    cancelled: str = ""  # the reason that it gives


SLURM, GRID_ENGINE = ("scancel -u alice", "cancelled"), ("qdel -u alice", "killed")
PLACES = {
    "slurm": [
        Place(("login",), ("-p", "grete:shared"), "besso", *SLURM),
        Place(("login",), ("-p", "whole", "--scheduler-arg=-wwhole1"), "whole1", *SLURM),
    ],
    "gridengine": [Place(("grid",), ("--gres", "k40"), "besso", *GRID_ENGINE)],
    "plain": [Place(("solo",), (), "solo")],
}
#: The launchers that stay on the login node, and so can be struck.
STAYING = {"slurm": ("--launch", "srun"), "gridengine": ("--launch", "qrsh"), "plain": ()}

PROCESSES = {
    "supervisor": r"^\S+ -I \S+/payload/[^/ ]+ $",
    "reaper": r"reaper\.py --(plain|patient) ",
    "jupyter": r"^\S+ \S+/bin/jupyter-lab ",
    "sampler": r"import sys.*gpu\.sampler",
    "work": r"^bash -c setsid",
    "witness": r"^cat $",
    "shell": r"^\S+ (-E )?-c .*shell_process",
    "shell's reaper": r"reaper\.py --linger ",
    "launcher": r"^\S*bash \S+/launcher\.sh ",
}
ONLY_IN = {"jupyter": "notebook", "sampler": "notebook", "work": "batch", "witness": "batch"}
#: What is reported when one of these is killed.
FATAL = {
    "supervisor": ("killed", "killed"),
    "reaper": ("failed", "The gpunb process that watches over"),
    "jupyter": ("failed", "status 137"),
    "work": ("failed", "killed by SIGKILL"),
}
FAULTS = [
    *((how, whom) for how in ("kill", "freeze") for whom in PROCESSES),
    *(("kill early", whom) for whom in ("supervisor", "reaper")),
    *(("exhaust", "processes"), ("fill", "home"), ("fill", "tmp"), ("fill early", "tmp")),
]
# It leaves a process outside its session, and waits without a fork for the status to end with.
WORK = 'setsid -f sleep 600; exec 5<>"$0"; : >"$0.began"; read -r status <&5; exit "$status"'
KERNEL = "import subprocess; subprocess.run(['setsid', '-f', 'sleep', '600']); kept = 42"


def deck():
    """Every case once, in a fixed random order in which each fault comes before any repeats."""
    order = random.Random(0)
    hands = [
        [
            (how, whom, kind, scheduler)
            for kind in ("notebook", "batch")
            for scheduler in PLACES
            if ONLY_IN.get(whom, kind) == kind
            and not (whom == "launcher" and kind == "batch" and scheduler != "plain")
        ]
        for how, whom in order.sample(FAULTS, len(FAULTS))
    ]
    hands = [order.sample(hand, len(hand)) for hand in hands]
    return [hand[turn] for turn in range(6) for hand in hands if turn < len(hand)]


def play(rig, seed):
    cases = deck()
    how, whom, kind, scheduler = cases[seed % len(cases)]
    print(f"{how} {whom}: a {kind} on {scheduler}")
    session = (Notebook if kind == "notebook" else Batch)(rig, seed, scheduler, whom)
    strike = {
        "kill": session.kill,
        "kill early": session.kill_early,
        "freeze": session.freeze,
        "exhaust": session.exhaust,
        "fill": session.fill,
        "fill early": session.fill_early,
    }
    strike[how](whom)


class Session:
    def __init__(self, rig, seed, scheduler, whom):
        self.rig, self.scheduler = rig, scheduler
        self.random = random.Random(seed)
        self.place = self.random.choice(PLACES[scheduler])
        self.needs_launcher = whom == "launcher"
        self.shell = None
        settings = f"[sites.{self.place.site[0]}]\n"
        if scheduler == "gridengine":
            settings += "host = 'login'\nscheduler = 'gridengine'\n"
        if whom == "home":
            rig.on("login", f"install -d -o alice -m 700 {STATE}/small/alice")
            settings += f"state_dir = '{STATE}/small/alice'\n"
        rig.configure(settings)
        self.has_begun = False

    # ------------------------------------------------------------ the faults

    def kill(self, whom):
        self.begin()
        self.send(whom, signal.SIGKILL)
        if whom in FATAL or (whom, self.scheduler) == ("launcher", "plain"):
            self.expect(*FATAL.get(whom, FATAL["supervisor"]))
            self.clear_up_after(whom)
            return
        if self.shell:
            assert self.shell.finish().status != 0
        self.check_intact()
        self.end()

    def kill_early(self, whom):
        self.start()
        self.send(whom, signal.SIGKILL)
        assert self.client.finish().status == 1, str(self.client)
        had_started = any(self.rig.home().glob(".gpunb/sessions/*/started.json"))
        assert self.listed()["reason"] == (FATAL[whom][0] if had_started else "failed")
        self.clear_up_after(whom)

    def freeze(self, whom):
        self.begin()
        pids = self.send(whom, signal.SIGSTOP)
        # A frozen supervisor is given its time to shut down, which makes for a long round.
        if self.random.random() < (0.75 if whom == "supervisor" else 0.3):
            time.sleep(self.random.uniform(0, 1.5))
            send_to(pids, signal.SIGCONT)
            self.check_intact()
            self.end()
        else:
            self.end(by_itself=whom not in ("supervisor", "jupyter", "work"))

    def exhaust(self, _):
        """Lowers the limit on processes to 1, since it counts alice's in every test cluster."""
        self.begin()
        self.limit_processes("1")
        refused = self.rig.gpunb("shell", *self.place.site, "--", "true")
        assert refused.status != 0
        self.ask_in_vain()
        if self.random.random() < 0.6:
            self.limit_processes("$(ulimit -Hu)")
            self.check_intact()
            self.end()
        else:
            # On a plain server it struck the login too, which a real limit would not do for good.
            self.limit_processes("$(ulimit -Hu)", "sshd")
            self.end(by_itself=isinstance(self, Batch))

    def fill(self, disk):
        self.begin()
        self.fill_disk(disk)
        self.check_intact()
        self.end()

    def fill_early(self, disk):
        self.fill_disk(disk)
        self.begin()
        self.check_intact()
        self.end()

    # ------------------------------------------------------------ their parts

    def send(self, whom, number):
        if whom.startswith("shell"):
            self.shell = self.rig.start("shell", *self.place.site, "--", "sleep", "601")
            self.find("^sleep 601")
        pids = self.find(PROCESSES[whom])
        time.sleep(self.random.uniform(0, 0.3))
        send_to(pids, number)
        return pids

    def find(self, pattern):
        def found():
            return [pid for pid, line in self.rig.processes() if re.search(pattern, line)]

        return wait_for(found, lambda: f"{pattern} in {self.rig.processes()}")

    def limit_processes(self, number, name=""):
        each = f"[[ $pid == $$ ]] || prlimit --pid $pid --nproc={number}: || :"
        script = f"for pid in $(pgrep -u alice {name}); do {each}; done"
        self.rig.on(self.place.node, script, "alice")

    def fill_disk(self, disk):
        folder, node = f"{STATE}/small" if disk == "home" else "/tmp", self.place.node
        if disk == "tmp":
            self.rig.on(node, "mount -o remount,size=4m /tmp")
            self.rig.undo.callback(self.rig.on, node, "mount -o remount,size=50% /tmp")
        self.rig.on(node, f"cat /dev/zero >{folder}/filler || :")
        self.rig.undo.callback(self.rig.on, node, f"rm {folder}/filler")

    def end(self, by_itself=True):
        ways = ["stop", *(["itself"] * 2 * by_itself), *(["cancel"] * bool(self.place.cancel))]
        way = self.random.choice(ways)
        print(f"on {self.place.node}, it ends by: {way}")
        if way == "stop":
            assert self.rig.gpunb("stop", *self.place.site).status == 0
            self.expect("stopped")
        elif way == "cancel":
            self.rig.on("login", self.place.cancel)
            self.expect(self.place.cancelled)
        else:
            self.end_by_itself()

    def expect(self, reason, words="", status=None):
        """The attached client and a later `list` both give this ending."""
        ended = self.client.event("ended")
        assert (ended["reason"], words in ended["message"]) == (reason, True), ended
        succeeded = reason == "completed" or (
            reason in ("stopped", "shutdown") and isinstance(self, Notebook)
        )
        assert (self.client.finish().status == 0) == succeeded
        listed = self.listed()
        assert (listed["state"], listed["reason"]) == ("ended", reason)
        if "SIGKILL" not in words:
            assert listed["exit_status"] == ended["exit_status"] == status

    def listed(self):
        (session,) = self.rig.sessions(*self.place.site)
        return session

    def clear_up_after(self, whom):
        """The node's private folder may stay if no reaper outlives the supervisor to remove it."""
        has_cgroups = (self.scheduler, self.place.node) == ("slurm", "besso")
        if whom == "supervisor" and (has_cgroups or not self.has_begun):
            self.rig.remove_private_folders(self.place.node)

    def begin(self):
        self.start()
        self.await_work()
        self.has_begun = True


class Notebook(Session):
    def start(self):
        launch = STAYING[self.scheduler]
        if not self.needs_launcher and self.random.random() < 0.6:
            launch = {"slurm": (), "gridengine": ("--launch", "qsub"), "plain": ()}[self.scheduler]
        self.client = self.rig.connect(*self.place.site, *self.place.options, *launch)

    def await_work(self):
        self.jupyter = self.rig.jupyter(self.client)
        self.jupyter.run(KERNEL)
        assert self.jupyter.status()  # which starts the sampler

    def ask_in_vain(self):
        with contextlib.suppress(requests.ConnectionError):
            self.jupyter.request("GET", "api")

    def check_intact(self):
        assert self.jupyter.evaluate("kept") == 42
        assert self.jupyter.request("GET", "jupyterlab-gpu/v1/status").ok

    def end_by_itself(self):
        assert self.jupyter.request("POST", "api/shutdown").ok
        self.expect("shutdown")


class Batch(Session):
    def start(self):
        self.rig.on("login", "mkfifo status", "alice")
        command = ("--wait", "--json", "--", "bash", "-c", WORK, "/home/alice/status")
        self.client = self.rig.start("submit", *self.place.site, *self.place.options, *command)

    def await_work(self):
        self.rig.wait_for_file(self.rig.home() / "status.began")

    def ask_in_vain(self):
        """The shell that was refused is all that there is to ask of a batch job."""

    def check_intact(self):
        assert self.find(PROCESSES["work"])
        assert self.rig.gpunb("shell", *self.place.site, "--", "true").status == 0

    def end_by_itself(self):
        status = self.random.choice([0, 0, 3, 99, 143])
        pipe = os.open(self.rig.home() / "status", os.O_WRONLY | os.O_NONBLOCK)
        os.write(pipe, b"%d\n" % status)
        os.close(pipe)
        self.expect("failed" if status else "completed", status=status)
        assert self.client.status == status


def send_to(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
