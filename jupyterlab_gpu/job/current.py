"""What gpunb needs from a scheduler inside a job.

Each scheduler has a subclass beside this file, which __init__.py lists in JOB_TYPES.
"""

import os
import re
import subprocess
from abc import ABC, abstractmethod
from typing import Dict, List, Mapping, NamedTuple, Optional, Tuple

from .. import proc
from ..record import variables

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_LOGIN_PROFILE = os.path.join(_PACKAGE, "scripts", "login-profile.sh")
_SIGKILL, _SIGTERM = 9, 15
#: An administrator may move the time limit, and sites limit how often a scheduler is asked.
ASK_AGAIN_SECONDS = 300
#: With which a scheduler, or a site's script, keeps a job to its own GPUs.
DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_said_of_cards: Dict[Tuple[str, str, Optional[str]], Optional[str]] = {}  # by job and node


class GpuGrant(NamedTuple):
    """What a job's variables say of its GPUs. The defaults say nothing."""

    none: bool = False  # it was given no GPU, though it may be able to reach every card
    some: bool = False  # it was given at least one
    shared: bool = False  # it was given a share of a card
    #: The scheduler's title, if it never says which cards are the job's. A site's script may.
    unnamed_by: Optional[str] = None
    perhaps_none: bool = False  # it may have asked for none, so even a lone card may be another's


class Limits(NamedTuple):
    """A job's limits. None is no limit, or one that this node cannot learn."""

    time: Optional[int] = None  # seconds
    ends_at: Optional[float] = None
    cpus: Optional[int] = None
    memory: Optional[int] = None  # bytes
    answered: bool = False  # False if the scheduler was silent, so that only variables were read
    #: How long before `ends_at` to end batch work, where the usual would cut a warning short.
    margin: Optional[float] = None


class CurrentJob(ABC):
    """The job that this process runs in."""

    #: The same as the `name` of the scheduler's class in the client.
    scheduler: str
    #: The variables that hold the job's id, its cluster, this node and how many nodes it has.
    id_variable: str
    cluster_variable: str
    node_variable = node_count_variable = ""
    #: Other variables that must be set, where the name of `id_variable` is too common to go by.
    telltale_variables: Tuple[str, ...] = ()
    #: Those that hold the folder from which a job was submitted, or in which it started.
    folder_variables: Tuple[str, ...] = ()
    #: Whether it ends a job with KILL alone, and misses processes that have left the job's group.
    kills_without_warning = False
    #: Whether it knows a job's processes by their Unix session, to measure and to signal them all.
    goes_by_session = False
    #: The signals with which it begins to end a job.
    ending_signals: Tuple[int, ...] = (_SIGTERM,)
    #: Whether it may suspend a job with SIGTSTP, which the supervisor must then not catch.
    suspends_with_tstp = False
    #: Whether it may list a job that it has killed as a success, if that exits with 0.
    goes_by_status_alone = False
    #: Exit statuses that are orders to the scheduler, so that a job must not end with one.
    reserved_statuses: Tuple[int, ...] = ()
    #: Matches the path of an output file that it moves to its real place only when the job ends.
    spool_pattern: Optional[str] = None
    #: Shell that runs before each of its commands.
    shell_prelude = ":"

    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.id = environ[self.id_variable]
        self.cluster = environ.get(self.cluster_variable)
        self.node = environ.get(self.node_variable)
        count = environ.get(self.node_count_variable, "")
        self.node_count = int(count) if count.isdecimal() else 1

    @classmethod
    def is_in(cls, environ: Mapping[str, str]) -> bool:
        """Whether these are the variables of one of this scheduler's jobs."""
        return all(name in environ for name in (cls.id_variable, *cls.telltale_variables))

    @classmethod
    @abstractmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        """What this scheduler's variables say of the job's GPUs."""

    @abstractmethod
    def limits(self) -> Limits:
        """Asks the scheduler for the job's limits, which can take many seconds."""

    @abstractmethod
    def cancel_command(self) -> List[str]:
        """The command that ends this job. Of an array, it ends only our own task."""

    @abstractmethod
    def cancel_by_name_command(self, name: str) -> List[str]:
        """The command that ends another of the user's jobs."""

    def variables_for_children(self) -> Dict[str, str]:
        """What the job's processes need to be told of its GPUs, beyond the scheduler's own."""
        return {}

    def is_being_ended(self) -> bool:
        """Whether one of `ending_signals` that has come is the end, and no mere warning."""
        return False

    def why_cannot_cancel(self) -> Optional[str]:
        """What to do instead, if it is known beforehand that `cancel` would be refused."""
        return None

    def cgroup_pattern(self) -> str:
        """A regular expression for the last part of the path of the job's own cgroup."""
        return rf"(?:job_)?{re.escape(self.id)}(?:\.\d+)?(?=/|$)"

    def has_process(self, pid: int) -> bool:
        return proc.environ(pid).get(self.id_variable) == self.id

    def cancel(self) -> Optional[str]:
        """Ends the job. Returns the scheduler's words if it refuses."""
        worked, said = self._run(self.cancel_command())
        return None if worked else said

    def cancel_another(self, name: str) -> None:
        """Ends the user's job of that name, if this node may."""
        self._run(self.cancel_by_name_command(name))

    def _ask_for_card_owner(self) -> Optional[str]:
        """Whose the cards are, in a subclass's own words. None if the scheduler does not say."""
        return None

    def _card_owner(self) -> Optional[str]:
        """The same, but only one process of the job asks. Its children inherit the answer."""
        job, _, inherited = self.environ.get(variables.NODE_GPUS, "").partition(" ")
        if job == self.id:
            return inherited
        key = (self.scheduler, self.id, self.node)
        if key not in _said_of_cards:
            _said_of_cards[key] = self._ask_for_card_owner()
        return _said_of_cards[key]

    def _card_owner_variables(self) -> Dict[str, str]:
        """Passes that answer on. It has the id, as a job submitted from this one inherits it."""
        owner = self._card_owner()
        return {variables.NODE_GPUS: f"{self.id} {owner}"} if owner else {}

    def _ask(self, *command: str) -> str:
        return self._run(list(command))[1]

    def _run(self, command: List[str]) -> Tuple[bool, str]:
        """Runs one of the scheduler's commands. Returns whether it worked, and what it printed."""
        # A command that is not on PATH may be after the login profile, which is $0.
        script = f'command -v "$1" >/dev/null || . "$0"; {self.shell_prelude}; "$@"'
        try:
            done = subprocess.run(
                ["bash", "-c", script, _LOGIN_PROFILE, *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=20,
            )
        except (OSError, subprocess.SubprocessError):
            return False, f"{command[0]} did not answer"
        # Cancelling our own job can get the command killed, which bash reports as 128 + signal.
        killed = done.returncode < 0 or done.returncode - 128 in (_SIGKILL, *self.ending_signals)
        return done.returncode == 0 or killed, done.stdout.decode(errors="replace")


def parse_limit(text: str, name: str) -> Optional[int]:
    """The smallest `[[D-]H:M:]S` that follows `name` in a scheduler's output, in seconds."""
    pattern = r"\b" + name + r"[= ]+(?:(?:(\d+)-)?(\d+):(\d+):)?(\d+)(?![\d:-])"
    limits = [
        sum(int(count or 0) * unit for count, unit in zip(found, (86400, 3600, 60, 1)))
        for found in re.findall(pattern, text)
    ]
    return min(limits, default=None)
