"""Finds and cancels PBS's jobs.

qselect says which jobs there are, and qstat what state each is in. A job counts as gone only if
the server says so, never because some output lacks it.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from email.utils import parsedate

from ....record import files
from ....record.contents import job_name
from ..asking import Ask, Command, for_each, only_lines
from ..queue import Job, Queue, State, Submission, one_job_per_key
from .qstat import Attributes, read_records, unfolded
from .states import JOB_ID, STATE_ATTRIBUTES, awaited_jobs, ending_in_log, read_job

#: PBS writes a job's output here, in the session's folder. scripts/pbs/qsub.sh links it to the log.
OUTPUT = "pbs.out"

_PATHS = ("Output_Path", "Error_Path", "Submit_arguments")
# The rest stays on the login node: Variable_List has all that -V exported.
_LINES = (
    rf"^Job Id:|^ +({STATE_ATTRIBUTES}|Job_Owner|estimated\.start_time) = "
    rf"|^ +({'|'.join(_PATHS)}) = .*/sessions/|^qstat:"
)
_NOT_THERE = "Unknown Job Id|Job has finished|Unauthorized Request"
# NCAR's qstat answers from a cache, which is up to a minute old, unless this is set.
_UNCACHED = ("env", "QSCACHE_BYPASS=1")
# qselect takes one name at a time. With more than these, all of the user's jobs are read.
_MOST_NAMES = 20
_MOST_IDS = 1000  # in one command
# For a server's clock that is behind the login node's, and the hour that autumn repeats.
_CLOCK_SKEW_SECONDS = 3720

Records = dict[str, Attributes]


class PbsQueue(Queue):
    usual_submit_lines = job_id_pattern = JOB_ID
    logs_with_ending = (files.LOG, OUTPUT, files.STDOUT, files.STDERR)

    def submitted_id(self, output: str) -> str | None:
        found = re.search(rf"^({JOB_ID})\s*$", output, re.M)
        return found[1] if found else None

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        select: Command = ("qselect", "-u", user)
        if len(names) <= _MOST_NAMES:
            select = for_each(names, (*select, "-N", "{}"))
        ids = _selected(select, ask)
        if ids is None:
            return None
        cached = _qstat(ids, ("qstat",), ask)[0]
        rest = _live_records(set(ids) - cached.keys(), user, ask)
        if rest is None:
            return None
        records = (cached | rest).items()
        return [_job(id, facts, ask) for id, facts in records if facts.get("Job_Name") in names]

    def trace_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job] | None:
        """By id where there is one, as qstat then follows a job to another server."""
        ids = {each.job_id for each in submissions if each.job_id}
        if times := [each.at for each in submissions if not each.job_id]:
            recent = _submitted_since(min(times), user, ask)
            if recent is None:
                return None
            ids.update(recent)
        records = _live_records(ids, user, ask)
        return None if records is None else _by_session(records, user, submissions, ask)

    def past_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job]:
        """Reads PBS's history of jobs, which is empty unless the site has turned it on."""
        ids = {each.job_id for each in submissions if each.job_id}
        records = _qstat(ids, (*_UNCACHED, "qstat", "-x"), ask)[0]
        jobs = _by_session(records, user, submissions, ask)
        return {session: job for session, job in jobs.items() if job.state is State.ENDED}

    def ending_in_log(self, log: str) -> str | None:
        return ending_in_log(log)

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return ("qdel", job.id)


def _selected(qselect: Command, ask: Ask) -> list[str] | None:
    answer = ask(qselect)
    return None if answer.status else re.findall(rf"^({JOB_ID})\s*$", answer.text, re.M)


def _submitted_since(at: float, user: str, ask: Ask) -> list[str] | None:
    """The ids of the user's jobs since then, of perhaps thousands. qselect takes local time."""
    date = ask(("date", "-d", f"@{int(at) - _CLOCK_SKEW_SECONDS}", "+%Y%m%d%H%M")).text.strip()
    since = (f"-tc.ge.{date}",) if re.fullmatch("[0-9]{12}", date) else ()
    return _selected(("qselect", "-u", user, *since), ask)


def _qstat(ids: Collection[str], qstat: Command, ask: Ask) -> tuple[Records, set[str]]:
    """The jobs that it describes, and the numbers of those that it says are not there."""
    ordered, text = sorted(ids), ""
    for start in range(0, len(ordered), _MOST_IDS):
        # With -w, a line break in a value cannot pass for the start of an attribute.
        command = (*qstat, "-f", "-w", *ordered[start : start + _MOST_IDS])
        text += ask(only_lines(_LINES, unfolded(command))).text + "\n"
    records = {id: each for id, each in read_records(text, "Job Id").items() if "job_state" in each}
    refusals = re.findall(rf"^qstat:(?=.*(?:{_NOT_THERE})).*? ([0-9]+)\b", text, re.M)
    return records, set(refusals)


def _live_records(ids: Collection[str], user: str, ask: Ask) -> Records | None:
    """Those of these jobs that are still in a queue. None unless each is accounted for."""
    records, gone = _qstat(ids, (*_UNCACHED, "qstat"), ask)
    missing = set(map(_number, ids)) - set(map(_number, records))
    if not missing:
        return records
    if not missing <= gone:
        return None
    # Another site's cache may call a new job unknown.
    selected = _selected(("qselect", "-u", user), ask)
    if selected is None or (set(ids) & set(selected)) - records.keys():
        return None
    return records


def _number(id: str) -> str:
    """An id without its server, which qstat may spell in another way than it was given."""
    return re.split(r"[.\[]", id)[0]


def _by_session(
    records: Records, user: str, submissions: Sequence[Submission], ask: Ask
) -> dict[str, Job]:
    """Those that are these sessions' jobs. An id proves nothing, as it may have been reused."""
    return one_job_per_key(
        (session, _job(id, facts, ask))
        for id, facts in records.items()
        if facts.get("Job_Owner", user).partition("@")[0] == user
        for session in _sessions_of(facts, submissions)
    )


def _sessions_of(facts: Attributes, submissions: Sequence[Submission]) -> Iterator[str]:
    paths = " ".join(facts.get(name, "") for name in _PATHS)
    folders = re.findall(r"(?=/sessions/([^/ ]+)/)", paths)
    for each in submissions:
        if each.session_id in folders or facts.get("Job_Name") == job_name(each.session_id):
            yield each.session_id


def _job(id: str, facts: Attributes, ask: Ask) -> Job:
    job, estimate = read_job(id, facts), facts.get("estimated.start_time", "")
    if lost := _lost_dependency(id, facts, ask):
        words = f"it is on hold for job {lost}, which went without releasing it"
        return replace(job, waiting_for=words, can_never_start=True)
    if job.state is not State.QUEUED or not estimate:
        return job
    return replace(job, expected_start=_in_seconds(estimate, ask))


def _lost_dependency(id: str, facts: Attributes, ask: Ask) -> str | None:
    """A job that this one waits for in vain. One that is deleted before it runs releases none."""
    awaited = awaited_jobs(facts)
    gone = _qstat(awaited, (*_UNCACHED, "qstat"), ask)[1]
    # Another server's release may still be on its way.
    lost = [j for j in awaited if _number(j) in gone and _server(j) == _server(id)]
    if not lost:
        return None
    # It may have ended, and released this one, since `facts` were read.
    now = _qstat([id], (*_UNCACHED, "qstat"), ask)[0].get(id, {})
    return next((each for each in awaited_jobs(now) if each in lost), None)


def _server(id: str) -> str:
    return id.partition(".")[2].partition(".")[0]


def _in_seconds(time: str, ask: Ask) -> float | None:
    """A time that PBS printed, since the epoch. It has no zone, so the login node converts it."""
    try:
        local = datetime(*(parsedate(time) or ())[:6]).isoformat(" ")
    except (TypeError, ValueError, OverflowError):  # it may be UNKNOWN
        return None
    seconds = ask(("date", "-d", local, "+%s")).text.strip()
    return float(seconds) if re.fullmatch("[0-9]+", seconds) else None
