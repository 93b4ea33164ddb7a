"""A signal does to a batch job what it does to one that was submitted by hand."""

import json

import pytest

from tests.flows.cases import ZREK
from tests.waiting import wait_for

# It notes each signal that its shell and its worker get, until the file NAME.go appears.
SCRIPT = """#!/bin/bash
{directives}
exec >>"$HOME/$1.heard" 2>/dev/null
python3 -c '
import os, signal, time
for name in "HUP INT QUIT TERM USR1 USR2 XCPU URG".split():
    note = lambda *_, name=name: os.write(1, b"worker %s\\n" % name.encode())
    signal.signal(getattr(signal, "SIG" + name), note)
os.write(1, b"ready\\n")
time.sleep(600)' &
for name in HUP INT QUIT TERM USR1 USR2 XCPU URG; do trap "echo shell $name" $name; done
until [[ -e $HOME/$1.go ]]; do sleep 0.1 & wait $!; done
kill -KILL %1
exit {status}
"""


class Script:
    """One run of SCRIPT."""

    def __init__(self, rig, name, directives, status=7):
        self._rig, self.name = rig, name
        rig.write("alice", name, SCRIPT.format(directives=directives, status=status))
        rig.write("alice", f"{name}.heard", "")

    def submit(self, *site):
        arguments = ("--script", self.name, "--wait", "--json", "--", self.name)
        self.client = self._rig.start("submit", *site, *arguments)
        return self

    def heard(self):
        return sorted((self._rig.home() / f"{self.name}.heard").read_text().splitlines())

    def await_lines(self, *lines):
        wait_for(lambda: set(lines) <= set(self.heard()), lambda: f"{lines} in {self.heard()}")

    def let_go(self):
        self._rig.write("alice", f"{self.name}.go", "")

    def ending(self):
        return self.client.finish().events()[-1]["reason"], self.client.status


@pytest.mark.each_slurm
def test_slurms_signals_reach_the_same_processes_as_by_hand(rig):
    ours = Script(rig, "ours", "#SBATCH -J ours").submit("login")
    by_hand = Script(rig, "hand", "#SBATCH -J hand")
    rig.on("login", "sbatch hand hand", "alice")
    scripts = (ours, by_hand)
    for script in scripts:
        script.await_lines("ready")

    def send(options, *lines):
        rig.on("login", f"for job in $(squeue -h -o %i); do scancel {options} $job; done")
        for script in scripts:
            script.await_lines(*lines)

    for name in ("TERM", "INT", "HUP", "USR1", "URG"):
        send(f"--batch --signal={name}", f"shell {name}")
    send("--full --signal=USR2", "shell USR2", "worker USR2")
    send("--batch --signal=QUIT", "shell QUIT")

    assert ours.heard() == by_hand.heard()
    assert [line for line in ours.heard() if "worker" in line] == ["worker USR2"]
    for script in scripts:
        script.let_go()
    assert ours.ending() == ("failed", 7)


@pytest.mark.thorough
@pytest.mark.each_slurm
@pytest.mark.long
def test_a_script_is_warned_of_its_time_limit_and_then_ended_by_it(rig):
    warned = Script(rig, "warned", "#SBATCH -t 5 --signal=B:TERM@120").submit("login")
    steps = Script(rig, "steps", "#SBATCH -t 5 --signal=TERM@120").submit("login")
    for script in (warned, steps):
        script.await_lines("ready")
    change = "for job in $(squeue -h -o %i); do scontrol update job=$job {}; done".format

    rig.on("login", change("TimeLimit=2"))
    warned.await_lines("shell TERM")
    assert (warned.heard(), steps.heard()) == (["ready", "shell TERM"], ["ready"])
    rig.on("login", change("EndTime=now+1"))

    assert warned.ending() == steps.ending() == ("time-limit", 1)
    assert "shell TERM" in steps.heard()


@pytest.mark.thorough
@pytest.mark.parametrize("partition", ["gpu", "whole"], ids=["cgroups", "no-cgroups"])
def test_cancelling_tells_the_same_processes_as_by_hand_and_is_no_success(rig, partition):
    ours = Script(rig, "ours", f"#SBATCH -p {partition}", status=0).submit("login")
    by_hand = Script(rig, "hand", f"#SBATCH -p {partition}")
    rig.on("login", "sbatch hand hand", "alice")
    for script in (ours, by_hand):
        script.await_lines("ready")

    rig.on("login", "scancel -u alice")
    for script in (ours, by_hand):
        script.await_lines("shell TERM")
    for script in (ours, by_hand):
        script.let_go()

    assert ours.ending() == ("cancelled", 1)
    assert ours.heard() == by_hand.heard()


@pytest.mark.thorough
@pytest.mark.long
def test_grid_engines_warnings_are_delivered_and_its_hard_limit_ends_the_job(rig):
    rig.on("login", "qconf -rattr queue notify 00:00:08 gpu.q")
    rig.undo.callback(rig.on, "login", "qconf -rattr queue notify 00:00:60 gpu.q")
    # The site's starter puts a shell before a command, and a warning kills that, as by hand.
    starter = rig.on("login", "qconf -sq gpu.q | awk '/^starter_method/ {print $2}'")
    rig.on("login", "qconf -rattr queue starter_method NONE gpu.q")
    rig.undo.callback(rig.on, "login", f"qconf -rattr queue starter_method {starter} gpu.q")
    soft = Script(rig, "soft", "#$ -l s_rt=12,h_rt=20").submit(*ZREK)
    notified = Script(rig, "notified", "#$ -notify -l h_rt=12").submit(*ZREK)
    limits = ("--scheduler-arg=-l", "--scheduler-arg=s_rt=15,h_rt=3600", "--launch", "qsub")
    notebook = rig.connect(*ZREK, "--k20", *limits)

    assert soft.ending() == notified.ending() == ("time-limit", 1)

    assert {"shell USR1", "worker USR1", "worker TERM"} <= set(soft.heard())
    assert {"shell USR2", "worker USR2", "worker TERM"} <= set(notified.heard())
    assert notebook.event("ready")["time_limit"] == 3600
    assert rig.jupyter(notebook).evaluate("1 + 1") == 2


@pytest.mark.thorough
def test_a_job_that_grid_engine_suspends_stops_working_until_it_is_resumed(rig):
    script = Script(rig, "job", "#$ -l k40").submit(*ZREK)
    script.await_lines("ready")

    def worker_is_stopped():
        return rig.on("besso", "ps -o stat= -p $(pgrep -f '^python3 -c')").startswith("T")

    rig.on("login", "qmod -sj '*'")
    wait_for(worker_is_stopped, "the worker to stop")
    rig.on("login", "qmod -usj '*'")
    wait_for(lambda: not worker_is_stopped(), "the worker to go on")

    script.let_go()
    assert script.ending() == ("failed", 7)


@pytest.mark.thorough
def test_work_that_is_killed_for_memory_says_so_itself(rig, cgroups):
    rig.gpunb("submit", "login", "--mem", "200M", "--wait", "--", "tail", "/dev/zero")

    (ended,) = rig.home().glob(".gpunb/sessions/*/ended.json")
    assert json.loads(ended.read_text())["out_of_memory"] is True


@pytest.mark.thorough
@pytest.mark.parametrize(("ending", "signal"), [("kill -KILL $$", 9), ("exit 137", None)])
def test_a_signal_that_kills_the_work_is_told_from_its_status(rig, ending, signal):
    done = rig.gpunb("submit", "solo", "--wait", "--", "sh", "-c", ending)

    (ended,) = rig.home().glob(".gpunb/sessions/*/ended.json")
    assert (done.status, json.loads(ended.read_text())["signal"]) == (137, signal)
    assert ("it was killed by SIGKILL" in done.stderr) == bool(signal)
