"""What NVML says, and what it leaves out, on each kind of machine."""

import ctypes.util
import json
import os
import subprocess
import sys

import pytest

from jupyterlab_gpu.gpu.report import may_be_in_use
from tests.driver.simulator import BUILD, MIB, card, mig_card, mig_slice, uuid

NO_SUCH_PID = 4_190_000


def test_a_whole_card(gpus, report):
    gpus.set(card(name="Simulated A100", used=300, reserved=500, utilization=42))

    assert report()["gpus"] == [
        {
            "cuda_index": 0,
            "uuid": uuid(0),
            "name": "Simulated A100",
            "smi_index": 0,
            "mig_profile": None,
            "memory_used": 300 * MIB,  # without the driver's reserve
            "memory_total": 16384 * MIB,
            "utilization": 42,
            "temperature": 40,
            "power": 55,
            "power_limit": 250,
            "clock": None,
            "clock_max": None,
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
    assert [holder["memory"] for holder in gpu["holders"]] == [100 * MIB]


def test_unified_memory_has_no_total_and_still_has_holders(gpus, report):
    gpus.set(card(memory=None, power_limit=None, process=f"{NO_SUCH_PID} 100"))

    (gpu,) = report()["gpus"]

    assert (gpu["memory_used"], gpu["memory_total"], gpu["power_limit"]) == (None, None, None)
    assert (gpu["utilization"], gpu["holders"][0]["memory"]) == (0, 100 * MIB)


def test_a_containers_driver_may_give_foreign_pids_no_sizes_no_list_or_a_garbled_name(gpus, report):
    foreign = card(process=[f"{NO_SUCH_PID} -1"], name="GPU \udcff")
    gpus.set(foreign, card(processes_error=3))

    first, second = report()["gpus"]

    assert (first["name"], first["shared"]) == ("GPU \ufffd", False)
    assert first["holders"] == [{"kind": "unknown", "memory": None}]
    assert (second["holders"], second["memory_used"]) == (None, 0)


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


def test_our_own_rendering_is_a_holder_and_a_display_servers_is_not(gpus, report):
    program = [sys.executable, "-c", "import workload; print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": BUILD.parent}
    with subprocess.Popen(program, env=gpus.environ(), **pipes) as ours:
        ours.stdout.readline()
        gpus.set(card(renderer=f"{ours.pid} 70"), card(renderer=f"{NO_SUCH_PID} 4"))

        first, second = report()["gpus"]
        ours.communicate(b"\n")

    assert [(h["pid"], h["memory"]) for h in first["holders"]] == [(ours.pid, 70 * MIB)]
    assert (second["holders"], second["shared"]) == ([], False)


def test_an_unexpected_error_blanks_only_its_reading_and_is_logged_once(gpus):
    gpus.set(card())
    program = (
        "import pynvml; pynvml.nvmlDeviceGetTemperature = lambda *_: 1 / 0\n"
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


@pytest.mark.parametrize(
    ("utilization", "kinds", "in_use"),
    [
        (0, [], False),
        (0, ["kernel"], False),
        (0, None, False),
        (5, ["kernel", "others"], True),
        (90, ["others"], False),
        (90, [], True),
        (90, ["unknown"], True),
        (None, [], False),
        (None, ["kernel"], True),
        (None, None, True),
    ],
)
def test_what_cannot_be_read_counts_as_use_and_others_work_does_not(utilization, kinds, in_use):
    holders = kinds and [{"kind": kind} for kind in kinds]

    assert may_be_in_use({"utilization": utilization, "holders": holders}) == in_use
