"""Whole sessions on this machine, with a generated tree of AMD's files."""

import functools
import json
import os
import subprocess

import pytest

from tests.driver.amd import MIB, AmdMachine
from tests.server.lab import BIN, Session, run_gpunb
from tests.waiting import PATIENCE, wait_for

SHOW = ("--", "sh", "-c", "echo ${ROCR_VISIBLE_DEVICES--} ${HIP_VISIBLE_DEVICES--}")


@pytest.fixture
def machine(tmp_path):
    """Three cards, which amd-smi counts backwards."""
    machine = AmdMachine(tmp_path / "amd")
    for place in range(3):
        machine.add_card(bus=0x40 - place)
    return machine


@pytest.fixture
def environ(machine, tmp_path):
    return {"PATH": os.defpath, "HOME": str(tmp_path), **machine.variables}


@pytest.fixture
def gpunb(environ, tmp_path):
    return functools.partial(run_gpunb, tmp_path, environ)


def test_the_status_has_the_cards_and_the_notebook_that_holds_one(machine, start_lab):
    card = machine.gpus[2]
    lab = start_lab(Session, ROCR_VISIBLE_DEVICES="2", **machine.variables)
    kernel = lab.notebook("train.ipynb")
    pid = int(lab.run(f"{machine.hip_code(card)}\nimport os; print(os.getpid())", kernel=kernel))
    card.hold(pid, 900)
    card.set(used=900)

    def holders():
        gpus = lab.status()["gpus"]
        return gpus and gpus[0]["memory_used"] == 900 * MIB and gpus[0]["holders"]

    (holder,) = wait_for(holders, "the notebook's memory")
    assert (holder["kind"], holder["memory"]) == ("kernel", 900 * MIB)
    assert "train.ipynb" in holder.values()
    status = lab.status()
    assert (status["vendor"], [gpu["smi_index"] for gpu in status["gpus"]]) == ("amd", [0])
    in_kernel = json.loads(lab.run("%gpuinfo --json", kernel=kernel))
    assert (in_kernel["gpus"][0]["kernel_memory"], in_kernel["warnings"]) == (900 * MIB, [])


def test_a_plain_server_gives_cards_by_amd_smis_numbers(machine, gpunb, tmp_path):
    machine.gpus[2].set(utilization=90)

    assert "Simulated MI210 - 2 3 3" in " ".join(gpunb("gpus", "local").stdout.split())
    idlest = gpunb("shell", "local", "--new", "--gpus", "2", *SHOW)
    assert (idlest.stdout, "numbers: 2,1" in idlest.stderr) == ("0,1 -\n", True)

    (tmp_path / ".profile").write_text("export HIP_VISIBLE_DEVICES=1 ROCR_VISIBLE_DEVICES=0\n")
    assert gpunb("shell", "local", "--new", "--devices", "0,1", *SHOW).stdout == "2,1 -\n"
    assert gpunb("shell", "local", "--new", "--gpus", "0", *SHOW).stdout == "- -\n"
    assert "has no GPU 7" in gpunb("shell", "local", "--new", "--devices", "7", *SHOW).stderr


def test_work_on_its_card_holds_a_session_and_work_on_another_does_not(machine, environ, tmp_path):
    ours, other = machine.gpus[2], machine.gpus[0]
    ours.set(utilization=90)
    other.set(utilization=90)
    request = ["--devices", "0", "--idle-timeout", "2s", "--", "sleep", "600"]
    options = {"env": environ, "cwd": tmp_path, "stdin": subprocess.DEVNULL}

    def log():
        return "".join(path.read_text() for path in tmp_path.glob(".gpunb/sessions/[!.]*/log"))

    with subprocess.Popen([BIN / "gpunb", "shell", "local", "--new", *request], **options) as shell:
        try:
            wait_for(lambda: "not idle while a GPU may be in use" in log(), log)
        finally:
            ours.set(utilization=0)
        shell.wait(PATIENCE)

    (ended,) = tmp_path.rglob("ended.json")
    assert json.loads(ended.read_text())["reason"] == "idle"


@pytest.mark.thorough
def test_the_ready_line_names_rocms_variable(environ, gpunb, tmp_path):
    command = [BIN / "gpunb", "connect", "local", "--no-browser", "--devices", "0"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    with subprocess.Popen(command, env=environ, cwd=tmp_path, text=True, **pipes) as client:
        try:
            row = next(line.split() for line in client.stdout if line.startswith("  GPUs"))
        finally:
            gpunb("stop", "local")
        client.communicate()

    assert row == ["GPUs", "ROCR_VISIBLE_DEVICES=2"]
