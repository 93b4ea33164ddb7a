"""A PBS job, from inside. The record is OpenPBS's own."""

import os
import signal
import sys

import pytest

from jupyterlab_gpu.job import find, gpu_grant
from jupyterlab_gpu.job.current import GpuGrant, Limits
from jupyterlab_gpu.job.pbs import PbsJob, parse_limits
from jupyterlab_gpu.job.usage import memory_group
from jupyterlab_gpu.node.work import PATIENT, Work
from tests.client.recordings import recorded
from tests.client.stand_ins import stand_in
from tests.waiting import wait_for

RECORD = recorded("pbs-job-folded.txt")
JOB = {"PBS_JOBID": "6.login", "PBS_JOBCOOKIE": "59B3", "NCPUS": "2"}


def test_its_limits_are_those_of_its_chunks_on_this_node():
    assert parse_limits(RECORD, JOB, 1000, now=1030) == Limits(600, 1600, 3, 3 * 2**30, True)

    apart = parse_limits(RECORD.replace("+besso/1", "+kaiju1/1"), JOB, 1000, now=1030)
    assert (apart.cpus, apart.memory) == (2, 2 * 2**30)


def test_a_node_that_may_not_ask_knows_only_its_cores():
    assert parse_limits("qstat: Unauthorized Request", JOB, 1000) == Limits(cpus=2)


def test_with_no_start_the_time_used_gives_the_end():
    assert parse_limits(RECORD, JOB, None, now=5000).ends_at == 5000 + 600 - 22


def test_an_hour_of_suspension_moves_the_end_but_never_too_far():
    record = RECORD.replace("mtime = Thu Dec 31 09:", "mtime = Thu Dec 31 10:")

    assert 5200 - 120 <= parse_limits(record, JOB, 1000, now=4630).ends_at <= 5200


def test_its_nodes_and_its_server_are_known(tmp_path):
    (tmp_path / "nodes").write_text("besso\nbesso\nkaiju1\n")
    job = find({**JOB, "PBS_JOBID": "6.pbs01.example.org", "PBS_NODEFILE": str(tmp_path / "nodes")})

    assert (job.node_count, job.cluster) == (2, "pbs01")


def test_imitations_of_its_variables_are_not_taken_for_it():
    slurms = {"SLURM_JOB_ID": "6", "PBS_JOBID": "6", "PBS_ENVIRONMENT": "PBS_BATCH"}
    torques = {**JOB, "PBS_VERSION": "TORQUE-6.1.3", "PBS_VNODENUM": "0"}

    assert (find(slurms).scheduler, find(slurms, "pbs"), find(torques)) == ("slurm", None, None)
    assert PbsJob.gpu_grant(slurms) == gpu_grant(torques) == GpuGrant()


def test_only_uuids_show_that_it_was_given_gpus():
    assert gpu_grant({**JOB, "CUDA_VISIBLE_DEVICES": "GPU-ab00,GPU-ab03"}) == GpuGrant(some=True)
    assert gpu_grant(JOB) == GpuGrant(unnamed_by="PBS", perhaps_none=True)


@pytest.mark.parametrize(
    ("path", "is_ours"),
    [
        ("pbs_jobs.service/jobid/6.login", True),
        ("pbspro.slice/pbspro-6.login.slice", True),
        ("pbs_jobs.service/jobid/66.login", False),
    ],
)
def test_its_cgroup_is_found(tmp_path, path, is_ours):
    folder = tmp_path / "memory" / path
    folder.mkdir(parents=True)
    for name in ("limit", "usage"):
        (folder / f"memory.{name}_in_bytes").write_text("4096")

    assert bool(memory_group(PbsJob(JOB), f"4:memory:/{path}\n", str(tmp_path))) == is_ours


@pytest.mark.parametrize(("selected", "deleted"), [("echo 7.login", "7.login\n"), (":", "")])
def test_another_job_is_cancelled_by_its_name(tmp_path, monkeypatch, selected, deleted):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    stand_in(tmp_path / "qselect", f'[ "$3 $4" = "-N gpunb-a.2" ] && {selected}')
    stand_in(tmp_path / "qdel", f'echo "$@" >"{tmp_path}/deleted"')
    (tmp_path / "deleted").touch()

    PbsJob(JOB).cancel_another("gpunb-a.2")

    assert (tmp_path / "deleted").read_text() == deleted


_SAVES_AT_TERM = """
import os, signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print(os.getpgrp(), os.getsid(0), os.getsid(int(sys.argv[1])), flush=True)
signal.sigwait([signal.SIGTERM])
print("again" if signal.sigtimedwait([signal.SIGTERM], 0.5) else "once", flush=True)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a subreaper")
def test_work_stays_in_the_session_that_pbs_measures_and_is_told_to_end_once(tmp_path):
    script = 'until [ "$(ps -o sid= $PPID)" -eq $PPID ]; do :; done; "$0" -c "$1" $PPID; :'
    with (tmp_path / "out").open("w") as out:
        command = ["bash", "-c", script, sys.executable, _SAVES_AT_TERM]
        work = Work(command, [], PATIENT, stdout=out, start_new_session=False)
    try:
        wait_for(lambda: "\n" in (tmp_path / "out").read_text(), "the work to start")
        group, session, reapers = map(int, (tmp_path / "out").read_text().split())
        os.killpg(group, signal.SIGTERM)
        wait_for(work.is_gone, "the work to end")
    finally:
        work.stop()

    assert session == os.getsid(0) != reapers
    assert (tmp_path / "out").read_text().endswith("once\n")
