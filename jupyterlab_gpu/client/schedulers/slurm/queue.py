"""Finds and cancels Slurm's jobs."""

import re
from collections.abc import Sequence

from ..asking import Ask, Command
from ..queue import Job, Queue
from .queries import UNFILTERED, cluster_option, marked_format, marked_rows
from .states import read_job


class SlurmQueue(Queue):
    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"(?:Submitted batch|srun:) job (\d+)", output)
        return found[1] if found else None

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        columns = marked_format("%i", "%j", "%T", "%B", "%S", "%P", "%r")
        query = ("squeue", "--noheader", "--all", "--states=all", f"--name={','.join(names)}")
        answer = ask((*UNFILTERED, *query, f"--user={user}", *cluster_option(arguments), columns))
        return None if answer.status else [read_job(*row) for row in marked_rows(answer, 7)]

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        record = ask((*UNFILTERED, "scontrol", *cluster_option(arguments), "show", "job", id)).text
        if not re.search(rf"^ *WorkDir=.*{re.escape(folder)}$", record, re.M):
            return None
        facts = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", record))
        keys = ("JobName", "JobState", "BatchHost", "StartTime", "Partition", "Reason")
        return read_job(id, *(facts.get(key, "") for key in keys))

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return (*UNFILTERED, "scancel", *cluster_option(arguments), job.id)
