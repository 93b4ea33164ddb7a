"""The part of a scheduler that follows a job once it has been submitted."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ...record import files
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
    doubtful: bool = False  # its reason for waiting is a first guess, and final if it lasts
    node_count: int = 1


class WaitReason(NamedTuple):
    """Why a job waits, in plain words."""

    words: str
    #: Only a change to the job or to the site's rules would end it, so the job may be cancelled.
    is_final: bool = False


@dataclass(frozen=True)
class Submission:
    """What a session's record says of its job, by which to know it among the user's others."""

    session_id: str  # with its job's number after it, for a later job
    job_id: str | None  # if the job or the submit command has said. It may since have been reused
    at: float  # just before it was submitted, by the cluster's clock


def session_at(path: str) -> str | None:
    """The id of the session, if this is a session's folder or the job script in one."""
    found = re.search(rf"/sessions/([^/ ]+)(/{re.escape(files.JOB_SCRIPT)}( .*)?)?$", path)
    return found[1] if found else None


def one_job_per_key(jobs: Iterable[tuple[str, Job]]) -> dict[str, Job]:
    """A job for each key. Of several, it is one that has yet to end, so that none is leaked."""
    return dict(sorted(jobs, key=lambda pair: pair[1].state is not State.ENDED))


class Queue(ABC):
    """Finds, explains and cancels jobs."""

    #: A pattern for the whole of any line that its submit commands print when all is well.
    usual_submit_lines = ".*"
    #: A pattern for a job's id. Other text from a session's record is never put in a command.
    job_id_pattern = "[0-9]{1,19}"
    #: The files of a session in which it may write why it ended the job.
    logs_with_ending: tuple[str, ...] = ()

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

    def trace_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job] | None:
        """Finds jobs by their sessions' folders, and gives them by session. None if no answer.

        This is for a job that has its user's name for it, and for one that `list_jobs` left out:
        it may be renamed, filtered or not yet cached. More submissions mean no more questions.
        """
        return {}

    def past_jobs(
        self, user: str, submissions: Sequence[Submission], arguments: Command, ask: Ask
    ) -> dict[str, Job]:
        """What the site's accounting has on jobs that have ended, by session."""
        return {}

    def ending_in_log(self, log: str) -> str | None:
        """A reason from sessions/endings.py, if the end of `logs_with_ending` gives one."""
        return None

    def query_arguments(self, arguments: Command) -> Command:
        """Those of a job's `scheduler_args` that a question about it needs."""
        return ()

    def explain_wait(self, job: Job, ask: Ask) -> Job:
        """Says more of why a job waits, where that takes a second question."""
        return job

    @abstractmethod
    def cancel_command(self, job: Job, arguments: Command) -> Command: ...
