"""A driver that hangs, crashes or loses a card while it is being read."""

import itertools
import os
import signal
import threading
import types

import pynvml
import pytest

from jupyterlab_gpu import proc
from jupyterlab_gpu.gpu import child, reader, retry
from jupyterlab_gpu.gpu.nvidia import cuda_probe
from jupyterlab_gpu.gpu.nvidia.model import CudaView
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
    assert [gpu["fault"] for gpu in report["gpus"]] == [report["problem"], None]
    assert "has lost nvidia-smi's GPU 0" in report["problem"]


def healthy(gpu_reader):
    report = gpu_reader.read(PATIENCE)
    return report if report["problem"] is None else None


@pytest.mark.parametrize(
    "failure",
    [
        {"nvml_error": 9, "cuda_error": 100},
        {"cuda_error": 999},
        pytest.param({"nvml_error": 18}, marks=pytest.mark.thorough),
    ],
    ids=["not loaded", "cuda 999", "nvml alone"],
)
def test_a_driver_that_failed_to_start_is_probed_again(gpus, gpu_reader, failure):
    gpus.set(card(), card(), **failure)
    assert gpu_reader.read(PATIENCE)["problem"]

    gpus.set(card(), card())

    report = wait_for(lambda: healthy(gpu_reader), "the driver to be found")
    assert (temperatures(report), report["inferred"]) == ([40, 40], False)


def test_a_driver_that_fails_in_mid_session_is_named_and_started_afresh(gpus, gpu_reader):
    before = gpu_reader.read(PATIENCE)

    gpus.set(card(), card(), reloads=1)

    assert "error 999" in gpu_reader.read(PATIENCE)["problem"]
    assert wait_for(lambda: healthy(gpu_reader), "new handles") == before


def test_a_card_that_drops_out_is_not_swapped_for_its_neighbour(gpus, gpu_reader, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    (ours,) = gpu_reader.read(PATIENCE)["gpus"]
    gpus.set(card(error=15), card(temperature=41))
    assert gpu_reader.read(PATIENCE)["gpus"][0]["lost"]

    gpus.set(card(error=4), card(temperature=41))  # which neither library counts

    assert "error 4" in gpu_reader.read(PATIENCE)["problem"]
    wait_for(lambda: gpu_reader.read(PATIENCE)["gpus"][0]["lost"], "a second look")
    for _ in range(20):
        (gpu,) = gpu_reader.read(PATIENCE)["gpus"]
        assert (gpu["uuid"], gpu["temperature"]) == (ours["uuid"], None)


@pytest.mark.thorough
def test_a_memory_error_in_mid_session_is_noticed(gpus, gpu_reader):
    assert healthy(gpu_reader)

    gpus.set(card(), card(ecc_errors=1))

    problem = wait_for(lambda: gpu_reader.read(PATIENCE)["problem"], "the error")
    assert "an uncorrectable memory (ECC) error on nvidia-smi's GPU 1" in problem


def test_every_error_that_nvml_can_give_has_its_own_words_in_mid_session(gpus, gpu_reader):
    codes = {code for name, code in vars(pynvml).items() if name.startswith("NVML_ERROR_")}
    # A newer pynvml may know more. To a card with unified memory, 3 is the right answer.
    codes &= {*range(31), 999} - {3}
    gpu_reader.read(PATIENCE)
    meanings = set()

    for code in codes:
        gpus.set(card(), card(error=code))
        report = gpu_reader.read(PATIENCE)

        assert temperatures(report) == [40, None]
        assert report["gpus"][1]["fault"] == report["problem"]
        assert report["advice"]
        meanings.add(report["problem"].partition(" (error")[0])

    assert len(meanings) >= len(codes) - 2  # 15 and 999 are a lost card, and 4 may hide one
    assert not any("newer than gpunb" in meaning for meaning in meanings)


def test_attempts_come_ever_more_rarely_and_never_overlap(monkeypatch):
    clock, attempts, finish = [0], [], threading.Semaphore(0)
    monkeypatch.setattr(retry, "time", types.SimpleNamespace(monotonic=lambda: clock[0]))
    again = retry.BackgroundRetry(finish.acquire)

    for clock[0] in range(1200):
        before = set(threading.enumerate())
        again.start_if_due()
        if set(threading.enumerate()) - before:
            again.start_if_due()
            assert again.take_result() is None
            attempts.append(clock[0])
            finish.release()
            wait_for(again.take_result, "the attempt to end")
            again.start_if_due()

    pauses = [later - earlier for earlier, later in itertools.pairwise([0, *attempts])]
    assert pauses == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]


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


def test_a_schedulers_sigint_ends_the_sampler_with_no_traceback(gpu_reader, capfd):
    gpu_reader.read(PATIENCE)
    (sampler,) = samplers()

    os.kill(sampler, signal.SIGINT)

    wait_for(lambda: not samplers(), "the sampler to end")
    assert "KeyboardInterrupt" not in capfd.readouterr().err


@pytest.mark.usefixtures("gpu_reader")
def test_a_cuda_that_hangs_is_given_up_on(gpus, monkeypatch):
    gpus.set(card(), cuda_hang=1)
    monkeypatch.setattr(child, "DRIVER_TIMEOUT_SECONDS", 0.5)

    assert cuda_probe.ask() == CudaView([], "it did not answer")
