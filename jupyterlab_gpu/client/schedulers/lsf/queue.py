"""Finds and cancels LSF's jobs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from ....job.lsf_details import PLAIN_ANSWERS, Details, read_details, was_killed_on_request
from ....record.contents import job_name
from ..asking import Answer, Ask, Command, only_records
from ..queue import Job, Queue, State, Submission, one_job_per_key, session_at
from .states import USUAL_SUBMIT_LINES, ended_job, has_ended, read_job

_ANSWER_SECONDS = 30
# It reads through the cluster's log of events, and all that it adds is a reason.
_HISTORY_SECONDS = 15
_NO_JOB = r"^(Job <.*> is not found|No (\w+ )?job found)"
_TIMED_OUT = 124
_DAY = 24 * 3600


class LsfQueue(Queue):
    usual_submit_lines = USUAL_SUBMIT_LINES

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"Job <(\d+)> is submitted", output)
        return found[1] if found else None

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        # It takes one name, which may end in a star.
        pattern = names[0] if len(names) == 1 else job_name("*")
        listed = _listing(ask(_bjobs("-J", pattern)))
        if listed is None:
            return None
        return _jobs([each for each in listed if each.field("Job Name") in names], ask)

    def trace_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job] | None:
        listed: list[Details] | None
        ids = {each.job_id for each in submissions if each.job_id}
        # A job keeps its id for life, so only one that has none is looked for among all.
        if not submissions:
            return {}
        if all(each.job_id for each in submissions):
            listed = _listing_of(ids, ask(_bjobs(*sorted(ids))))
        else:
            wanted = "|".join(["/sessions/", *(f"Job <{id}>," for id in sorted(ids))])
            listed = _listing(ask(only_records("^Job <[0-9]+", wanted, _bjobs())), is_filtered=True)
        if listed is None:
            return None
        ours = [(s.session_id, d) for s in submissions for d in listed if _is_job_of(s, d, user)]
        jobs = _jobs([details for _, details in ours], ask)
        return one_job_per_key(zip((session for session, _ in ours), jobs, strict=True))

    def past_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job]:
        histories = _histories({each.job_id for each in submissions if each.job_id}, ask)
        return {
            each.session_id: ended_job(history)
            for each in submissions
            for history in histories
            if _is_job_of(each, history, user) and has_ended(history)
        }

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return _with_timeout(_ANSWER_SECONDS, "bkill", job.id)


def _with_timeout(seconds: int, *command: str) -> Command:
    return ("timeout", str(seconds), "env", "-u", "LSB_BJOBS_FORMAT", *PLAIN_ANSWERS, *command)


def _bjobs(*which: str) -> Command:
    """The user's own jobs, with those that have ended within the last hour or so."""
    return _with_timeout(_ANSWER_SECONDS, "bjobs", "-a", "-UF", *which)


def _listing(answer: Answer, is_filtered: bool = False) -> list[Details] | None:
    """The jobs that bjobs printed, or None if LSF did not answer.

    Versions differ in their status for no jobs, which may also be that of a failure.
    """
    listed = read_details(answer.text)
    if listed or (is_filtered and not answer.status):
        return None if answer.status else listed
    says_none = re.search(_NO_JOB, answer.text, re.M) and answer.status != _TIMED_OUT
    return [] if says_none else None


def _listing_of(ids: Collection[str], answer: Answer) -> list[Details] | None:
    """The jobs that bjobs printed for these ids, or None unless it accounts for each.

    The status cannot tell, as one id that LSF has forgotten makes the whole command fail.
    """
    listed = read_details(answer.text)
    forgotten = re.findall(r"Job <(\d+)> is not found", answer.text)
    spoken_of = {*forgotten, *(each.id.partition("[")[0] for each in listed)}
    is_whole = not answer.status or (forgotten and answer.status != _TIMED_OUT)
    return listed if is_whole and spoken_of >= set(ids) else None


def _histories(ids: Collection[str], ask: Ask) -> list[Details]:
    query = _with_timeout(_HISTORY_SECONDS, "bhist", "-l", *sorted(ids))
    return read_details(ask(query).text) if ids else []


def _jobs(listed: Sequence[Details], ask: Ask) -> list[Job]:
    """Reads each job. LSF's relatives do not list why one ended, so their history is asked too."""
    jobs = [read_job(details) for details in listed]
    unexplained = {
        details.id
        for details in listed
        if details.field("Status") == "EXIT" and not details.event("Completed <")
    }
    killed = {each.id for each in _histories(unexplained, ask) if was_killed_on_request(each)}
    return [
        replace(job, ending="cancelled") if job.state is State.ENDED and job.id in killed else job
        for job in jobs
    ]


def _is_job_of(submission: Submission, details: Details, user: str) -> bool:
    """Whether it is that session's job: by its folder, or by the line of its script that has it."""
    paths = re.findall(r"CWD <(.*?)/?>", details.body)
    paths += re.findall(r"[<;]cd [^;]*(/sessions/[^/' ;]+)'? ", details.heading)
    if sessions := set(filter(None, map(session_at, paths))):
        return submission.session_id in sessions
    # A long script is cut short. Ids are reused, but hardly by one user in one day.
    submitted = details.time_of("Submitted ", submission.at)
    is_then = submitted is not None and abs(submitted - submission.at) < _DAY
    return details.id == submission.job_id and details.field("User") == user and is_then
