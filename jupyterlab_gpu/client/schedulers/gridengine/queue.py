"""Finds and cancels Grid Engine's jobs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..asking import Ask, Command
from ..queue import Job, Queue, State
from .qstat import qstat_xml
from .states import read_job


class GridEngineQueue(Queue):
    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"Your job (\d+)", output)
        return found[1] if found else None

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        # These override the same options in ~/.sge_qstat, which may also hold filters.
        root = qstat_xml(ask(("qstat", "-xml", "-u", user, "-s", "a")))
        if root is None:
            return None
        return [job for job in map(read_job, root.iter("job_list")) if job.name in names]

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        record = ask(("qstat", "-j", id)).text
        if not re.search(rf"^(cwd|sge_o_workdir): .*{re.escape(folder)}$", record, re.M):
            return None
        if re.search(r"^error reason", record, re.M):
            return Job(
                id, "", State.QUEUED, can_never_start=True, waiting_for="it is in an error state"
            )
        if re.search(r"^usage\s", record, re.M):
            return Job(id, "", State.RUNNING)
        return Job(id, "", State.QUEUED, waiting_for="waiting for a free slot")

    def explain_wait(self, job: Job, ask: Ask) -> Job:
        details = ask(("qstat", "-j", job.id)).text
        if error := re.search(r"^error reason\s*\d*:\s*(.*)", details, re.M):
            return replace(job, waiting_for=f"{job.waiting_for}: {error[1].strip()}")
        if job.can_never_start or "hold" in job.waiting_for:
            return job
        if "because it is full" in details or "offers only" in details:
            return replace(job, waiting_for="waiting for a GPU to come free (the queue is full)")
        if re.search("because it is (disabled|temporarily not available)", details):
            return replace(job, waiting_for="the queue is closed for now")
        return job

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return ("qdel", job.id)
