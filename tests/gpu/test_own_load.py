"""Which cards, and how much of their load, a job's report may call its own."""

import pytest

from jupyterlab_gpu.node.usage.own_load import Ownership, own_load, ownership_of
from jupyterlab_gpu.record.contents import Description
from tests.driver.simulator import MIB, card, job_on_a_node_without_gres, mig_card, mig_slice

ALONE, CHOSEN, ANYONES = Ownership(True, True), Ownership(True, False), Ownership(False, False)
ON_SLURM = {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "0"}
ON_GRID_ENGINE = {"JOB_ID": "1", "SGE_ROOT": "/sge", "SGE_JOB_SPOOL_DIR": "/spool"}


@pytest.fixture
def load(report):
    def read(ownership, *pids, visible=None):
        (gpu,) = report(visible)["gpus"]
        return own_load(gpu, ownership, lambda lineage: lineage[0] in pids)

    return read


@pytest.mark.parametrize(
    ("scheduler", "devices", "jobs", "set_up", "ownership"),
    [
        ("slurm", None, ON_SLURM, {}, ALONE),
        ("slurm", None, {**ON_SLURM, "SLURM_SHARDS_ON_NODE": "2"}, {}, CHOSEN),
        ("gridengine", None, {**ON_GRID_ENGINE, "CUDA_VISIBLE_DEVICES": "1"}, {}, ALONE),
        ("gridengine", None, ON_GRID_ENGINE, {}, ANYONES),
        ("gridengine", None, ON_GRID_ENGINE, {"CUDA_VISIBLE_DEVICES": "0"}, ANYONES),
        ("none", "1", {"ROCR_VISIBLE_DEVICES": "1"}, {}, CHOSEN),
        ("none", None, {}, {}, ANYONES),
    ],
)
def test_only_a_scheduler_keeps_a_card_for_a_job(scheduler, devices, jobs, set_up, ownership):
    description = Description(scheduler=scheduler, devices=devices)

    assert ownership_of(description, jobs, {**jobs, **set_up}) == ownership


def test_a_whole_nodes_cards_are_its_jobs_and_half_a_nodes_are_not(tmp_path, monkeypatch):
    whole = job_on_a_node_without_gres(tmp_path)
    half = {**whole, "SLURM_JOB_ID": "2", "SLURM_CPUS_ON_NODE": "16"}
    monkeypatch.setenv("PATH", whole["PATH"])

    ownerships = [
        ownership_of(Description(scheduler="slurm"), each, each) for each in (whole, half)
    ]

    assert ownerships == [ALONE, ANYONES]


@pytest.mark.parametrize("ownership", [ALONE, CHOSEN, ANYONES])
def test_a_card_that_only_the_job_is_on_counts_whole(gpus, start, load, ownership):
    gpus.set(card(utilization=60))
    pid = start("workload.hold(500)")

    assert load(ownership, pid) == (60, 500 * MIB, True, False)


@pytest.mark.parametrize("ownership", [ALONE, CHOSEN, ANYONES])
def test_beside_another_process_of_the_users_only_the_jobs_part_counts(
    gpus, start, load, ownership
):
    gpus.set(card())
    pid, other = start("workload.hold(500)"), start("workload.hold(3000)")

    gpus.set(card(utilization=90, sample=[f"{pid} 20", f"{other} 70"]))
    assert load(ownership, pid) == (20, 500 * MIB, True, True)
    assert load(ownership) == (0, 0, False, True)

    gpus.set(card(utilization=90, samples_error=3))
    assert load(ownership, pid) == (None, 500 * MIB, True, True)


@pytest.mark.parametrize("changes", [{}, {"processes_error": 3}], ids=["unlisted", "no-list"])
def test_load_that_no_process_explains_is_the_jobs_only_on_a_card_kept_for_it(gpus, load, changes):
    gpus.set(card(utilization=80, used=4000, **changes))

    assert load(ALONE)[:2] == (80, 4000 * MIB)
    assert load(CHOSEN)[:3] == (None, None, False)


def test_a_slice_has_memory_and_no_utilization(gpus, load):
    gpus.set(mig_card(), mig_slice(1, used=900))

    assert load(ALONE, visible="0")[:2] == (None, 900 * MIB)
