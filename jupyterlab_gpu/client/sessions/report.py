"""Gathers how each of a session's jobs went: its times, what it had and what it used."""

from contextlib import suppress
from dataclasses import dataclass

from ...record.contents import Ready
from ...record.usage import Usage
from ..cancellation import Cancelled
from ..errors import Failure
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from .session import Session, current_job

# Endings that the user did not choose, but that say nothing against the work.
_HARMLESS = ("idle", "shell-closed")


@dataclass(frozen=True)
class JobReport:
    """Times are in seconds, sizes are in bytes, and what is not known is None."""

    job: Session
    usage: Usage | None

    @property
    def reason(self) -> str | None:
        return self.job.ending.reason if self.job.state is State.ENDED else None

    @property
    def was_renewed(self) -> bool:
        """Whether it made way for the session's next job. Its `reason` is then `stopped`."""
        ended = self.job.record.ended
        return bool(self.reason and ended and ended.reason == "renewed")

    @property
    def failure(self) -> str | None:
        is_fine = self.reason in (None, *_HARMLESS) or self.job.ending.wanted
        return None if is_fine else self.job.ending.message

    @property
    def queued(self) -> float | None:
        """How long it waited: never below 0, though a node's clock may be behind."""
        record = self.job.record
        if record.started:
            return max(0, record.started.at - record.created) if record.started.at else None
        return record.read_at - record.created if self.job.state is State.QUEUED else None

    @property
    def ran(self) -> float | None:
        """How long it has run. For a job that was killed outright, up to its last sample."""
        record = self.job.record
        is_running = self.job.state is State.RUNNING
        until = record.ended.at if record.ended else record.read_at if is_running else None
        if record.started and record.started.at and until:
            return max(until - record.started.at, self.usage.seconds if self.usage else 0)
        return self.usage.seconds if self.usage else None

    @property
    def was_cut_off(self) -> bool:
        """Whether it ended with no chance to say when."""
        return self.job.state is State.ENDED and not self.job.record.ended

    @property
    def time_limit(self) -> int | None:
        return self._ready.time_limit or self.job.record.asked.time

    @property
    def cores_allotted(self) -> int | None:
        return self._ready.cpus or self.job.record.asked.cpus

    @property
    def memory_allotted(self) -> int | None:
        asked = self.job.record.asked.mem
        return self._ready.memory or (asked and asked * 2**20)

    @property
    def peak_memory(self) -> int | None:
        peak = self.usage.memory.peak if self.usage else None
        return None if peak is None else round(peak)

    @property
    def _ready(self) -> Ready:
        return self.job.record.ready or Ready((), 0)


def job_reports(node: LoginNode, session: Session) -> list[JobReport]:
    """One for each of its jobs in turn, but for any that was withdrawn unused."""
    usage = {record.id: record.usage for record in node.read_usage(session.id)}
    used = [job for job in session.all_jobs if job.record.ready or not job.record.is_withdrawn]
    return [JobReport(job, usage.get(job.record.id)) for job in used or [session]]


def last_report(node: LoginNode, session_id: str) -> JobReport | None:
    """The report of the job that has just ended, if it was sampled and can be read at once.

    It is an afterthought to another command, so it asks no scheduler, logs in again for no lost
    connection, and raises nothing.
    """
    caller, could_log_in = node.caller, node.caller.may_log_in
    caller.may_log_in = False
    try:
        with suppress(Failure, Cancelled), caller.cancellation.allowed():
            sampled = [Session(each) for each in node.read_usage(session_id) if each.usage]
            job = current_job(sampled) if sampled else None
            return JobReport(job, job.record.usage) if job else None
    finally:
        caller.may_log_in = could_log_in
    return None
