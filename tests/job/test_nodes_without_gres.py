"""Whose the cards are, in a Slurm job whose variables name none."""

import itertools

import pytest

from jupyterlab_gpu.job import find, gpu_grant
from jupyterlab_gpu.job.current import GpuGrant
from tests.client.stand_ins import folder_of_tools, stand_in

NODE = """NodeName=c301 Arch=x86_64 CoresPerSocket=1
   CPUAlloc=32 CPUEfctv=32 CPUTot=34 CPULoad=0.00
   AvailableFeatures=gpu
   Gres={}
   NodeAddr=c301 NodeHostName=c301 Version=22.05.8
"""
IDS = itertools.count(1)


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Makes the variables of a new job, on a node of which scontrol says this."""
    tools = folder_of_tools(tmp_path / "bin")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tools))

    def make(record, cpus=32):
        stand_in(tools / "scontrol", f"echo >>~/asked; echo '{record}'")
        facts = {"SLURM_JOB_ID": next(IDS), "SLURMD_NODENAME": "c301", "SLURM_CPUS_ON_NODE": cpus}
        return {name: str(value) for name, value in facts.items()}

    return make


@pytest.mark.parametrize(
    ("record", "cpus", "grant"),
    [
        (NODE.format("(null)"), 32, GpuGrant()),
        (NODE.format("lscratch:800,gpumem:80G"), 32, GpuGrant()),
        (NODE.format("(null)"), 4, GpuGrant(unnamed_by="Slurm")),
        (NODE.format("gpu:A100:4(S:0-1)"), 4, GpuGrant(none=True)),
        (NODE.format("lscratch:800,gpu:4"), 32, GpuGrant(none=True)),
        ("slurm_load_node error: Unable to contact slurm controller", 32, GpuGrant(none=True)),
    ],
)
def test_a_job_is_denied_the_cards_unless_slurm_says_that_it_counts_none(job, record, cpus, grant):
    assert gpu_grant(job(record, cpus)) == grant


def test_slurm_is_asked_once_and_never_by_a_job_that_has_a_gpu(job, tmp_path):
    environ = job(NODE.format("(null)"))

    assert find({**environ, "SLURM_JOB_GPUS": "0"}).variables_for_children() == {}
    assert not (tmp_path / "asked").exists()
    assert gpu_grant(environ) == gpu_grant(environ)
    assert (tmp_path / "asked").read_text() == "\n"


def test_the_answer_reaches_a_process_that_cannot_ask_but_not_another_job(job):
    environ = job(NODE.format("(null)"))
    inherited = find(environ).variables_for_children()

    assert gpu_grant({"SLURM_JOB_ID": environ["SLURM_JOB_ID"], **inherited}) == GpuGrant()
    assert gpu_grant({**inherited, **job(NODE.format("gpu:4"))}).none
