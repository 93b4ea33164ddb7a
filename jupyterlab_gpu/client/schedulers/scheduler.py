"""What the client needs from a scheduler. job/current.py is the same for the inside of a job."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ...record import files
from ..errors import Failure, bad_input, tail
from .gpu_pools import GpuPool
from .resources import Resources, flag_for

Command = tuple[str, ...]

# The job's script, in the session's folder, which is where every launcher starts.
RUN_JOB: Command = ("/bin/bash", files.JOB_SCRIPT)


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


@dataclass(frozen=True)
class Answer:
    """A command's exit status, and its output and errors together."""

    status: int
    text: str


#: Runs a command on the login node.
Ask = Callable[[Command], Answer]


class RefusedDirective(NamedTuple):
    """A kind of line that a user's job script may not have."""

    pattern: str
    fault: str  # follows the script's name in a sentence
    advice: str


class Scheduler(ABC):
    """One kind of scheduler. A subclass declares the attributes that differ from these."""

    # ------------------------------------------------------------ what it is

    name: str  # for --scheduler, the config file and the session's record
    title: str  # in sentences

    #: It is installed where a login shell has all of these.
    commands: tuple[str, ...] = ()
    #: Shell that prints the cluster's name, alone or as the values of `Key=value` lines. Clusters
    #: can share a home folder, so each session records it. It may end early by `return`.
    cluster_name_script: str

    #: Its commands that submit a job, which --launch can name. scripts/launcher.sh runs them.
    launchers: tuple[str, ...] = ()
    default_launcher: str | None = None
    #: The one that returns as soon as the job is queued, and that reads a job script.
    batch_launcher: str | None = None
    #: What begins a directive in a job script.
    directive_prefix: str | None = None
    #: The option of those commands that gets the value of gpunb's --gres, for the help.
    gres_option: str | None = None
    #: Variables that a user may have exported, and that would change what is submitted.
    unset_variables: tuple[str, ...] = ()

    #: False where the job is just a process on the machine that we log in to.
    has_queue = True
    #: Whether a job with no GPU can tell so from its variables. If not, job.sh hides the cards.
    tells_job_of_no_gpu = False
    #: Whether `gpu_pools` lists every TYPE for `--gpus TYPE:N`, so that doctor can check one.
    lists_gpu_types = False

    # ------------------------------------------------------------ submitting

    def check_launcher(self, launcher: str) -> None:
        if launcher not in self.launchers:
            raise bad_input(
                f"{launcher} cannot launch a job where the scheduler is {self.name}.",
                advice="Leave --launch out, or change --scheduler with it.",
            )

    @abstractmethod
    def with_defaults(self, resources: Resources, ask: Ask) -> Resources:
        """Adds the default GPU, and refuses what this scheduler cannot express."""

    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        """Gives the GPU's name the capitals that it has on this cluster."""
        return resources

    @abstractmethod
    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        """The command that submits the session's job.sh, from the session's folder."""

    def launch_script(self, command: Command) -> str | None:
        """The file in scripts/ through which this submit command must run, if any."""
        return None

    def submitted_id(self, output: str) -> str | None:
        """The job's id, if the submit command has printed it."""
        return None

    # ------------------------------------------------------------ users' own job scripts

    def submit_script_command(self, resources: Resources, job_name: str, path: str) -> Command:
        """The command that submits a script, with its own directives and output files."""
        return ("/bin/bash", path)

    def directives(self, script: str) -> list[str]:
        """The lines of a job script that this scheduler would obey."""
        prefix = self.directive_prefix
        lines = script.split("\n") if prefix else []
        return [
            line
            for line in lines
            if prefix and line.startswith(prefix) and line[len(prefix) :].lstrip().startswith("-")
        ]

    def refused_directives(self, resources: Resources) -> list[RefusedDirective]:
        """The directives that gpunb cannot follow, or that ask again for these `resources`."""
        return []

    def account_directives(self, account: str) -> list[str]:
        """The lines that charge a script's job to an account."""
        return []

    def script_shell(self, script: str) -> list[str]:
        """The program that a directive names in place of the script's first line, if one does."""
        return []

    # ------------------------------------------------------------ following a job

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

    # ------------------------------------------------------------ what the cluster has

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        return []

    def describe_choices(self, ask: Ask) -> str:
        """Lists what can be asked for, for a user whose request was rejected."""
        return ""

    def accounts(self, user: str, ask: Ask) -> list[str]:
        """The user's accounts, with the default first. Empty where the site keeps none."""
        return []

    def admitted_accounts(self, ask: Ask) -> dict[str, list[str]]:
        """The accounts that may use each partition that is not open to all."""
        return {}

    # ------------------------------------------------------------ for subclasses

    def _no_answer(self, answer: Answer) -> Failure:
        advice = "Check the cluster's status page, and try again later."
        return Failure(
            f"{self.title} did not answer.", evidence=tail(answer.text, 3), advice=advice
        )

    def _refuse(self, resources: Resources, advice: str, *keys: str) -> None:
        """Raises if any of these resources is asked for."""
        for key in keys:
            if getattr(resources, key):
                what = f"{flag_for(key)} cannot be expressed on {self.title}."
                raise bad_input(what, advice=advice)

    def _refuse_devices(self, resources: Resources) -> None:
        advice = "Use --gpus. If this machine is for running things on, add --scheduler none."
        self._refuse(resources, advice, "devices")

    def _array_directive(self, pattern: str) -> RefusedDirective:
        advice = f"Submit it on the cluster with {self.batch_launcher}."
        return RefusedDirective(pattern, "is a job array, and a session is one job", advice)
