import os
import subprocess
import sys

import pytest

from jupyterlab_gpu.job import find
from jupyterlab_gpu.job.usage import ProcessTree, memory_group
from tests.waiting import wait_for

# Its parent leaves at once. It holds 100 MB, and computes until its input closes.
ORPHAN = """
import os, select, sys
if os.fork(): os._exit(0)
held = b"x" * 100_000_000
while not select.select([sys.stdin], [], [], 0)[0]: pass
"""


def slurm_job(id):
    return find({"SLURM_JOB_ID": id})


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_trees_orphans_count_and_strangers_do_not():
    script = ["sh", "-c", '"$0" -c "$1"; read -r _', sys.executable, ORPHAN]
    with subprocess.Popen(script, stdin=subprocess.PIPE, start_new_session=True) as root:
        tree = ProcessTree(root.pid)

        wait_for(lambda: 100e6 < tree.usage().memory < 130e6, "the orphan's memory alone")
        wait_for(lambda: tree.usage().cpus, "the orphan's work")

    assert ProcessTree(os.getpid()).usage().cpus is None  # it takes two looks


@pytest.mark.parametrize(
    ("own", "folder", "files"),
    [
        (
            "0::/system.slice/slurmstepd.scope/job_17/step_batch/user/task_0",
            "system.slice/slurmstepd.scope/job_17",
            {
                "memory.max": "8000",
                "memory.current": "5000",
                "memory.stat": "anon 3000\nactive_file 500\ninactive_file 1500",
            },
        ),
        (
            "5:cpuset:/slurm/uid_1/job_17\n4:memory:/slurm/uid_1/job_17/step_0\n0::/",
            "memory/slurm/uid_1/job_17",
            {
                "memory.limit_in_bytes": "8000",
                "memory.usage_in_bytes": "5000",
                "memory.stat": "inactive_file 1\ntotal_inactive_file 1500\ntotal_active_file 500",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_the_jobs_cgroup_gives_its_limit_and_its_use_without_cache(tmp_path, own, folder, files):
    (tmp_path / folder).mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / folder / name).write_text(text + "\n")

    assert memory_group(slurm_job("17"), own, str(tmp_path)).usage() == (None, 3000, 8000)
    assert memory_group(slurm_job("1"), own, str(tmp_path)) is None


def test_a_jobs_cgroup_is_found_by_slurms_newer_name_for_it(tmp_path):
    folder = tmp_path / "slurmstepd.scope/sEKNKTV3WPV500"
    folder.mkdir(parents=True)
    (folder / "memory.max").write_text("8000")
    (folder / "memory.current").write_text("5000")
    own = "0::/slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0"

    assert memory_group(slurm_job("17"), own, str(tmp_path)).usage() == (None, 5000, 8000)
