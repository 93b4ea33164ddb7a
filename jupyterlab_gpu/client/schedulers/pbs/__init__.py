"""Builds the commands that submit a job to PBS Professional or OpenPBS."""

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ....record import files
from ...errors import Failure, bad_input
from ..asking import Ask, Command
from ..inventory import Fitted
from ..options import Option, last_value
from ..resources import Gpus, Resources
from ..scheduler import Scheduler
from . import options, select
from .cluster import Label, read_gpu_nodes
from .gpus import label_of_type
from .inventory import PbsInventory
from .queue import OUTPUT, PbsQueue
from .rules import OUTPUT_OPTIONS, RULES, script_faults

# What a login shell does with a script that has no `#!`. With -S, that shell is the job's $SHELL.
_AS_LOGIN_SHELL = (
    'case $SHELL in *csh | *ksh) exec "$SHELL" "$@" ;; *zsh | *fish) exec sh "$@" ;; esac; '
    'exec bash "$@"'
)


class Pbs(PbsQueue, PbsInventory, Scheduler):
    name = "pbs"
    title = "PBS"
    # Grid Engine has the first two, and the imitations that come with Slurm lack qselect.
    commands = ("qsub", "qselect", "pbsnodes")
    # The file is there while the server is down. These variables beat it, as they do for qsub.
    cluster_name_script = """server=$(grep '^PBS_SERVER=' "${PBS_CONF_FILE:-/etc/pbs.conf}" \\
        2>/dev/null | tail -n 1); echo "${PBS_DEFAULT:-${PBS_SERVER:-$server}}" """
    # PBS says `pbs_version = 23.06.06`. Neither asks its server.
    lookalike_script = "pbsnodes --version 2>&1 | grep -qi '^version: ' && echo Torque"
    launchers = ("qsub",)
    default_launcher = batch_launcher = "qsub"
    name_option, account_option = "-N", "-A"
    no_answer_pattern = "cannot connect to server"
    allots_cores_and_memory = True
    unset_variables = (
        "CUDA_VISIBLE_DEVICES",  # -V would give the job the login node's
        "HIP_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "PBS_DPREFIX",  # it changes what begins a directive
    )
    rules = RULES
    directives = staticmethod(options.directive_lines)
    script_options = staticmethod(options.script_options)
    script_faults = staticmethod(script_faults)

    def __init__(self, label: Label | None = None) -> None:
        self._label = label  # the site's own for the type in --gpus

    def at_site(self, ask: Ask, resources: Resources) -> "Pbs":
        """Learns the site's resource for the type in --gpus.

        No answer is no failure, as a session that runs can be joined while PBS is down.
        """
        nodes = None
        with suppress(Failure):
            nodes = read_gpu_nodes(ask) if self.needs_fit(resources) else None
        return self if nodes is None else Pbs(label_of_type(resources.gpus, nodes))

    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        self._refuse_devices(resources)
        advice = "Choose a queue with --partition, or pass on the site's own resource, as in "
        self._refuse(resources, f"{advice}--scheduler-arg=-ljob_priority=economy.", "qos")
        if resources.mem == 0:
            raise bad_input("On PBS, --mem cannot be zero.", advice="Give a size, such as 20G.")
        if wants_gpu and not select.counts_gpus(resources):
            resources = replace(resources, gpus=Gpus(None, 1))
        select.resource_options(resources)  # for what it refuses
        return resources

    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Also refuses what conflicts with the site's words for a type, or with the script."""
        fitted = super().fit(resources, ask, directives)
        select.resource_options(fitted.resources, directives, self._label)
        return fitted

    def needs_fit(self, resources: Resources) -> bool:
        return bool(resources.gpus and resources.gpus.kind)

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        request = self._options(resources, job_name, (), left_out=OUTPUT_OPTIONS)
        return ("qsub", *request, "-j", "oe", "-k", "oed", "-o", OUTPUT, files.JOB_SCRIPT)

    def start_after(self, job_id: str) -> Command:
        return ("-W", f"depend=afterany:{job_id}")

    def arguments_for_next_job(self, arguments: Command) -> Command:
        """Drops the dependencies, which were met. PBS deletes a job that waits for a lost one."""
        passed = options.read_options(arguments)
        kept = [each for each in passed if not _is_dependency(each)]
        return arguments if kept == passed else tuple(w for each in kept for w in each.words)

    def launch_script(self, launcher: str | None) -> str | None:
        return "pbs/qsub.sh"

    def job_set_up(self, resources: Resources, launcher: str | None) -> list[str]:
        return [
            'cd "$PBS_O_WORKDIR" || exit',
            "# Output that PBS keeps on the node is copied here at the end, and not over the log.",
            f"[[ /dev/fd/1 -ef {files.LOG} ]] || rm -f {OUTPUT}",
        ]

    def read_options(self, words: Sequence[str], launcher: str | None) -> list[Option]:
        return options.read_options(words)

    def submit_script_command(
        self, resources: Resources, job_name: str, path: str, script: str
    ) -> Command:
        return ("qsub", *self._options(resources, job_name, self.script_options(script)), path)

    def script_shell(self, resources: Resources, script: str) -> list[str]:
        """-S names the login shell, which starts the script as any other program."""
        return [] if script.startswith("#!") else ["/bin/sh", "-c", _AS_LOGIN_SHELL, "sh"]

    def output_files(self, resources: Resources, script: str) -> list[str]:
        given = self._users_options(resources, "qsub", script)
        streams = {"oe": "o", "eo": "e"}.get(last_value(given, "-j") or "", "oe")
        kept = last_value(given, "-k") or ""
        in_home = "" if "d" in kept else kept  # whatever -o and -e say
        paths = (last_value(given, f"-{stream}") for stream in streams if stream not in in_home)
        return [_output_path(path) for path in paths if path]

    def accepts_name(self, name: str) -> bool:
        return bool(re.fullmatch(r"\w[\w.+-]{0,229}", name, re.A))

    def _options(
        self,
        resources: Resources,
        job_name: str,
        directives: Sequence[Option],
        left_out: Sequence[str] = (),
    ) -> list[str]:
        passed = options.read_options(resources.scheduler_args)
        wants_mail = last_value([*directives, *passed], "-m", "-M") is not None
        own = {
            "-q": resources.partition,
            "-A": resources.account,
            "-m": None if wants_mail else "n",
        }
        depends = [each for each in passed if _is_dependency(each)]
        others = [each for each in passed if each.name not in ("-l", "-N", "-r", *left_out)]
        return [
            "-f",  # or qsub leaves a process of its own on the login node
            *select.resource_options(resources, directives, self._label),
            *(word for flag, value in own.items() if value for word in (flag, value)),
            *(word for each in others if each not in depends for word in each.words),
            *_dependency_option(depends),
            *("-N", job_name, "-r", "n"),
        ]


def _is_dependency(option: Option) -> bool:
    return option.name == "-W" and options.key_of(option) == "depend"


def _dependency_option(depends: Sequence[Option]) -> list[str]:
    """One option for all of the job's dependencies, which is how qsub's manual has them."""
    values = (options.unquoted(each.value.partition("=")[2]) for each in depends)
    return ["-W", f"depend={','.join(values)}"] if depends else []


def _output_path(given: str) -> str:
    """A relative path is from the folder of submission, or after `host:` from the home folder."""
    host = re.match(r"[\w.-]+:", given)
    return posixpath.join("~", given[host.end() :]) if host else posixpath.join(".", given)
