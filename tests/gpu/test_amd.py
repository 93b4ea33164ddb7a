"""What the real sampler makes of a generated tree of the amdgpu driver's files."""

import contextlib
import json
import os
import platform
import shutil
import subprocess
import sys

import pytest

from jupyterlab_gpu.gpu import child
from jupyterlab_gpu.gpu.reader import GpuReader
from jupyterlab_gpu.gpu.report import may_be_in_use
from tests.driver.amd import INTEGRATED, MI300A, MI300X, MIB, AmdMachine, write
from tests.driver.simulator import card
from tests.waiting import PATIENCE, wait_for

ROCR, HIP, CUDA = (f"{runtime}_VISIBLE_DEVICES" for runtime in ("ROCR", "HIP", "CUDA"))
# Root may open any file, unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)


@pytest.fixture
def machine(tmp_path):
    return AmdMachine(tmp_path / "amd")


@pytest.fixture
def sample(machine):
    def run(**variables):
        command = [*AS_A_USER, *child.command("jupyterlab_gpu.gpu.sampler")]
        environ = {"PATH": os.defpath, **machine.variables, **variables}
        done = subprocess.run(command, env=environ, input=b"\n", capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    return run


@pytest.fixture
def read(machine):
    """The next report of one sampler that goes on running."""
    with contextlib.closing(GpuReader(machine.variables)) as reader:
        yield lambda: reader.read(PATIENCE)


@pytest.fixture
def process(machine):
    """The pid of a process that has loaded ROCm."""
    program = f"{machine.hip_code()}\nprint(flush=True); import sys; sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as running:
        running.stdout.readline()
        yield running.pid


def column(report, key):
    return [gpu[key] for gpu in report["gpus"]]


def add_cards(machine, count):
    return [machine.add_card(name=str(number)) for number in range(count)]


def test_a_card_has_its_readings(machine, sample):
    machine.add_card(used=900, utilization=80, temperature=61, power=250, clock=1500)

    report = sample()

    assert [report[key] for key in ("vendor", "driver", "cuda")] == ["amd", "6.8.5", None]
    assert report["problem"] is None
    expected = {
        "cuda_index": 0,
        "uuid": "GPU-ab1000000000cafe",
        "name": "Simulated MI210",
        "memory_used": 900 * MIB,
        "memory_total": 65536 * MIB,
        "memory_unattributed": 900 * MIB,
        "system_memory": None,
        "utilization": 80,
        "temperature": 61,
        "power": 250,
        "power_limit": 300,
        "clock": 1500,
        "clock_max": 1700,
        "holders": [],
    }
    assert [{key: gpu[key] for key in expected} for gpu in report["gpus"]] == [expected]


def test_sensors_differ_by_card_and_a_missing_one_is_null(machine, sample):
    machine.add_card(MI300X, temperature=None, hotspot=70, power=None, power_now=140)
    machine.add_card(power=0, power_limit=0, utilization=None, clock=None, temperature=None)
    write(machine.root / "sys/module/amdgpu/version", None)
    write(machine.root / "sys/module/amdgpu/initstate", "live")

    report = sample()

    assert (column(report, "temperature"), column(report, "power")) == ([70, None], [140, None])
    assert [report["gpus"][1][key] for key in ("power_limit", "utilization", "clock")] == [None] * 3
    assert report["driver"] == platform.release()


def test_a_name_is_libdrms_or_the_cards_own_or_its_chips(machine, sample):
    table = "# List\n1.0.0\n74A1,\t00,\tOther revision\n74A1,\t02,\tAMD Instinct MI300X"
    write(machine.root / "usr/share/libdrm/amdgpu.ids", table)
    machine.add_card(MI300X)
    machine.add_card()
    machine.add_card(name=None)

    assert column(sample(), "name") == ["AMD Instinct MI300X", "Simulated MI210", "AMD gfx90a"]


def test_hip_counts_by_the_topology_and_amd_smi_by_the_bus(machine, sample):
    buses = [0x63, 0x43, 0x03, *range(0x80, 0x88)]
    for bus in buses:
        machine.add_card(bus=bus, temperature=bus)

    report = sample()

    assert column(report, "temperature") == buses
    assert column(report, "smi_index") == [2, 1, 0, *range(3, 11)]


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({ROCR: "3, 1"}, "31"),
        ({ROCR: "0,2,9,1"}, "02"),
        ({ROCR: "0,0,1"}, "0"),
        ({ROCR: "gpu-AB12,0"}, "20"),
        ({ROCR: "1,GPU-ab"}, "1"),
        ({HIP: "0,0,1"}, "01"),
        ({HIP: "2, 1"}, "2"),
        ({HIP: "GPU-ab1300000000cafe,-1,0"}, "3"),
        ({CUDA: "2,1"}, "21"),
        ({HIP: "1", CUDA: "2"}, "1"),
        ({ROCR: "2,3", HIP: "1"}, "3"),
        ({ROCR: "0,1", CUDA: "0,1", "GPU_DEVICE_ORDINAL": "0,1"}, "01"),
        ({"GPU_DEVICE_ORDINAL": "1"}, "0123"),
    ],
)
def test_rocr_filters_first_and_then_hip(machine, sample, variables, names):
    add_cards(machine, 4)

    report = sample(**variables)

    assert ("".join(column(report, "name")), report["problem"]) == (names, None)
    assert column(report, "cuda_index") == list(range(len(names)))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({ROCR: ""}, f'{ROCR} is "", which hides every GPU'),
        ({HIP: "", CUDA: "0"}, f'{HIP} is "", which hides every GPU'),
        ({CUDA: "-1"}, f'{CUDA} is "-1", which hides every GPU'),
        ({ROCR: "4"}, f'{ROCR} is "4", which names no GPU'),
        ({ROCR: "2,3", HIP: "2"}, f"only those that {ROCR} leaves"),
        ({"SLURM_JOB_ID": "1"}, "This job did not ask for a GPU"),
    ],
)
def test_a_job_with_no_gpu_is_told_which_variable_hides_them(machine, sample, variables, cause):
    add_cards(machine, 4)

    report = sample(**variables)

    assert report["gpus"] == []
    assert cause in report["problem"]


@pytest.mark.parametrize(("value", "numbers"), [("2,3", [None, None]), ("1,2", [0, None])])
def test_a_scheduler_that_sets_both_variables_hides_the_jobs_own(machine, sample, value, numbers):
    add_cards(machine, 4)

    report = sample(SLURM_JOB_ID="1", **{ROCR: value, CUDA: value})

    assert column(report, "cuda_index") == numbers
    assert sorted(column(report, "name")) == value.split(",")
    assert f"unset {CUDA}" in report["advice"]


def test_cards_outside_the_cgroup_or_the_container_are_not_counted(machine, sample):
    cards = add_cards(machine, 4)
    cards[0].forbid()
    cards[2].render_node.unlink()

    assert column(sample(SLURM_JOB_ID="1", **{ROCR: "1,0"}), "name") == ["3", "1"]
    cards[1].forbid()
    cards[3].forbid()
    assert sample()["problem"] == "The AMD driver shows this job no GPU."


@pytest.mark.parametrize("path", ["dev/kfd", "dev/dri/renderD129"])
def test_a_device_that_may_not_be_opened_names_the_group(machine, sample, path):
    add_cards(machine, 2)
    (machine.root / path).chmod(0)

    report = sample(**{ROCR: "0"})

    assert report["problem"] == f"You may not open /{path}, so ROCm cannot start."
    assert (report["gpus"], "add you to the group" in report["advice"]) == ([], True)


def test_a_container_without_the_device_is_told_of_rocm(machine, sample):
    machine.add_card()
    (machine.root / "dev/kfd").unlink()

    assert "--rocm" in sample()["advice"]


def test_a_card_is_found_once_its_driver_has_started_it(machine, read):
    machine.add_pci_device(0x10, vendor=0x1002, kind=0x120000)
    assert "driver has not started it" in read()["problem"]

    machine.add_card(bus=0x10)

    assert wait_for(lambda: column(read(), "name"), "the card") == ["Simulated MI210"]


def test_cards_with_no_id_of_their_own_are_told_apart(machine, sample):
    machine.add_card(INTEGRATED)
    machine.add_card(INTEGRATED)

    assert len(set(filter(None, column(sample(), "uuid")))) == 2


def test_partitions_share_their_cards_sensors_but_not_its_memory(machine, sample, process):
    parts = machine.add_partitions(4, MI300X, name="MI300X", used=5000, utilization=90, power=500)
    parts[0].forbid()
    parts[2].hold(process, 700)

    report = sample()

    assert column(report, "name") == ["MI300X (CPX partition)"] * 3
    assert len(set(column(report, "uuid"))) == 3
    assert column(report, "memory_used") == [0, 700 * MIB, 0]
    assert column(report, "memory_total") == [16384 * MIB] * 3
    assert (column(report, "power"), column(report, "utilization")) == ([500] * 3, [None] * 3)
    assert list(map(may_be_in_use, report["gpus"])) == [False, True, False]


def test_an_apu_has_the_systems_memory(machine, sample, process):
    machine.add_card(MI300A).hold(process, 0)
    machine.add_card(INTEGRATED, memory=512, usable=60000)

    report = sample()

    assert column(report, "memory_total") == column(report, "memory_used") == [None, None]
    assert column(report, "system_memory") == [{"used": 32 * 2**30, "total": 128 * 2**30}] * 2
    assert [(each["pid"], each["memory"]) for each in report["gpus"][0]["holders"]] == [
        (process, None)
    ]


def test_a_process_holds_only_the_card_that_it_uses(machine, read, process):
    _, used = add_cards(machine, 2)
    used.hold(process, 900)

    idle, holders = column(read(), "holders")

    assert idle == []
    assert [(each["pid"], each["memory"]) for each in holders] == [(process, 900 * MIB)]
    shutil.rmtree(machine.kfd / "proc")
    assert column(read(), "holders") == [None, None]


def test_a_card_of_which_only_the_topology_shows_is_not_lost(machine, sample):
    machine.add_card()
    shutil.rmtree(machine.root / "sys/bus")

    (gpu,) = sample()["gpus"]

    assert (gpu["lost"], gpu["memory_total"], gpu["memory_used"]) == (False, 65536 * MIB, None)


def test_a_card_that_goes_is_lost_and_the_others_are_still_read(machine, read):
    first, _ = add_cards(machine, 2)
    assert column(read(), "lost") == [False, False]

    first.lose()

    report = read()
    assert (column(report, "lost"), column(report, "temperature")) == ([True, False], [None, 40])
    assert report["problem"].startswith("amd-smi's GPU 0 is lost")


def test_a_display_gpu_beside_an_nvidia_card_wins_only_if_it_is_chosen(gpus, machine, report):
    gpus.set(card())
    machine.add_card(INTEGRATED)
    machine.add_pci_device(1, vendor=0x10DE, kind=0x030000)

    def vendor(visible=None, **variables):
        return report(visible, **machine.variables, **variables)["vendor"]

    assert vendor() == vendor("0", **{ROCR: "0"}) == vendor(**{HIP: "-1"}) == "nvidia"
    assert vendor(**{ROCR: "0"}) == "amd"


def test_an_amd_processor_and_a_servers_screen_are_no_gpu(machine, report):
    machine.add_pci_device(1, vendor=0x1002, kind=0x030000)

    assert report(libraries=(), **machine.variables)["problem"] == report(libraries=())["problem"]
