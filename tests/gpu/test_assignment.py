"""Which GPUs are mine, and what does my code call them? Asked of libcuda, and without it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyterlab_gpu.gpu.nvidia import visibility
from jupyterlab_gpu.gpu.nvidia.model import Device, Inventory, MigSlice
from tests.driver.simulator import card, job_on_a_node_without_gres, mig_card, mig_slice, uuid

EVERY = list(range(8))


@pytest.fixture(params=[False, True], ids=["asked", "inferred"])
def mine(request, report):
    """The assigned GPUs' UUIDs, by their CUDA numbers."""

    def look(visible, **variables):
        libraries = ("nvml",) if request.param else ("nvml", "cuda")
        found = report(visible, libraries=libraries, **variables)
        assert found["inferred"] == (request.param and bool(found["gpus"]))
        assert found["gpus"] or (found["problem"] and found["advice"])
        return [(gpu["cuda_index"], gpu["uuid"]) for gpu in found["gpus"]]

    return look


@pytest.mark.parametrize(
    ("visible", "cards"),
    [
        (None, EVERY),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
        ("all", []),
        ("2,1", [2, 1]),
        (f"{uuid(2)},{uuid(1)}", [2, 1]),
        ("0,2,-1,1", [0, 2]),
        ("0,2,9,1", [0, 2]),
        ("0,0", []),
        ("0, 1", [0, 1]),
        ("0 1", [0]),
        ("GPU-ab05", [5]),
        ("3,GPU-ab0,1", [3]),
    ],
)
def test_what_the_variable_shows_of_eight_cards(gpus, mine, visible, cards):
    gpus.set(*[card()] * 8)

    assert mine(visible) == [(index, uuid(each)) for index, each in enumerate(cards)]


def test_a_slurm_job_that_asked_for_no_gpu_has_none_though_it_reaches_all(gpus, mine, report):
    gpus.set(*[card()] * 8)

    assert mine(None, SLURM_JOB_ID="1") == []
    assert report(SLURM_JOB_ID="1")["problem"] == "This job did not ask for a GPU."


def test_a_job_that_has_a_whole_node_with_no_gres_has_what_cuda_sees(gpus, report, tmp_path):
    gpus.set(card(), card())

    found = report(**job_on_a_node_without_gres(tmp_path))

    assert ([gpu["uuid"] for gpu in found["gpus"]], found["problem"]) == ([uuid(0), uuid(1)], None)


def test_slurms_node_wide_labels_are_never_used_as_numbers(gpus, mine):
    gpus.set(card(), card())  # all that a device cgroup leaves of cards 2 and 3

    assert mine("0,1", SLURM_JOB_ID="1", SLURM_JOB_GPUS="2,3") == [(0, uuid(0)), (1, uuid(1))]


@pytest.mark.parametrize("name", [uuid(2, "MIG"), f"MIG-{uuid(0)}/8/0"], ids=["uuid", "old"])
def test_a_slice_is_found_by_either_of_its_names(gpus, mine, name):
    gpus.set(mig_card(), mig_slice(7), mig_slice(8), card())

    assert mine(name) == [(0, uuid(2, "MIG"))]


@pytest.mark.parametrize(
    ("driver", "numbers"), [("565.57.01", [0, None, None]), ("570.86.10", [0, 1, None])]
)
def test_one_slice_a_process_before_driver_570_and_one_per_gpu_instance_since(
    gpus, mine, driver, numbers
):
    same_instance = mig_slice(8, compute_instance=1)
    gpus.set(mig_card(), mig_slice(7), mig_slice(8), same_instance, driver=driver)
    slices = [uuid(place, "MIG") for place in (1, 2, 3)]

    assert mine(",".join(slices)) == list(zip(numbers, slices, strict=True))


def test_a_card_that_the_job_may_not_open_is_not_counted(gpus, mine):
    gpus.set(card(error=4), card(), card(error=4), card())

    assert mine("1") == [(0, uuid(3))]


def test_cuda_counts_from_the_fastest_card_and_nvidia_smi_by_bus(gpus, report):
    gpus.set(card(name="slow", used=1), card(name="fast", speed=1, used=2))

    def seen(visible=None, **variables):
        found = report(visible, **variables)["gpus"]
        return [(g["cuda_index"], g["smi_index"], g["name"], g["memory_used"] >> 20) for g in found]

    assert seen() == [(0, 1, "fast", 2), (1, 0, "slow", 1)]
    assert seen("0") == [(0, 1, "fast", 2)]
    assert seen("0", CUDA_DEVICE_ORDER="PCI_BUS_ID") == [(0, 0, "slow", 1)]


def test_a_cuda_that_fails_to_start_leaves_the_variable_and_says_so(gpus, report):
    gpus.set(card(), card(), cuda_error=803)

    found = report("1")

    assert ([gpu["uuid"] for gpu in found["gpus"]], found["inferred"]) == ([uuid(1)], True)
    assert "different versions" in found["problem"]


def test_cards_that_cuda_denies_having_get_no_cuda_number(gpus, report):
    gpus.set(card(), cuda_error=100)

    found = report("0")

    assert [gpu["cuda_index"] for gpu in found["gpus"]] == [None]
    assert "CUDA sees none" in found["problem"]


def test_a_grid_engine_that_does_not_name_the_jobs_cards_is_pointed_out(gpus, report):
    gpus.set(card(), card())

    assert "did not say which" in report(SGE_JOB_SPOOL_DIR="/spool")["problem"]
    assert report("1", SGE_JOB_SPOOL_DIR="/spool")["problem"] is None


def test_one_unnamed_card_is_taken_for_the_jobs_only_if_it_is_known_to_have_asked(gpus, report):
    gpus.set(card())
    job = {"PBS_JOBID": "6.login", "PBS_JOBCOOKIE": "59B3"}

    assert "PBS did not say which" in report(**job)["problem"]
    assert report(**job, GPUNB_SESSION_DIR="/session")["problem"] is None


@pytest.mark.parametrize(
    ("devices", "visible", "cause"),
    [
        ([], None, "shows this job no GPU"),
        ([card()], "", "hides every GPU"),
        ([card()], "3", '"3", which names no GPU here'),
        ([mig_card()], "0", "has no slice"),
    ],
)
def test_with_no_gpu_it_says_why(gpus, report, devices, visible, cause):
    gpus.set(*devices)

    assert cause in report(visible)["problem"]


DEVICES = [
    Device(0, uuid(0), "card"),
    Device(1, None, None),
    Device(2, uuid(2), "card", partitioned=True),
    Device(2, uuid(3, "MIG"), "slice", MigSlice("1g", uuid(2), 7, 0)),
    Device(2, uuid(4, "MIG"), "slice", MigSlice(None, None, None, None)),
]
ENTRIES = ["0", "1", "2", "-1", " ", "٣", "9" * 5000, "GPU-", "MIG-", "/", uuid(0), uuid(3, "MIG")]
entries = st.lists(st.sampled_from(ENTRIES) | st.text(max_size=3), max_size=2).map("".join)


@given(st.text() | st.lists(entries).map(",".join), st.sampled_from([None, "", "470.1", "580.1"]))
def test_the_parser_never_raises_and_never_repeats_or_invents_a_device(value, driver):
    named = visibility.named_devices(value, DEVICES)
    usable = visibility.usable_devices(named, Inventory(DEVICES, driver))

    assert len(set(named)) == len(named)
    assert set(usable) <= set(named) <= {device for device in DEVICES if not device.partitioned}
