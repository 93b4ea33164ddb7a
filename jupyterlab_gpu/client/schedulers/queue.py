"""The part of a scheduler that follows a job once it has been submitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from .asking import Ask, Command


class State(str, Enum):
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Job:
    """A job as the scheduler lists it."""

    id: str
    name: str
    state: State
    node: str | None = None
    waiting_for: str = ""  # in plain words
    can_never_start: bool = False
    expected_start: float | None = None  # by the cluster's clock
    leaving: bool = False  # ended, but still being cleared off its node
    ending: str | None = None  # a reason from sessions/endings.py, if the scheduler knows one
    exit_status: int | None = None  # of its main process, if that exited and the scheduler says
    signal: int | None = None  # that killed its main process, if the scheduler says
    suspended: bool = False  # running, but frozen on its node; `waiting_for` says why


class Queue(ABC):
    """Finds, explains and cancels jobs."""

    #: A pattern for the whole of any line that its submit commands print when all is well.
    usual_submit_lines = ".*"

    def submitted_id(self, output: str) -> str | None:
        """The job's id, if the submit command has printed it."""
        return None

    @abstractmethod
    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        """The user's jobs with these names, or None if the scheduler did not answer.

        Jobs are found by name, because ids are reused and some launchers never print theirs.
        `arguments` are the `scheduler_args` that the jobs were submitted with.
        """

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        """Finds a job that `list_jobs` left out: it may be renamed, filtered or not yet cached.

        Ids are reused, so it counts only if its working folder ends with `folder`.
        """
        return None

    def explain_wait(self, job: Job, ask: Ask) -> Job:
        """Says more of why a job waits, where that takes a second question."""
        return job

    @abstractmethod
    def cancel_command(self, job: Job, arguments: Command) -> Command: ...
