"""What the client needs from a scheduler. job/current.py is the same for the inside of a job."""

from abc import abstractmethod
from collections.abc import Sequence

from ...record import files
from ..errors import bad_input
from .asking import Ask, Command
from .inventory import Inventory
from .options import Option, Rule, Rules, last_value
from .queue import Queue
from .resources import Resources, flag_for

# The job's script, in the session's folder, which is where every launcher starts.
RUN_JOB: Command = ("/bin/bash", files.JOB_SCRIPT)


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
    #: Shell that prints another scheduler's name, if the `commands` that are there are that one's.
    lookalike_script: str | None = None

    #: Its commands that submit a job, which --launch can name. scripts/launcher.sh runs them.
    launchers: tuple[str, ...] = ()
    default_launcher: str | None = None
    #: The one that returns as soon as the job is queued, and that reads a job script.
    batch_launcher: str | None = None
    #: Its names for the options that give a job's name and its account.
    name_option = account_option = ""
    #: Which of their options gpunb cannot honour.
    rules = Rules()
    #: Found in what those commands print if the scheduler is down, so the request is not at fault.
    no_answer_pattern: str | None = None
    #: Variables that a user may have exported, and that would change what is submitted.
    unset_variables: tuple[str, ...] = ()

    #: False where the job is just a process on the machine that we log in to.
    has_queue = True
    #: Whether a job with no GPU can tell so from its variables. If not, job.sh hides the cards.
    tells_job_of_no_gpu = False
    #: Whether a job is held to the cores and memory that --cpus and --mem ask for.
    allots_cores_and_memory = False
    #: Whether some of its versions make a missing folder for a script's output.
    may_make_output_folder = False

    # ------------------------------------------------------------ submitting

    def check_launcher(self, launcher: str) -> None:
        if launcher not in self.launchers:
            raise bad_input(
                f"{launcher} cannot launch a job where the scheduler is {self.name}.",
                advice="Leave --launch out, or start a session with another --scheduler.",
            )

    @abstractmethod
    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        """Refuses what this scheduler cannot express.

        With `wants_gpu`, it adds one GPU to a request that does not say how many.
        """

    def at_site(self, ask: Ask, resources: Resources) -> "Scheduler":
        """Itself as this cluster has set it up, where that changes the words for this request."""
        return self

    def needs_fit(self, resources: Resources) -> bool:
        """Whether even --dry-run must call `fit`, because only the cluster has the words."""
        return False

    @abstractmethod
    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        """The command that submits the session's job.sh, from the session's folder."""

    def start_after(self, job_id: str) -> Command:
        """The options that hold a job back until that one has ended, however it ends."""
        return ()

    def arguments_for_next_job(self, arguments: Command) -> Command:
        """Of the --scheduler-arg of a job that has started, what to keep when it is repeated."""
        return arguments

    def launch_script(self, launcher: str | None) -> str | None:
        """The file in scripts/ through which this launcher's command must run, if any."""
        return None

    def job_set_up(self, resources: Resources, launcher: str | None) -> list[str]:
        """Lines for the top of a job.sh that does not run a user's own script."""
        return []

    # ------------------------------------------------------------ its own options

    def read_options(self, words: Sequence[str], launcher: str | None) -> list[Option]:
        """Reads --scheduler-arg as that launcher will."""
        return []

    def argument_rules(self, options: Sequence[Option], has_script: bool) -> list[Rule]:
        """What gpunb cannot honour in --scheduler-arg."""
        rules = self.rules
        return [*rules.always, *(rules.with_script if has_script else rules.without_script)]

    def chosen_name(self, resources: Resources, launcher: str | None, script: str) -> str | None:
        """The name that the user's own options or directives give the job, if they do."""
        return last_value(self._users_options(resources, launcher, script), self.name_option)

    # ------------------------------------------------------------ users' own job scripts

    def submit_script_command(
        self, resources: Resources, job_name: str, path: str, script: str
    ) -> Command:
        """The command that submits `path`, which has the directives of the text `script`."""
        return ("/bin/bash", path)

    @staticmethod
    def directives(script: str) -> list[str]:
        """The lines of a job script that this scheduler would read."""
        return []

    @staticmethod
    def script_options(script: str) -> list[Option]:
        """The options in those lines, in the order in which they take effect."""
        return []

    def script_rules(self, resources: Resources) -> list[Rule]:
        """The directives that gpunb cannot honour, or that ask again for these `resources`."""
        return list(self.rules.always)

    def script_as_run(self, script: str) -> str:
        """The text that the scheduler would run, if it were given the script by hand."""
        return script

    @staticmethod
    def script_faults(script: str) -> list[str]:
        """Warnings about the script's text. Each is a sentence that follows the script's name."""
        return []

    def names_account(self, resources: Resources, script: str) -> bool:
        options = self._users_options(resources, self.batch_launcher, script)
        return last_value(options, self.account_option) is not None

    def script_shell(self, resources: Resources, script: str) -> list[str]:
        """The program that an option names in place of the script's first line, if one does."""
        return []

    def output_files(self, resources: Resources, script: str) -> list[str]:
        """The paths that the script's job is told to write to, with their patterns left in."""
        return []

    def accepts_name(self, name: str) -> bool:
        """Whether a job can be named after a script with that file name."""
        return False

    # ------------------------------------------------------------ for subclasses

    def _refuse(self, resources: Resources, advice: str, *keys: str) -> None:
        """Raises if any of these resources is asked for."""
        for key in keys:
            if getattr(resources, key):
                what = f"{flag_for(key)} cannot be expressed on {self.title}."
                in_file = f"If gpunb.toml or your config file sets {key}, add {flag_for(key)} ''."
                raise bad_input(what, advice=f"{advice}\n{in_file}")

    def _refuse_devices(self, resources: Resources) -> None:
        advice = "Use --gpus. To run on this machine itself, start a session with --scheduler none."
        self._refuse(resources, advice, "devices")

    def _users_options(
        self, resources: Resources, launcher: str | None, script: str
    ) -> list[Option]:
        """The script's and then the command line's, which replace them."""
        return self.script_options(script) + self.read_options(resources.scheduler_args, launcher)
