import os

import pytest

from jupyterlab_gpu.job import find, gridengine, slurm
from jupyterlab_gpu.job.current import Limits, parse_limit
from tests.client.stand_ins import stand_in


@pytest.mark.parametrize(
    ("text", "name", "seconds"),
    [
        ("RunTime=00:00:01 TimeLimit=04:00:00 TimeMin=N/A", "TimeLimit", 14400),
        ("RunTime=00:00:01 TimeLimit=2-00:00:00 TimeMin=N/A", "TimeLimit", 172800),
        ("RunTime=00:00:01 TimeLimit=UNLIMITED TimeMin=N/A", "TimeLimit", None),
        ("hard resource_list:  h_rt=600,k40=TRUE\nh_rt      12:00:00", "h_rt", 600),
        ("s_rt      00:01:00\nh_rt      INFINITY", "h_rt", None),
        ("", "h_rt", None),
    ],
)
def test_the_smallest_limit_is_read_from_a_schedulers_output(text, name, seconds):
    assert parse_limit(text, name) == seconds


def test_slurms_limits_come_from_scontrol_and_else_from_the_variables():
    environ = {"SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_CPU": "1000", "SLURM_JOB_END_TIME": "9"}
    record = "TimeLimit=01:00:00 TimeMin=N/A\n StartTime=1000 EndTime=4600 Deadline=N/A"
    endless = record.replace("01:00:00", "UNLIMITED")

    assert slurm.parse_limits(record, environ) == (3600, 4600, 4, 4000 * 2**20, True, None)
    assert slurm.parse_limits("unreachable", environ).ends_at == 9
    assert slurm.parse_limits("MinMemoryNode=1.50G", {}).memory == 1536 * 2**20
    assert slurm.parse_limits(endless, environ).ends_at is None
    assert slurm.parse_limits("", {"SLURM_MEM_PER_NODE": "0"}) == Limits()


def test_grid_engines_limits_are_the_least_of_the_jobs_and_the_queues(tmp_path):
    (tmp_path / "pid").touch()
    os.utime(tmp_path / "pid", (1000, 1000))
    environ = {"SGE_JOB_SPOOL_DIR": str(tmp_path), "NSLOTS": "2"}
    records = "job_number: 1\nhard resource_list: h_rt=600,h_vmem=1.5G\nh_rt 12:00:00\nh_vmem   64G"

    assert gridengine.parse_limits(records, environ) == (600, 1600, 2, 3 * 2**30, True, None)
    assert gridengine.parse_limits("", {}) == Limits()


@pytest.mark.parametrize(
    ("job", "limit", "margin"),
    [
        ("notify: FALSE\nhard resource_list: s_rt=3600,h_rt=7200", 7200, 30),
        ("notify: FALSE\nhard resource_list: s_rt=7180,h_rt=7200", 7200, 5),
        ("notify:      TRUE\nhard resource_list: h_rt=7200", 7200, -45),
        ("notify: FALSE\nhard resource_list: s_rt=3600", 3660, float("-inf")),
    ],
)
def test_grid_engines_warnings_come_before_the_job_is_ended(job, limit, margin):
    queue = "notify                00:00:60\ns_rt        INFINITY\nh_rt        INFINITY"

    limits = gridengine.parse_limits(f"{job}\n{queue}", {})

    assert (limits.time, limits.margin) == (limit, margin)


def test_a_job_id_alone_is_no_sign_of_grid_engine():
    assert find({"JOB_ID": "7"}) is None
    assert find({"JOB_ID": "7", "SGE_ROOT": "/sge"}).scheduler == "gridengine"


@pytest.mark.parametrize(
    ("script", "refusal"),
    [("true", None), ("kill -TERM $$", None), ("echo denied; exit 210", "denied\n")],
)
def test_a_cancel_that_is_killed_has_worked_and_one_that_fails_has_not(
    tmp_path, monkeypatch, script, refusal
):
    stand_in(tmp_path / "scancel", script)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")

    assert find({"SLURM_JOB_ID": "7"}).cancel() == refusal
