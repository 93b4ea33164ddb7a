"""Builds the commands that submit a job to Slurm.

It launches with sbatch by default, because that job survives the login node.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from ....record import files
from ... import units
from ..asking import Ask, Command
from ..options import Option, Rule, last_value, words_without
from ..resources import Gpus, Resources, gpus_asked_twice
from ..scheduler import RUN_JOB, Scheduler
from . import gres, tasks
from .directives import directive_lines, script_options
from .inventory import SlurmInventory
from .options import read_options
from .queue import SlurmQueue
from .rules import CLUSTER_IN_SCRIPT, GPUS_IN_SCRIPT, RULES, SINGLETON, script_faults


class Slurm(SlurmQueue, SlurmInventory, Scheduler):
    name = "slurm"
    title = "Slurm"
    commands = ("sbatch", "squeue")
    # The file is quicker than scontrol, and is there while the controller is down.
    cluster_name_script = """keys='^(ClusterName|SlurmctldHost|ControlMachine)'
        for file in "${SLURM_CONF-}" /etc/slurm{,-llnl}/slurm.conf /run/slurm/conf/slurm.conf; do
            grep -iE "$keys" "$file" 2>/dev/null && return
        done; scontrol show config 2>/dev/null | grep -E "$keys" """
    launchers = ("sbatch", "srun")
    default_launcher = batch_launcher = "sbatch"
    name_option, account_option = "job-name", "account"
    tells_job_of_no_gpu = True
    allots_cores_and_memory = True
    may_make_output_folder = True
    unset_variables = (
        "CUDA_VISIBLE_DEVICES",
        "HIP_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "SBATCH_ARRAY_INX",
        "SBATCH_CLUSTERS",  # squeue and scancel do not obey it, so the job would be lost
        "SBATCH_WAIT",
        "SLURM_JOB_ID",  # inside a job, srun would start a step of that one
        "SLURM_JOBID",
    )
    rules = RULES
    directives = staticmethod(directive_lines)
    script_options = staticmethod(script_options)
    script_faults = staticmethod(script_faults)

    def with_defaults(self, resources: Resources, ask: Ask, wants_gpu: bool = True) -> Resources:
        self._refuse_devices(resources)
        if resources.gpus and gres.names_gpu(resources.gres):
            raise gpus_asked_twice()
        if same := re.fullmatch(r"gpu(?::([^:,]+))?:([0-9]{1,9})", resources.gres or ""):
            return replace(resources, gres=None, gpus=Gpus(same[1], int(same[2])))
        passed = last_value(read_options(resources.scheduler_args), "gres")
        has_said = resources.gpus or _asks_for_gpus(resources) or passed == "none"
        return replace(resources, gpus=Gpus(None, 1)) if wants_gpu and not has_said else resources

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        passed = read_options(resources.scheduler_args, launcher)
        request = [*tasks.default_options(passed, launcher), *_options(resources, passed, job_name)]
        if launcher == "srun":
            return ("srun", *request, *RUN_JOB)
        output = [f"--output={files.LOG}", "--open-mode=append"]
        if last_value(passed, "error"):
            output.append(f"--error={files.LOG}")
        return ("sbatch", *request, "--no-requeue", *output, files.JOB_SCRIPT)

    def start_after(self, job_id: str) -> Command:
        return (f"--dependency=afterany:{job_id}",)

    def arguments_for_next_job(self, arguments: Command) -> Command:
        """Drops the dependencies, which were met. Slurm may refuse one on a job that it forgot."""
        passed = read_options(arguments)
        dependency = last_value(passed, "dependency")
        if dependency is None:
            return arguments
        singleton = ["--dependency=singleton"] * ("singleton" in dependency.lower().split(","))
        return (*words_without(passed, "dependency"), *singleton)

    def job_set_up(self, resources: Resources, launcher: str | None) -> list[str]:
        return tasks.job_set_up(read_options(resources.scheduler_args, launcher), launcher)

    def read_options(self, words: Sequence[str], launcher: str | None) -> list[Option]:
        return read_options(words, launcher)

    def argument_rules(self, options: Sequence[Option], has_script: bool) -> list[Rule]:
        rules = super().argument_rules(options, has_script)
        has_own_name = has_script or last_value(options, "job-name")
        return rules if has_own_name else [*rules, SINGLETON]

    def submit_script_command(
        self, resources: Resources, job_name: str, path: str, script: str
    ) -> Command:
        scripts_gres = last_value(self.script_options(script), "gres")
        request = _options(
            resources, read_options(resources.scheduler_args), job_name, scripts_gres
        )
        return ("sbatch", *request, "--no-requeue", path)

    def script_rules(self, resources: Resources) -> list[Rule]:
        rules = [*super().script_rules(resources), CLUSTER_IN_SCRIPT]
        has_gpus = resources.gpus or gres.names_gpu(resources.gres)
        return [*rules, *GPUS_IN_SCRIPT] if has_gpus else rules

    def output_files(self, resources: Resources, script: str) -> list[str]:
        options = self._users_options(resources, "sbatch", script)
        paths = [last_value(options, name) for name in ("output", "error")]
        folder = last_value(options, "chdir") or ""
        return [posixpath.join(folder, path) for path in paths if path and path != "none"]

    def accepts_name(self, name: str) -> bool:
        return True


def _asks_for_gpus(resources: Resources) -> bool:
    """Whether --gres or --scheduler-arg does."""
    passed = read_options(resources.scheduler_args)
    return gres.names_gpu(resources.gres) or gres.asks_for_gpus(passed)


def _options(
    resources: Resources, passed: list[Option], job_name: str, scripts_gres: str | None = None
) -> list[str]:
    # Unlike -G, --gres works on every version and with every select plugin.
    gpus = f"gpu:{resources.gpus}" if resources.gpus and resources.gpus.number else None
    wanted = gres.merged(gpus, resources.gres, last_value(passed, "gres"))
    options = {
        "partition": resources.partition,
        "gres": wanted and gres.merged(scripts_gres, wanted),
        "constraint": resources.constraint,
        "time": resources.time and _clock(resources.time),
        "cpus-per-task": resources.cpus,
        "mem": None if resources.mem is None else units.format_size(resources.mem),
        "account": resources.account,
        "qos": resources.qos,
    }
    given = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [*given, *words_without(passed, "gres"), f"--job-name={job_name}"]


def _clock(seconds: int) -> str:
    days, hours = divmod(seconds // 3600, 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
