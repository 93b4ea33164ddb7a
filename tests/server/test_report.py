"""`gpunb report` on whole jobs of this machine, with the simulated driver or AMD's files."""

import json
import os
import signal
import sys
import time

import pytest

from jupyterlab_gpu import proc
from jupyterlab_gpu.job.usage import ProcessTree
from tests.driver.amd import AmdMachine
from tests.driver.simulator import MIB, card
from tests.release.promises import run_cells
from tests.server.lab import WORKLOAD, Session, run_gpunb
from tests.waiting import wait_for


class Computer:
    def __init__(self, home, environ):
        self.home, self.environ = home, environ

    def gpunb(self, *arguments):
        return run_gpunb(self.home, self.environ, *arguments)

    def submit(self, code, *options):
        """Returns the pid of a job that has run the code, and now waits for the file `done`."""
        wait = "while not os.path.exists('done'): time.sleep(0.05)"
        program = f"{WORKLOAD}; import os, time\n{code}\nprint(os.getpid(), file=open('pid', 'w'))"
        done = self.gpunb(
            "submit", "local", *options, "--", sys.executable, "-c", f"{program}\n{wait}"
        )
        assert done.returncode == 0, done.stderr
        file = self.home / "pid"
        return int(wait_for(lambda: file.exists() and file.read_text(), "the job to begin"))

    def report(self, holds=lambda report: True):
        def read():
            self.last = json.loads(self.gpunb("report", "local", "--json").stdout)
            return holds(self.last) and self.last

        return wait_for(read, lambda: f"another report than {self.last}")


@pytest.fixture
def computer(gpus, tmp_path):
    computer = Computer(tmp_path, gpus.environ())
    yield computer
    computer.gpunb("stop", "local", "--all")


def has_gpu_figures(report):
    return report["gpus"] and report["gpus"][0]["peak_memory"]


def supervisor_of(pid):
    return proc.find(proc.find(pid).parent).parent


def test_a_killed_job_keeps_its_figures_and_claims_only_the_card_that_it_used(computer, gpus):
    gpus.set(card(utilization=95, used=9000), card(utilization=40), card())
    pid = computer.submit("workload.hold(700, 1); held = b'x' * (200 << 20)")
    live = computer.report(lambda it: has_gpu_figures(it) and it["memory"]["peak"] > 200 * MIB)
    assert (live["state"], live["reason"], live["failure"]) == ("running", None, None)

    for each in ProcessTree(supervisor_of(pid)).processes():
        os.kill(each, signal.SIGKILL)

    report = computer.report(lambda it: it["reason"])
    (gpu,) = report["gpus"]
    assert (gpu["cuda_index"], gpu["mean_utilization"], gpu["peak_memory"]) == (1, 40, 700 * MIB)
    assert (report["reason"], "killed" in report["failure"]) == ("killed", True)
    assert 200 * MIB < report["memory"]["peak"] < 320 * MIB
    assert "ran at least" in computer.gpunb("report", "local").stdout


def test_a_driver_that_hangs_neither_holds_up_the_job_nor_blanks_the_rest(computer, gpus):
    gpus.set(card(), nvml_hang=1)
    pid = computer.submit("print('only this')", "--devices", "0")
    computer.report(lambda it: it["memory"])
    family = ProcessTree(supervisor_of(pid)).processes()
    assert any("gpu.sampler" in proc.read(f"/proc/{each}/cmdline") for each in family)

    told = time.time()
    (computer.home / "done").touch()

    report = computer.report(lambda it: it["reason"])
    assert (report["reason"], report["gpus"], bool(report["cpus"])) == ("completed", None, True)
    (ended,) = computer.home.glob(".gpunb/sessions/*/ended.json")
    assert json.loads(ended.read_text())["at"] - told < 4  # a read of the driver is given 5 seconds
    assert computer.gpunb("logs", "local").stdout == "only this\n"
    wait_for(lambda: not any(proc.read(f"/proc/{each}/cmdline") for each in family), "all to end")


def test_amds_card_is_read_and_stop_ends_with_one_line(computer, tmp_path):
    machine = AmdMachine(tmp_path / "amd")
    machine.add_card(utilization=99)
    second = machine.add_card()
    computer.environ |= machine.variables
    second.hold(computer.submit(machine.hip_code(second), "--devices", "1"), 2048)
    second.set(used=2048, utilization=70)

    report = computer.report(lambda it: has_gpu_figures(it) and it["gpus"][0]["mean_utilization"])
    stopped = computer.gpunb("stop", "local")

    (gpu,) = report["gpus"]
    assert (gpu["peak_memory"], gpu["mean_utilization"] <= 70) == (2048 * MIB, True)
    assert stopped.stdout == f"Stopped {report['session']}. Its job has ended.\n"
    line = stopped.stderr.splitlines()[-1]
    assert line.startswith("Ran ")
    assert "% busy, peak 2 GiB; cores " in line
    assert line.endswith(f"More: gpunb report {report['session']}")


def test_a_peak_of_ram_between_samples_is_found_and_a_failure_has_its_error(computer):
    program = "b'x' * (300 << 20); raise ValueError('no such \\x1b[2Jlayer')"

    done = computer.gpunb(
        "submit", "local", "--wait", "--json", "--", sys.executable, "-c", program
    )

    assert json.loads(done.stdout.splitlines()[-1])["event"] == "ended"
    assert (done.returncode, done.stderr.splitlines()[-1][:4]) == (1, "Ran ")
    report = computer.report()
    assert 300 * MIB < report["memory"]["peak"] < 400 * MIB
    assert report["last_error"] == "ValueError: no such layer"
    assert report["last_error"] in report["failure"]
    (row,) = json.loads(computer.gpunb("list", "local", "--json").stdout)
    assert row["command"] == report["command"]
    assert "no such" in row["command"]


@pytest.mark.thorough
def test_a_notebook_has_its_last_cells_error(computer, gpus, start_lab):
    gpus.set(card())
    lab = start_lab(Session)
    kernel = lab.notebook("study.ipynb")
    lab.run(f"{WORKLOAD}; workload.hold(300)", kernel=kernel)
    run_cells(lab, ["1 / 0", "{}['rate']", "print('fine')"])

    report = computer.report(lambda it: has_gpu_figures(it) and "rate" in str(it["last_error"]))

    assert (report["command"], report["last_error"]) == (None, "KeyError: 'rate'")
    assert (report["failure"], report["gpus"][0]["peak_memory"]) == (None, 300 * MIB)
