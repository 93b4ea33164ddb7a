"""What the sidebar says of a driver or a card that is at fault from the start."""

import pytest

from jupyterlab_gpu.gpu.nvidia import diagnosis
from jupyterlab_gpu.gpu.nvidia.model import Inventory
from tests.driver.simulator import MIB, card


@pytest.mark.parametrize(
    ("folder", "code", "cause"),
    [
        ("cuda/lib64/stubs", 34, "is a stub"),
        ("links", 34, "is a stub"),
        ("cuda/compat", 804, "forward-compatibility one, which does not work with this GPU"),
        ("cuda/compat", 803, "forward-compatibility one, which does not work with this driver"),
    ],
)
def test_a_stray_libcuda_is_named_with_its_folder(gpus, report, folder, code, cause):
    gpus.set(card(), cuda_error=code)
    stray = gpus.copy_of("cuda", folder)

    found = report(libraries=(stray, "nvml", "cuda"))

    assert found["problem"].startswith(f"The libcuda in {stray} is a ")
    assert cause in found["problem"]
    assert found["advice"].startswith(f"Take {stray} off LD_LIBRARY_PATH")


@pytest.mark.parametrize("cuda_error", [0, 34])
def test_a_stub_of_nvml_is_not_taken_for_a_driver_that_is_not_loaded(gpus, report, cuda_error):
    gpus.set(card(), nvml_error=9, cuda_error=cuda_error)
    stubs = gpus.copy_of("nvml", "stubs")

    assert f"{stubs} is a stub" in report(libraries=(stubs, "cuda"))["problem"]


@pytest.mark.parametrize(
    ("code", "cause"), [(999, "nvidia_uvm"), (802, "fabricmanager"), (12345, "error 12345")]
)
def test_a_cuda_that_does_not_start_has_its_cause(gpus, report, code, cause):
    gpus.set(card(), cuda_error=code)

    assert cause in report()["problem"]


def test_every_error_with_which_nvml_can_fail_to_start_has_its_own_words():
    codes = [*range(1, 31), 999]

    problems = [diagnosis.why_no_gpu({}, Inventory([], error=code)) for code in [*codes, 77]]

    assert len({cause.partition(" (error")[0] for cause, _ in problems}) == len(codes) + 1
    assert all(advice.strip() for _, advice in problems)


@pytest.mark.parametrize(("code", "advice"), [(15, "Only an administrator"), (999, "keeps trying")])
def test_a_card_is_given_up_only_when_the_driver_is_sure(gpus, report, code, advice):
    gpus.set(card(), card(error=code))

    assert advice in report()["advice"]


def test_uncorrectable_memory_errors_are_a_fault_and_the_readings_go_on(gpus, report):
    gpus.set(card(ecc_errors=0), card(ecc_errors=2))

    found = report()

    assert [(gpu["fault"], gpu["temperature"]) for gpu in found["gpus"]] == [
        (None, 40),
        (found["problem"], 40),
    ]
    assert "2 uncorrectable memory (ECC) errors on nvidia-smi's GPU 1" in found["problem"]
    assert "administrator" in found["advice"]


def test_a_lost_card_comes_before_a_memory_error_and_before_cudas_own_failure(gpus, report):
    gpus.set(card(ecc_errors=1), card(error=15), cuda_error=999)

    assert report()["problem"].startswith("The driver has lost nvidia-smi's GPU 1")


def test_one_failed_call_is_a_fault_only_if_its_error_says_so(gpus, report):
    gpus.set(card(utilization_error=999), card(utilization_error=16))

    sound, stuck = report()["gpus"]

    assert (sound["fault"], sound["lost"], sound["temperature"]) == (None, False, 40)
    assert ("needs a reset" in stuck["fault"], stuck["lost"]) == (True, False)


def test_a_prohibited_card_is_a_problem_only_where_the_job_has_no_other(gpus, report):
    gpus.set(card(compute_mode=2), card())

    assert "Prohibited" in report("0")["problem"]
    assert report()["problem"] is None


@pytest.mark.parametrize(
    ("kind", "held", "mode", "under_mps", "cause"),
    [
        ("others", 1024, 3, False, "exclusive-process mode"),
        ("others", 16000, 0, False, "someone else's process holds 15.6 of its 16.0 GiB"),
        ("others", 1024, 3, True, None),
        ("others", 1024, 0, False, None),
        ("process", 16000, 3, False, None),
    ],
)
def test_a_card_is_taken_if_someone_else_has_it_alone_or_has_filled_it(
    kind, held, mode, under_mps, cause
):
    holders = [{"kind": kind, "memory": held * MIB}]
    gpu = {"cuda_index": 0, "memory_total": 16384 * MIB, "holders": holders}

    problem = diagnosis.taken_by_others(gpu, mode, under_mps)

    assert cause in problem.cause if cause else problem is None
