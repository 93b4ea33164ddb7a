"""A driver that hangs, crashes or loses a card while it is being watched."""

import os
import signal

import pytest

from jupyterlab_gpu import proc
from jupyterlab_gpu.gpu import cuda, watch
from tests.driver.simulator import card
from tests.waiting import PATIENCE, wait_for


@pytest.fixture
def watching(gpus, monkeypatch):
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"):
        monkeypatch.delenv(name, raising=False)
    for name, value in gpus.environ().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(watch, "RESTART_SECONDS", 0)
    gpus.set(card(), card())
    watching = watch.Watch()
    yield watching
    watching.close()
    wait_for(lambda: not samplers(), "the sampler to end")


def samplers():
    children = [p.pid for p in map(proc.find, proc.pids()) if p and p.parent == os.getpid()]
    return [pid for pid in children if "gpu.sampler" in proc.read(f"/proc/{pid}/cmdline")]


def temperatures(report):
    return [gpu["temperature"] for gpu in report["gpus"]]


def test_a_card_that_is_lost_later_blanks_no_other(gpus, watching):
    assert temperatures(watching.read(PATIENCE)) == [40, 40]

    gpus.set(card(error=15), card(temperature=41))

    report = watching.read(PATIENCE)
    assert temperatures(report) == [None, 41]
    assert [gpu["lost"] for gpu in report["gpus"]] == [True, False]


def test_a_slow_driver_keeps_its_cards_without_their_old_readings_and_recovers(gpus, watching):
    before = watching.read(PATIENCE)
    gpus.set(card(), card(), nvml_hang=1)

    during = watching.read(0.1)
    gpus.set(card(), card())

    assert (during["problem"], temperatures(during)) == (watch.SILENT.cause, [None, None])
    assert during["gpus"][1]["uuid"] == before["gpus"][1]["uuid"]
    assert watching.read(PATIENCE) == before


def test_a_hung_sampler_is_killed_and_replaced(gpus, watching, monkeypatch):
    before, first = watching.read(PATIENCE), samplers()
    gpus.set(card(), card(), nvml_hang=1)
    monkeypatch.setattr(watch, "HUNG_SECONDS", 0)

    assert watching.read(0.1)["problem"] == watch.SILENT.cause
    wait_for(lambda: not samplers(), "the sampler to be killed")
    gpus.set(card(), card())

    wait_for(lambda: watching.read(PATIENCE) == before, "a new sampler")
    assert samplers() not in ([], first)


def test_a_crashed_sampler_is_reported_and_replaced(watching):
    before = watching.read(PATIENCE)

    os.kill(*samplers(), signal.SIGKILL)

    assert watching.read(PATIENCE)["problem"] == watch.CRASHED.cause
    wait_for(lambda: watching.read(PATIENCE) == before, "a new sampler")


@pytest.mark.usefixtures("watching")
def test_a_cuda_that_hangs_is_given_up_on(gpus, monkeypatch):
    gpus.set(card(), cuda_hang=1)
    monkeypatch.setattr(cuda, "PATIENCE_SECONDS", 0.5)

    assert cuda.ask() == ([], "it did not answer")
