"""What gpunb needs from a scheduler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from ..errors import Failure, bad_input, tail
from ..sites import settings
from ..sites.request import Resources
from .offer import Offer

Command = tuple[str, ...]

# The job's script, in the session's folder, which is where every launcher starts.
RUN_JOB: Command = ("/bin/bash", "job.sh")


class State(str, Enum):
    QUEUED = "queued"
    RUNNING = "running"
    ENDED = "ended"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    state: State
    node: str | None = None
    waiting_for: str = ""  # in plain words
    hopeless: bool = False  # queued, and will never start
    expected_start: float | None = None  # by the cluster's clock
    leaving: bool = False  # ended, but still being cleared off its node
    ending: str | None = None  # a reason from sessions/endings.py, if the scheduler knows one


@dataclass(frozen=True)
class Answer:
    """A command's exit status, and its output and errors together."""

    status: int
    text: str


Ask = Callable[[Command], Answer]


class Scheduler(ABC):
    name: str
    title: str
    default_launch: str | None = None
    batch_launch: str | None = None
    #: Variables that a user may have exported and that would change what `submit` means.
    overridden: tuple[str, ...] = ()

    @abstractmethod
    def complete(self, resources: Resources, ask: Ask) -> Resources:
        """Add the default GPU, and refuse what this scheduler cannot express."""

    @abstractmethod
    def submit(self, resources: Resources, launch: str | None, job_name: str) -> Command: ...

    def submit_script(self, resources: Resources, job_name: str, path: str) -> Command:
        """For a script whose directives are to apply, and whose output goes where they say."""
        return ("/bin/bash", path)

    def account_directive(self, account: str) -> list[str]:
        return []

    def as_spelt_here(self, resources: Resources, ask: Ask) -> Resources:
        """With the cluster's own capitals in the GPU's name."""
        return resources

    def gpus(self, ask: Ask) -> list[Offer]:
        return []

    def accounts(self, user: str, ask: Ask) -> list[str]:
        """The user's, with the default first. None where the site keeps none."""
        return []

    def admitted_accounts(self, ask: Ask) -> dict[str, list[str]]:
        """For each partition that is not open to all."""
        return {}

    @abstractmethod
    def jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        """The user's jobs with these names, or None if the scheduler did not answer.

        Jobs are found by name: ids are reused, and srun and qrsh never tell us theirs.
        `arguments` are the `scheduler_args` that the jobs were submitted with.
        """

    def submitted_id(self, output: str) -> str | None:
        """The job's id, if the submit command has printed it."""
        return None

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        """For a job that `jobs` left out: it may have been renamed, filtered or not yet cached.

        Ids are reused, so it counts only if its working folder ends with `folder`.
        """
        return None

    @abstractmethod
    def cancel(self, job: Job, arguments: Command) -> Command: ...

    def explain(self, job: Job, ask: Ask) -> Job:
        """Say more of why a job waits, where that takes a second question."""
        return job

    def offers(self, ask: Ask) -> str:
        """What the cluster has, for a user whose request was rejected."""
        return ""

    def _silent(self, answer: Answer) -> Failure:
        advice = "Check the cluster's status page, and try again later."
        return Failure(
            f"{self.title} did not answer.", evidence=tail(answer.text, 3), advice=advice
        )

    def _refuse(self, resources: Resources, advice: str, *keys: str) -> None:
        for key in keys:
            if getattr(resources, key):
                flag = settings.ALL[key].flags.split()[-1]
                raise bad_input(f"{flag} cannot be expressed on {self.title}.", advice=advice)

    def _refuse_devices(self, resources: Resources) -> None:
        advice = "Use --gpus. If this machine is for running things on, add --scheduler none."
        self._refuse(resources, advice, "devices")
