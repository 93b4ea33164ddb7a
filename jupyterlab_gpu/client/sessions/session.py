"""A session's state: its record and its job, put together."""

from dataclasses import dataclass

from ..schedulers.scheduler import Job, State
from .endings import Ending, ending_of
from .record import Record

# How long a launcher that we cannot see, on another login node, may take to submit its job.
_SUBMIT_SECONDS = 120


@dataclass(frozen=True)
class Session:
    record: Record
    job: Job | None = None
    answered: bool = True  # whether the scheduler did

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def state(self) -> State:
        record = self.record
        if record.closed is not None:
            return State.ENDED
        if not (self.answered and record.readable):
            return State.UNKNOWN
        if self.job:
            return self.job.state
        if record.launcher_state == "alive" and record.scheduler == "none":
            return State.RUNNING
        return State.QUEUED if self._being_submitted else State.ENDED

    @property
    def gone(self) -> bool:
        """Ended, and off its node."""
        return self.state is State.ENDED and not (self.job and self.job.leaving)

    @property
    def job_id(self) -> str | None:
        return self.job.id if self.job else self.record.job_id

    @property
    def node(self) -> str | None:
        return (self.record.started or {}).get("node") or (self.job.node if self.job else None)

    @property
    def ending(self) -> Ending:
        """Why it ended. Of use only once it has."""
        remembered = (self.record.closed or {}).get("ending")
        return ending_of(self.record, remembered or (self.job.ending if self.job else None))

    @property
    def exit_status(self) -> int | None:
        """None unless it is a batch job that ran to its own end."""
        ended_itself = self.ending.reason in ("completed", "failed")
        return self.record.exit_status if ended_itself else None

    @property
    def _being_submitted(self) -> bool:
        record = self.record
        if record.started or record.launcher_exit is not None or record.launcher_state == "dead":
            return False
        young = record.read_at - record.created < _SUBMIT_SECONDS
        return record.launcher_state == "alive" or (young and not record.finishing)
