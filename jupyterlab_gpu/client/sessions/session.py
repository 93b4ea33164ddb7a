"""Works a session's state out from its record and what the scheduler says of its job."""

from dataclasses import dataclass

from ...record.contents import Closed
from ...record.snapshot import LauncherState, Record
from ..schedulers import SCHEDULERS
from ..schedulers.queue import Job, State
from ..schedulers.scheduler import Scheduler
from .endings import Ending, ending_of

# How long a launcher that we cannot see, on another login node, may take to submit its job.
_SUBMIT_SECONDS = 120
# By this age a job has had two of the scheduler's passes, and a first guess has been corrected.
_DOUBT_SECONDS = 150


@dataclass(frozen=True)
class Session:
    """A session at one moment: its record, and its job if the scheduler listed one."""

    record: Record
    job: Job | None = None
    answered: bool = True  # whether the scheduler did

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def state(self) -> State:
        record = self.record
        if record.closed:
            return State.ENDED
        if not (self.answered and record.is_readable):
            return State.UNKNOWN
        if self.job:
            return self.job.state
        if is_live_process(record):
            return State.RUNNING
        return State.QUEUED if self._is_being_submitted else State.ENDED

    @property
    def is_gone(self) -> bool:
        """Whether it has ended, and is off its node."""
        return self.state is State.ENDED and not (self.job and self.job.leaving)

    @property
    def can_never_start(self) -> bool:
        job, age = self.job, self.record.read_at - self.record.created
        return bool(job and (job.can_never_start or (job.doubtful and age > _DOUBT_SECONDS)))

    @property
    def is_leaving(self) -> bool:
        """Whether it has ended, but the scheduler still holds its node for it."""
        return self.state is State.ENDED and not self.is_gone

    @property
    def suspension(self) -> str | None:
        """Why its job is suspended, if it is. Its state is then `RUNNING`, as it holds a node."""
        is_suspended = self.job and self.job.suspended and self.state is State.RUNNING
        return self.job.waiting_for if self.job and is_suspended else None

    @property
    def has_jupyter(self) -> bool:
        return self.record.asked.kind is None

    @property
    def job_id(self) -> str | None:
        return self.job.id if self.job else self.record.job_id

    @property
    def node(self) -> str | None:
        started, job = self.record.started, self.job
        if not started and job and job.state is State.ENDED and self.record.launcher_exit != 0:
            return None  # a launcher that waited in vain may be listed with the login node
        return (started.node if started else None) or (job.node if job else None)

    @property
    def ending(self) -> Ending:
        """Why it ended. Of use only once it has."""
        return ending_of(self.record, self._as_listed)

    @property
    def exit_status(self) -> int | None:
        """None unless it is a batch job that ran to its own end."""
        return self.ending.exit_status

    @property
    def _as_listed(self) -> Closed:
        """What the scheduler last said of its job."""
        closed, job = self.record.closed, self.job
        if job is None or (closed and closed.ending):
            return closed or Closed()
        return Closed(job.id, job.ending, None, job.exit_status, job.signal, job.node)

    @property
    def _is_being_submitted(self) -> bool:
        record, launcher = self.record, self.record.launcher_state
        if record.started or record.launcher_exit is not None or launcher is LauncherState.DEAD:
            return False
        young = record.read_at - record.created < _SUBMIT_SECONDS
        return launcher is LauncherState.ALIVE or (young and not record.is_finishing)


def scheduler_of(record: Record) -> Scheduler:
    return SCHEDULERS[record.description.scheduler]


def is_live_process(record: Record) -> bool:
    """Whether it runs on this very machine, with no scheduler, so that its launcher is its job."""
    return not record.description.has_scheduler and record.launcher_state is LauncherState.ALIVE
