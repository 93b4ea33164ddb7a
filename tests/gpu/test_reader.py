"""A driver that hangs, crashes or loses a card while it is being read."""

import os
import signal

import pytest

from jupyterlab_gpu import proc
from jupyterlab_gpu.gpu import child, reader
from jupyterlab_gpu.gpu.nvidia import cuda_probe
from tests.driver.simulator import card
from tests.waiting import PATIENCE, wait_for


@pytest.fixture
def gpu_reader(gpus, monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    for name, value in gpus.environ().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(reader, "RESTART_SECONDS", 0)
    gpus.set(card(), card())
    gpu_reader = reader.GpuReader()
    yield gpu_reader
    gpu_reader.close()
    wait_for(lambda: not samplers(), "the sampler to end")


def samplers():
    children = [p.pid for p in map(proc.find, proc.pids()) if p and p.parent == os.getpid()]
    return [pid for pid in children if "gpu.sampler" in proc.read(f"/proc/{pid}/cmdline")]


def temperatures(report):
    return [gpu["temperature"] for gpu in report["gpus"]]


def test_a_card_that_is_lost_later_blanks_no_other(gpus, gpu_reader):
    assert temperatures(gpu_reader.read(PATIENCE)) == [40, 40]

    gpus.set(card(error=15), card(temperature=41))

    report = gpu_reader.read(PATIENCE)
    assert temperatures(report) == [None, 41]
    assert [gpu["lost"] for gpu in report["gpus"]] == [True, False]


def test_a_slow_driver_keeps_its_cards_without_their_old_readings_and_recovers(gpus, gpu_reader):
    before = gpu_reader.read(PATIENCE)
    gpus.set(card(), card(), nvml_hang=1)

    during = gpu_reader.read(0.1)
    gpus.set(card(), card())

    assert (during["problem"], temperatures(during)) == (reader.NOT_ANSWERING.cause, [None, None])
    assert during["gpus"][1]["uuid"] == before["gpus"][1]["uuid"]
    assert gpu_reader.read(PATIENCE) == before


def test_a_hung_sampler_is_killed_and_replaced(gpus, gpu_reader, monkeypatch):
    before, first = gpu_reader.read(PATIENCE), samplers()
    gpus.set(card(), card(), nvml_hang=1)
    monkeypatch.setattr(reader, "HUNG_SECONDS", 0)

    assert gpu_reader.read(0.1)["problem"] == reader.NOT_ANSWERING.cause
    wait_for(lambda: not samplers(), "the sampler to be killed")
    gpus.set(card(), card())

    wait_for(lambda: gpu_reader.read(PATIENCE) == before, "a new sampler")
    assert samplers() not in ([], first)


def test_a_crashed_sampler_is_reported_and_replaced(gpu_reader):
    before = gpu_reader.read(PATIENCE)

    os.kill(*samplers(), signal.SIGKILL)

    assert gpu_reader.read(PATIENCE)["problem"] == reader.CRASHED.cause
    wait_for(lambda: gpu_reader.read(PATIENCE) == before, "a new sampler")


@pytest.mark.usefixtures("gpu_reader")
def test_a_cuda_that_hangs_is_given_up_on(gpus, monkeypatch):
    gpus.set(card(), cuda_hang=1)
    monkeypatch.setattr(child, "DRIVER_TIMEOUT_SECONDS", 0.5)

    assert cuda_probe.ask() == ([], "it did not answer")
