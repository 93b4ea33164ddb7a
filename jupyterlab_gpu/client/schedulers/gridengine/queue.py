"""Finds and cancels Grid Engine's jobs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ..asking import Ask, Command, only_lines
from ..queue import Job, Queue, State, Submission, one_job_per_key, session_at
from .qstat import qstat_xml
from .states import USUAL_SUBMIT_LINES, read_job

# The rest of a job's details stay where they are: env_list has all that -V exported.
_DETAILS = "^(job_number|cwd|sge_o_workdir|script_file|usage|error)|because it is|offers only"


class GridEngineQueue(Queue):
    usual_submit_lines = USUAL_SUBMIT_LINES

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"Your job (\d+)", output)
        return found[1] if found else None

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        jobs = _users_jobs(user, ask)
        return None if jobs is None else [job for job in jobs if job.name in names]

    def trace_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job] | None:
        jobs = _users_jobs(user, ask)
        if jobs is None:
            return None
        listed = {job.id: job for job in jobs}
        wanted = {each.session_id for each in submissions}
        likely = {each.job_id for each in submissions if each.job_id}
        found: dict[str, Job] = {}
        # The listing has no paths, and the user may have thousands of jobs.
        for ids in (likely, listed.keys() - likely):
            if ids and not wanted <= found.keys():
                owned = _jobs_of_sessions(ids, ask)
                if owned is None:
                    return None
                found |= one_job_per_key(
                    (s, listed.get(job.id, job)) for s, job in owned if s in wanted
                )
        return found

    def explain_wait(self, job: Job, ask: Ask) -> Job:
        details = _details([job.id], ask)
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


def _users_jobs(user: str, ask: Ask) -> list[Job] | None:
    # These override the same options in ~/.sge_qstat, which may also hold filters.
    root = qstat_xml(ask(("qstat", "-xml", "-u", user, "-s", "a")))
    return None if root is None else [read_job(element) for element in root.iter("job_list")]


def _details(ids: Collection[str], ask: Ask) -> str:
    return ask(only_lines(_DETAILS, ("qstat", "-j", ",".join(sorted(ids))))).text


def _jobs_of_sessions(ids: Collection[str], ask: Ask) -> list[tuple[str, Job]] | None:
    """Those of these jobs that are a session's, each after that session's id."""
    before, *records = re.split(r"^job_number: *", _details(ids, ask), flags=re.M)
    if not records and re.search("^error: .*(commlib|qmaster|gdi)", before, re.M):
        return None
    found = []
    for record in records:
        paths = re.findall(r"^(?:cwd|sge_o_workdir|script_file): *(.*)", record, re.M)
        if session := next(filter(None, map(session_at, reversed(paths))), None):
            found.append((session, _job_from_details(record)))
    return found


def _job_from_details(record: str) -> Job:
    """A job's state as far as its details show it, for one that the listing has filtered out."""
    job = Job(record.partition("\n")[0].strip(), "", State.QUEUED)
    if re.search(r"^error reason", record, re.M):
        return replace(job, can_never_start=True, waiting_for="it is in an error state")
    if re.search(r"^usage\s", record, re.M):
        return replace(job, state=State.RUNNING)
    return replace(job, waiting_for="waiting for a free slot")
