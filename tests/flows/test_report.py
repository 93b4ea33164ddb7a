"""`gpunb report`, against a known load and against the scheduler's own accounts."""

import json
import re

import pytest

from tests.cluster.rig import SOFTWARE, STATE
from tests.flows.renewing import LAB, SLURM, renew
from tests.waiting import wait_for

MIB = 2**20
WORKLOAD = f"import os, sys, time; sys.path.append('{SOFTWARE}/driver'); import workload"
# The job has a scenario of its own, in which it sets its card's load. That is 20% before and after.
RAMP = f"""{WORKLOAD}
held, began, total = b"x" * (400 << 20), time.monotonic(), 0
workload.hold(1000)
for busy in [*range(20, 95, 5), *range(90, 15, -5)]:
    with open("draft", "w") as draft:
        draft.write(f"[gpu]\\nname = A100\\nmemory = 81920\\nutilization = {{busy}}\\n")
    os.rename("draft", os.environ["SIMULATED_GPUS"])
    start, more = time.monotonic(), workload.hold(busy * 100)
    time.sleep(0.9)
    workload.free(more)
    total += busy * (time.monotonic() - start)
seconds = time.monotonic() - began
print(total / seconds, seconds)"""
OWN_SCENARIO = ("--pre", "export SIMULATED_GPUS=~/gpus.ini")
UNTIL_DONE = "\nwhile not os.path.exists('done'): time.sleep(0.1)"


def report(rig, *site, holds=lambda report: True):
    def read():
        found = json.loads(rig.gpunb("report", *site, "--json").stdout)
        return holds(found) and found

    return wait_for(read, lambda: rig.gpunb("report", *site).stdout)


def has_memory(report):
    return any(gpu["peak_memory"] for gpu in report["gpus"] or ())


def max_rss(rig, job):
    ask = f"sacct -n -P --noconvert -j {job}.batch -o MaxRSS"
    return wait_for(lambda: int(rig.on("login", ask) or 0), "the job's accounts")


def run_ramp(rig):
    rig.write("alice", "gpus.ini", "[gpu]\nname = A100\nmemory = 81920\nutilization = 20\n")
    request = ("-G", "A100:1", "--mem", "2G", "--scheduler-arg=--acctg-freq=task=1", *OWN_SCENARIO)
    return rig.gpunb("submit", "login", *request, "--wait", "--", "python3", "-c", RAMP)


@pytest.mark.each_slurm
def test_it_agrees_with_a_varying_load_and_with_sacct(rig, cgroups):
    done = run_ramp(rig)

    found = report(rig, "login")
    (gpu,) = found["gpus"]
    mean, seconds = map(float, done.stdout.split())
    # Sampling covers some of the job's start and end too, which a busy machine makes long.
    diluted = 20 + (mean - 20) * seconds / found["ran"]
    assert diluted - 5 <= gpu["mean_utilization"] <= mean + 5
    assert 9000 * MIB <= gpu["peak_memory"] <= 10000 * MIB
    most = max_rss(rig, found["job_id"])
    assert found["memory"] == {"peak": pytest.approx(most, rel=0.05), "allotted": 2048 * MIB}
    assert (found["reason"], found["failure"], found["cpus"]["allotted"]) == ("completed", None, 1)
    said = re.match(r"Ran \w+: GPU (\d+)% busy", done.stderr.splitlines()[-1])
    assert int(said[1]) == pytest.approx(gpu["mean_utilization"], abs=1)


@pytest.mark.long
@pytest.mark.thorough
def test_bursts_of_work_between_stretches_of_one_full_core_are_measured_and_advised_on(rig):
    program = f"""{WORKLOAD}
for _ in range(3):
    workload.launch(10, 0)
    end = time.monotonic() + 40
    while time.monotonic() < end: pass
print(time.process_time())"""

    done = rig.gpunb("submit", "login", "-G", "A100:2", "--", "python3", "-c", program)

    assert done.status == 0
    wait_for(lambda: not rig.jobs(), "the job to end", 200)
    found = report(rig, "login")
    assert [gpu["mean_utilization"] for gpu in found["gpus"]] == [pytest.approx(25, abs=5), 0]
    spent = float(rig.gpunb("logs", "login").stdout.split()[-1])
    assert found["cpus"]["mean"] == pytest.approx(spent / found["ran"], abs=0.05)
    assert "--gpus A100:1" in found["advice"][0]
    assert "The GPU was idle 7" in found["advice"][1]


@pytest.mark.parametrize(
    ("site", "options", "count", "busy"),
    [
        (("zrek", "--host", "login"), ("--k40",), 1, True),
        (("grete", "--host", "login"), ("--mig",), 1, False),
        (("login",), ("-p", "whole", "--scheduler-arg=-N2"), 3, True),
    ],
    ids=["gridengine", "mig", "two-whole-nodes"],
)
@pytest.mark.thorough
def test_each_kind_of_allocation_has_its_own_cards(rig, site, options, count, busy):
    program = f"{WORKLOAD}; workload.hold(600); workload.launch(600){UNTIL_DONE}"
    assert rig.gpunb("submit", *site, *options, "--", "python3", "-c", program).status == 0

    found = report(rig, *site, holds=has_memory)
    text, stopped = rig.gpunb("report", *site).stdout, rig.gpunb("stop", *site)

    first, *others = found["gpus"]
    assert (first["peak_memory"], bool(first["mean_utilization"])) == (600 * MIB, busy)
    assert [gpu["peak_memory"] for gpu in others] == [0] * (count - 1)
    assert ("A MIG slice does not say" in text) == (first["mean_utilization"] is None) != busy
    assert ("first of its 2 nodes" in text) == ("first of 2" in stopped.stderr) == (count == 3)


@pytest.mark.thorough
def test_a_shell_and_a_step_that_slurm_starts_are_the_jobs(rig):
    program = f"{WORKLOAD}; workload.hold(600); held = b'x' * (300 << 20){UNTIL_DONE}"
    words = ("srun", "--overlap", "python3", "-c", program)
    shell = rig.start("shell", "login", "--new", "--", *words)
    wait_for(lambda: "Ready on" in shell.stderr, shell)

    found = report(rig, "login", holds=lambda it: has_memory(it) and it["memory"]["peak"] > 3e8)

    assert [(gpu["peak_memory"], gpu["shared"]) for gpu in found["gpus"]] == [(600 * MIB, False)]
    rig.write("alice", "done", "")
    assert shell.finish().status == 0


@pytest.mark.thorough
def test_a_renewed_session_has_each_jobs_figures_and_one_sampler_serves_the_idle_clock_too(rig):
    client = rig.connect(*SLURM, *LAB, "--mig", "--idle-timeout", "60s")
    first = client.event("ready")["job_id"]
    rig.jupyter(client).run(f"{WORKLOAD}; workload.hold(600)")
    report(rig, *SLURM, holds=has_memory)
    wait_for(lambda: "not idle" in rig.gpunb("logs", *SLURM).stdout, "the idle clock to look")
    assert len([line for _, line in rig.processes() if "gpu.sampler" in line]) == 1

    second = renew(rig, SLURM, "--now", "-G", "A100:2")
    client.event("ready", number=2)

    found = report(rig, *SLURM, holds=lambda it: it["gpus"] and it["jobs"][0]["reason"])
    jobs = [(job["job_id"], len(job["gpus"])) for job in found["jobs"]]
    assert (jobs, found["job_id"]) == ([(first, 1), (second, 2)], second)
    assert report(rig, *SLURM, first)["gpus"][0]["peak_memory"] == 600 * MIB
    assert "Its last job ran" in rig.gpunb("stop", *SLURM).stderr


@pytest.mark.thorough
def test_a_job_that_fills_the_disk_finishes_and_has_its_figures(rig):
    rig.on("login", f"install -d -o alice -m 700 {STATE}/small/alice")
    rig.configure(f"[sites.login]\nstate_dir = '{STATE}/small/alice'\n")
    fill = f"cat /dev/zero >{STATE}/small/alice/x 2>/dev/null"
    program = f"{WORKLOAD}; time.sleep(3); os.system({fill!r}); workload.hold(600); time.sleep(12)"

    done = rig.gpunb("submit", "login", "--wait", "--", "python3", "-c", program)

    assert (done.status, "peak 600 MiB" in done.stderr) == (0, True)
    rig.on("login", f"rm {STATE}/small/alice/x")
