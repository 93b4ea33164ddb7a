"""Works a session's state out from its record and what the scheduler says of its job."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ...record.contents import Closed, Description
from ...record.snapshot import LauncherState, Record
from .. import shell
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
    """A session at one moment, by one of its jobs: that one's record, and how it is listed."""

    record: Record
    job: Job | None = None
    answered: bool = True  # whether the scheduler answered
    other_jobs: tuple["Session", ...] = ()  # as many as were read. See `current_job`

    @property
    def id(self) -> str:
        return self.record.session_id

    @property
    def all_jobs(self) -> list["Session"]:
        """In the order in which they were queued."""
        return sorted([self, *self.other_jobs], key=lambda each: each.record.number)

    @property
    def next(self) -> "Session | None":
        """The job that is queued to follow this one, or the last that tried to and failed."""
        later = [each for each in self.other_jobs if each.record.number > self.record.number]
        wanted = [each for each in later if each.is_live] or later
        last = max(wanted, key=lambda each: each.record.number, default=None)
        return last if last and not last.record.is_withdrawn else None

    @property
    def is_live(self) -> bool:
        """Whether it has neither ended nor begun to."""
        return self.state is not State.ENDED and not self.record.is_finishing

    @property
    def job_in_words(self) -> str:
        return f"job {self.job_id}" if self.job_id else "the job that was being submitted"

    def is_called(self, wanted: str) -> bool:
        """Whether that is its id, its name, or a job's id, with or without a `.server` after it."""
        ids = [job.job_id for job in self.all_jobs if job.job_id]
        numbers = (each.partition(".")[0] for each in ids)
        return wanted in (self.id, self.record.asked.name, *ids, *numbers)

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
    def command(self) -> str | None:
        """What a batch job runs, as it would be typed: a command, a notebook or a job script."""
        description = self.record.description
        words = list(description.work)
        if description.runs_script:
            del words[2:3], words[0]  # of: --script FILE -- ARGUMENT...
        return shell.words(words if description.runs_script else words[1:]) or None

    @property
    def job_id(self) -> str | None:
        if self.job:
            return self.job.id
        if not self.record.job_id and self.state is State.UNKNOWN and self.record.is_readable:
            return scheduler_of(self.record).submitted_id(self.record.launcher_log)
        return self.record.job_id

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


def current_job(jobs: Iterable[Session]) -> Session:
    """Of one session's jobs, the one that speaks for it, with the rest as its `other_jobs`.

    That is the first that is live or, with none, the last to end that was not withdrawn.
    """
    ordered = sorted((replace(job, other_jobs=()) for job in jobs), key=lambda j: j.record.number)
    wanted = [job for job in ordered if not job.record.is_withdrawn] or ordered
    current = next((job for job in ordered if job.is_live), None) or max(wanted, key=_end_order)
    return replace(current, other_jobs=tuple(job for job in ordered if job is not current))


def by_session(jobs: Iterable[Session]) -> list[Session]:
    """The current job of each session that these belong to, oldest first."""
    groups: dict[str, dict[str, Session]] = {}
    for job in jobs:
        groups.setdefault(job.id, {})[job.record.id] = job
    sessions = (current_job(group.values()) for group in groups.values())
    return sorted(sessions, key=lambda session: session.record.created)


def _end_order(job: Session) -> tuple[float, int]:
    record = job.record
    ended_at = (record.ended and record.ended.at) or (record.closed and record.closed.at)
    return ended_at or record.read_at + 1, record.number


def scheduler_of(record: Record) -> Scheduler:
    return SCHEDULERS[record.description.scheduler]


def description_to_repeat(record: Record) -> Description:
    """A job's description, without the dependencies that were met when it started."""
    description = record.description
    if not (record.started and record.asked.scheduler_args):
        return description
    kept = scheduler_of(record).arguments_for_next_job(tuple(record.asked.scheduler_args))
    return description._replace(request={**description.request, "scheduler_args": list(kept)})


def is_live_process(record: Record) -> bool:
    """Whether it runs on this very machine, with no scheduler, so that its launcher is its job."""
    return not record.description.has_scheduler and record.launcher_state is LauncherState.ALIVE
