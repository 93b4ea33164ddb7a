"""What the client needs from a scheduler. job/current.py is the same for the inside of a job."""

from abc import abstractmethod
from typing import NamedTuple

from ...record import files
from ..errors import bad_input
from .asking import Ask, Command
from .inventory import Inventory
from .queue import Queue
from .resources import Resources, flag_for

# The job's script, in the session's folder, which is where every launcher starts.
RUN_JOB: Command = ("/bin/bash", files.JOB_SCRIPT)


class RefusedDirective(NamedTuple):
    """A kind of line that a user's job script may not have."""

    pattern: str
    fault: str  # follows the script's name in a sentence
    advice: str


class Scheduler(Queue, Inventory):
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

    @abstractmethod
    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        """The command that submits the session's job.sh, from the session's folder."""

    def launch_script(self, command: Command) -> str | None:
        """The file in scripts/ through which this submit command must run, if any."""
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

    # ------------------------------------------------------------ for subclasses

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
