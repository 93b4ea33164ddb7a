import os
import time

from jupyterlab_gpu.job import allocation
from tests.client.stand_ins import stand_in
from tests.waiting import wait_for


def test_a_silent_scheduler_does_not_undo_an_extended_time_limit(tmp_path, monkeypatch):
    now, asked = int(time.time()), tmp_path / "asked"
    answer = f"echo TimeLimit=01:00:00 EndTime={now + 3000} Deadline=N/A"
    stand_in(tmp_path / "scontrol", f"[ -e {asked} ] || {answer}\necho >>{asked}")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    environ = {"SLURM_JOB_ID": "17", "SLURM_JOB_END_TIME": str(now + 60)}
    job = allocation.Allocation(environ, os.getpid())
    wait_for(lambda: job.describe()["time_limit"], "the first answer")
    monkeypatch.setattr(job, "_next_question", 1.0)
    monkeypatch.setattr(allocation, "ASK_AGAIN_SECONDS", 0)

    wait_for(lambda: job.describe() and len(asked.read_text()) > 3, "more questions")

    assert job.describe()["time_left"] > 2000
