"""Builds the commands that submit a job to Slurm.

It launches with sbatch by default, because that job survives the login node.
"""

import re
from dataclasses import replace

from ....record import files
from ... import shell, units
from ...errors import bad_input
from ..asking import Ask, Command
from ..resources import Gpus, Resources, gres_names_gpu
from ..scheduler import RUN_JOB, RefusedDirective, Scheduler
from .inventory import SlurmInventory
from .queue import SlurmQueue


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
    directive_prefix = "#SBATCH"
    gres_option = "--gres"
    tells_job_of_no_gpu = True
    unset_variables = (
        "CUDA_VISIBLE_DEVICES",
        "SBATCH_ARRAY_INX",
        "SBATCH_WAIT",
        "SLURM_JOB_ID",  # inside a job, srun would start a step of that one
        "SLURM_JOBID",
    )

    def with_defaults(self, resources: Resources, ask: Ask) -> Resources:
        self._refuse_devices(resources)
        if resources.gpus and resources.gres and gres_names_gpu(resources.gres):
            raise bad_input("--gpus and --gres both ask for GPUs.", advice="Give only one of them.")
        if same := re.fullmatch(r"gpu(?::([^:,]+))?:([0-9]+)", resources.gres or ""):
            return replace(resources, gres=None, gpus=Gpus(same[1], int(same[2])))
        by_hand = any(re.match(r"-G|--gpus|--gres", word) for word in resources.scheduler_args)
        if resources.names_gpu or by_hand:
            return resources
        return replace(resources, gpus=Gpus(None, 1))

    def submit_command(self, resources: Resources, launcher: str | None, job_name: str) -> Command:
        request = ["--nodes=1", "--ntasks=1", *_options(resources, job_name)]
        if launcher == "srun":
            return ("srun", *request, *RUN_JOB)
        output = (f"--output={files.LOG}", "--open-mode=append")
        return ("sbatch", *request, "--no-requeue", *output, files.JOB_SCRIPT)

    def submit_script_command(self, resources: Resources, job_name: str, path: str) -> Command:
        return ("sbatch", *_options(resources, job_name), "--no-requeue", path)

    def account_directives(self, account: str) -> list[str]:
        return [f"#SBATCH --account={shell.word(account)}"]

    def directives(self, script: str) -> list[str]:
        """Slurm reads no further than the first command."""
        lines = script.split("\n")
        commands = (n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
        return super().directives("\n".join(lines[: next(commands, None)]))

    def refused_directives(self, resources: Resources) -> list[RefusedDirective]:
        option = r"(\s|^#SBATCH)"
        cluster = RefusedDirective(
            option + r"(-M|--clusters?[=\s])",
            "names a cluster",
            "Move that to --scheduler-arg, as gpunb must know.",
        )
        gpus = RefusedDirective(
            option + r"(-G|--gpus|--gres[=\s]\S*gpu)",
            "asks for GPUs, and so do your options",
            "Leave one of them out.",
        )
        always = [self._array_directive(option + "(-a|--array)"), cluster]
        return [*always, gpus] if resources.names_gpu else always


def _options(resources: Resources, job_name: str) -> list[str]:
    # Unlike -G, --gres works on every version and with every select plugin.
    gpus = f"gpu:{resources.gpus}" if resources.gpus and resources.gpus.number else None
    options = {
        "partition": resources.partition,
        "gres": ",".join(filter(None, [gpus, resources.gres])) or None,
        "constraint": resources.constraint,
        "time": resources.time and _clock(resources.time),
        "cpus-per-task": resources.cpus,
        "mem": None if resources.mem is None else units.format_size(resources.mem),
        "account": resources.account,
        "qos": resources.qos,
    }
    given = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [*given, *resources.scheduler_args, f"--job-name={job_name}"]


def _clock(seconds: int) -> str:
    days, hours = divmod(seconds // 3600, 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
