"""`gpunb gpus` against each scheduler's own count, and the choice of cards on a plain server."""

import json

import pytest

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import ZREK
from tests.waiting import wait_for

SHOW = ("--", "printenv", "CUDA_VISIBLE_DEVICES")


def counts(rig, *site):
    offers = json.loads(rig.gpunb("gpus", *site, "--json").stdout)
    return {(each["type"], each["partition"]): (each["free"], each["total"]) for each in offers}


@pytest.mark.each_slurm
def test_slurms_counts_follow_its_jobs_and_a_name_needs_no_capitals(rig):
    before = counts(rig, "login")
    assert (before["A100", "gpu"], before["1g.10gb", "grete:interactive"]) == ((4, 4), (2, 2))

    assert rig.gpunb("submit", "login", "-G", "a100:3", "--", "sleep", "600").status == 0
    running = "squeue -h -t running -o %b"
    wait_for(lambda: rig.on("login", running) in ("gres:gpu:A100:3", "gres/gpu:A100:3"), "the job")
    rig.on("login", "scontrol update node=kaiju1 state=drain reason=test")
    rig.undo.callback(rig.on, "login", "scontrol update node=kaiju1 state=resume")

    after = counts(rig, "login")
    assert after == {key: (1, 4) if key[0] == "A100" else (0, 2) for key in before}
    row = "A100 grete:shared 1 4 4 2d -p grete:shared -G A100:1"
    assert row.split() in map(str.split, rig.gpunb("gpus", "login").stdout.splitlines())
    assert rig.gpunb("stop", "login").status == 0


def test_grid_engines_counts_follow_its_jobs(rig):
    whole = {"k20": (2, 2), "k20duo": (1, 1), "k20duo_p2p": (1, 1), "k40": (2, 2)}
    assert counts(rig, *ZREK) == {(name, "gpu.q"): count for name, count in whole.items()}

    for request in (("-G", "K40"), ("--k20duo",)):
        assert rig.gpunb("submit", *ZREK, *request, "--", "sleep", "600").status == 0
    wait_for(lambda: rig.on("login", "qstat -u alice -s r").count("gpunb") == 2, "the jobs")

    free = {name: count for (name, _), (count, _) in counts(rig, *ZREK).items()}
    assert free == {"k20": 0, "k20duo": 0, "k20duo_p2p": 0, "k40": 1}
    rig.on("login", "qdel -u alice")


def test_a_plain_server_gives_its_idlest_cards_and_warns_of_a_busy_one(rig):
    program = f"import sys, time; sys.path.append('{SOFTWARE}/driver'); import workload"
    hold = f"{program}; workload.hold(2048); time.sleep(600)"
    first = "CUDA_DEVICE_ORDER=PCI_BUS_ID"
    rig.on("solo", f'. /etc/profile; {first} setsid -f python3 -c "{hold}" &>/dev/null', "bob")
    rig.undo.callback(rig.kill, "workload.hold")
    wait_for(lambda: counts(rig, "solo")["Simulated T4", None] == (1, 2), "bob's memory")

    client = rig.connect("solo", "-G", "1")
    assert client.event("ready")["cuda_visible_devices"] == "1"
    assert (
        rig.connect("solo", "-G", "1").event("ready")["session"] == client.event("ready")["session"]
    )
    assert rig.gpunb("shell", "solo", "--new", "-G", "1", *SHOW).stdout == "2\n"

    both = rig.gpunb("shell", "solo", "--new", "-G", "t4:2", *SHOW)
    assert both.stdout == "0,2\n"
    assert "GPU 0 (Simulated T4) is in use" in both.stderr
    assert "1  Simulated RTX A6000" in rig.connect("solo", "-G", "4").failure()
