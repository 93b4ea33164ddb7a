"""What NVML says, and what it leaves out, on each kind of machine."""

import ctypes.util
import json
import os
import subprocess
import sys

import pytest

from tests.driver.simulator import MIB, NO_SUCH_PID, card, mig_card, mig_slice, uuid

CLOCKS = {"clock": 1410, "clock_max": 1980}


def test_a_whole_card_has_every_reading(gpus, report):
    gpus.set(card(name="Simulated A100", used=30, reserved=500, utilization=42, **CLOCKS))

    assert report()["gpus"] == [
        {
            "cuda_index": 0,
            "uuid": uuid(0),
            "name": "Simulated A100",
            "smi_index": 0,
            "mig_profile": None,
            "memory_used": 30 * MIB,  # without the driver's reserve
            "memory_total": 16384 * MIB,  # with it
            "memory_unattributed": 0,
            "utilization": 42,
            "temperature": 40,
            "power": 55,
            "power_limit": 250,
            "clock": 1410,
            "clock_max": 1980,
            "system_memory": None,
            "fault": None,
            "throttled": [],
            "lost": False,
            "shared": False,
            "holders": [],
        }
    ]


def test_a_slice_has_its_own_memory_its_cards_sensors_and_no_utilisation(gpus, report):
    gpus.set(card(), mig_card(temperature=61), mig_slice(7, process=f"{NO_SUCH_PID} 100"))

    (gpu,) = report(uuid(2, "MIG"))["gpus"]

    assert (gpu["mig_profile"], gpu["smi_index"], gpu["utilization"]) == ("1g.10gb", 1, None)
    assert (gpu["memory_used"], gpu["memory_total"]) == (100 * MIB, 9728 * MIB)
    assert (gpu["temperature"], gpu["power"]) == (61, 55)
    assert [holder["memory"] for holder in gpu["holders"]] == [100 * MIB]


def test_a_k40_on_driver_470_has_every_reading_by_the_older_calls(gpus, report):
    k40 = card(name="Tesla K40m", throttle=0x20, process=f"{NO_SUCH_PID} 100")
    gpus.set(k40, driver="470.256.02")

    (gpu,) = report(libraries=("nvml-470", "cuda"))["gpus"]

    assert (gpu["memory_used"], gpu["throttled"]) == (100 * MIB, ["heat"])
    assert gpu["temperature"] == 40
    assert [holder["memory"] for holder in gpu["holders"]] == [100 * MIB]


def test_unified_memory_is_the_systems_and_still_has_holders(gpus, report):
    gpus.set(card(memory=None, power_limit=None, process=f"{NO_SUCH_PID} 100"))

    (gpu,) = report()["gpus"]

    assert (gpu["memory_used"], gpu["memory_total"], gpu["power_limit"]) == (None, None, None)
    assert (gpu["utilization"], gpu["holders"][0]["memory"]) == (0, 100 * MIB)
    ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < gpu["system_memory"]["used"] < gpu["system_memory"]["total"] == ram
    assert (gpu["fault"], gpu["memory_unattributed"]) == (None, None)


@pytest.mark.parametrize("libraries", [("nvml", "cuda"), ("nvml",)], ids=["asked", "inferred"])
def test_a_jetsons_uuid_has_no_prefix_and_is_matched_all_the_same(gpus, report, libraries):
    gpus.set(card(jetson=1, memory=None))

    (gpu,) = report(uuid(0), libraries=libraries)["gpus"]

    assert (gpu["uuid"], gpu["temperature"]) == (uuid(0).removeprefix("GPU-"), 40)


def test_work_brings_the_clock_down_to_the_power_cap_which_is_not_throttling(gpus, report, start):
    gpus.set(card(capped_clock=1200, boost_ms=50, **CLOCKS))
    start("workload.launch(0.1)")

    (gpu,) = report()["gpus"]

    assert (gpu["clock"], gpu["clock_max"], gpu["power"], gpu["throttled"]) == (1200, 1980, 250, [])


def test_a_containers_driver_may_give_foreign_pids_no_sizes_no_list_or_a_garbled_name(gpus, report):
    foreign = card(process=[f"{NO_SUCH_PID} -1"], name="GPU \udcff")
    gpus.set(foreign, card(processes_error=3))

    first, second = report()["gpus"]

    assert (first["name"], first["shared"]) == ("GPU \ufffd", False)
    assert first["holders"] == [{"kind": "unknown", "memory": None, "utilization": 0}]
    assert (second["holders"], second["memory_used"]) == (None, 0)
    assert (first["memory_unattributed"], second["memory_unattributed"]) == (None, None)


@pytest.mark.parametrize(
    ("code", "cause"), [(9, "is not loaded"), (18, "different versions"), (999, "error 999")]
)
def test_a_driver_that_does_not_start_is_named(gpus, report, code, cause):
    gpus.set(card(), nvml_error=code, cuda_error=100)

    found = report()

    assert found["gpus"] == []
    assert cause in found["problem"]


@pytest.mark.skipif(ctypes.util.find_library("nvidia-ml"), reason="this machine has a real driver")
def test_a_missing_library_is_named_and_in_a_container_has_its_own_fix(report):
    assert report(libraries=())["problem"] == "This machine has no NVIDIA driver."
    assert "--nv" in report(libraries=(), APPTAINER_CONTAINER="x.sif")["advice"]


def test_without_nvml_cudas_own_list_is_shown_with_no_readings(gpus, report):
    gpus.set(card(name="Simulated T4"), nvml_error=18)

    found = report()

    assert [(g["name"], g["uuid"], g["memory_used"]) for g in found["gpus"]] == [
        ("Simulated T4", uuid(0), None)
    ]
    assert "no readings" in found["problem"]


@pytest.mark.parametrize("code", [15, 999])
@pytest.mark.parametrize("cuda_error", [0, 999])
def test_a_lost_card_keeps_its_number_and_blanks_no_other(gpus, report, code, cuda_error):
    gpus.set(card(), card(error=code), card(), cuda_error=cuda_error)

    found = report()["gpus"]

    assert [(gpu["cuda_index"], gpu["temperature"], gpu["lost"]) for gpu in found] == [
        (0, 40, False),
        (1, None, True),
        (2, 40, False),
    ]


@pytest.mark.parametrize(
    ("bits", "reasons"),
    [
        (0x1 | 0x2 | 0x4, []),
        (0x8, ["hardware"]),
        (0x20, ["heat"]),
        (0x8 | 0x40, ["heat"]),
        (0x8 | 0x80, ["power-supply"]),
    ],
)
def test_only_throttling_that_is_not_normal_is_reported(gpus, report, bits, reasons):
    gpus.set(card(throttle=bits))

    assert report()["gpus"][0]["throttled"] == reasons


@pytest.mark.parametrize("share", ["SLURM_SHARDS_ON_NODE", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"])
def test_a_share_of_a_card_is_shared(gpus, report, share):
    gpus.set(card())

    assert report("0", **{share: "25"})["gpus"][0]["shared"]


def test_an_unexpected_error_blanks_only_its_reading_and_is_logged_once(gpus):
    gpus.set(card())
    program = (
        "import pynvml; pynvml.nvmlDeviceGetTemperatureV = lambda *_: 1 / 0\n"
        "from jupyterlab_gpu.gpu.sampler import main; main()"
    )

    done = subprocess.run(
        [sys.executable, "-c", program], env=gpus.environ(), input=b"\n\n", capture_output=True
    )

    samples = [json.loads(line)["gpus"][0] for line in done.stdout.splitlines()]
    assert [(gpu["temperature"], gpu["power"]) for gpu in samples] == [(None, 55)] * 2
    assert done.stderr.count(b"ZeroDivisionError") == 1


def test_a_users_own_json_py_does_not_break_the_sampler(gpus, report, tmp_path, monkeypatch):
    gpus.set(card())
    (tmp_path / "json.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(os.getcwd())

    assert len(report()["gpus"]) == 1
