"""Builds Slurm's commands, and reads their output.

It launches with sbatch by default, because that job survives the login node.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ....record import files
from ... import shell, units
from ...errors import bad_input
from ..gpu_pools import GpuPool, match_case
from ..resources import Gpus, Resources, gres_names_gpu
from ..scheduler import RUN_JOB, Answer, Ask, Command, Job, RefusedDirective, Scheduler
from .gpus import POOLS_QUERY, gpu_types, parse_pools
from .states import read_job

# Sites wrap these commands in scripts that print, so our lines carry a mark.
_MARK = "gpunb"
_SEPARATOR = ";;"

# Filters that people export for their own squeue and scancel, and that would hide our job.
_FILTERS = (
    *(f"SQUEUE_{name}" for name in ("ACCOUNT", "FORMAT2", "LICENSES", "PARTITION", "QOS")),
    *(f"SCANCEL_{name}" for name in ("ACCOUNT", "BATCH", "INTERACTIVE", "NAME", "PARTITION")),
    *(f"SCANCEL_{name}" for name in ("QOS", "STATE", "USER")),
    "SINFO_PARTITION",
)
_UNFILTERED = ("env", *(word for name in _FILTERS for word in ("-u", name)), "SLURM_TIME_FORMAT=%s")


class Slurm(Scheduler):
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
    lists_gpu_types = True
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

    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        gpus = resources.gpus
        if not (gpus and gpus.kind and gpus.number):
            return resources
        query = ("sinfo", "--noheader", *_clusters(resources.scheduler_args), "--format=%G")
        kinds = gpu_types(ask((*_UNFILTERED, *query)).text)
        return replace(resources, gpus=gpus._replace(kind=match_case(gpus.kind, kinds)))

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        answer = ask((*_UNFILTERED, *POOLS_QUERY))
        if answer.status:
            raise self._no_answer(answer)
        return parse_pools(answer.text)

    def accounts(self, user: str, ask: Ask) -> list[str]:
        query = (
            "sacctmgr",
            "--noheader",
            "--parsable",
            "show",
            "user",
            f"name={user}",
            "withassoc",
        )
        answer = ask((*query, "format=DefaultAccount,Account"))
        rows = re.findall(r"^([^|\s]*)\|([^|\s]+)\|$", answer.text, re.M)
        return list(dict.fromkeys(filter(None, (name for row in rows for name in row))))

    def admitted_accounts(self, ask: Ask) -> dict[str, list[str]]:
        partitions = ask(("scontrol", "--oneliner", "show", "partition")).text
        found = re.findall(r"PartitionName=(\S+).* AllowAccounts=(\S+)", partitions)
        return {name: accounts.split(",") for name, accounts in found if accounts != "ALL"}

    def list_jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        columns = _format("%i", "%j", "%T", "%B", "%S", "%P", "%r")
        query = ("squeue", "--noheader", "--all", "--states=all", f"--name={','.join(names)}")
        answer = ask((*_UNFILTERED, *query, f"--user={user}", *_clusters(arguments), columns))
        return None if answer.status else [read_job(*row) for row in _rows(answer, 7)]

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"(?:Submitted batch|srun:) job (\d+)", output)
        return found[1] if found else None

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        record = ask((*_UNFILTERED, "scontrol", *_clusters(arguments), "show", "job", id)).text
        if not re.search(rf"^ *WorkDir=.*{re.escape(folder)}$", record, re.M):
            return None
        facts = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", record))
        keys = ("JobName", "JobState", "BatchHost", "StartTime", "Partition", "Reason")
        return read_job(id, *(facts.get(key, "") for key in keys))

    def cancel_command(self, job: Job, arguments: Command) -> Command:
        return (*_UNFILTERED, "scancel", *_clusters(arguments), job.id)

    def describe_choices(self, ask: Ask) -> str:
        answer = ask((*_UNFILTERED, "sinfo", "--noheader", _format("%R", "%G", "%f", "%l")))
        accounts = self.admitted_accounts(ask)
        rows = _rows(answer, 4)
        lines = []
        for partition, gres, features, limit in [row for row in rows if "gpu" in row[1]] or rows:
            gpus = re.findall(r"\bgpu:([^,(]+)", gres)
            facts = [f"--gpus up to {' or '.join(gpus)}" if gpus else "no GPUs", f"--time {limit}"]
            if features != "(null)":
                facts.append(f"--constraint {features}")
            if partition in accounts:
                facts.append(f"--account {','.join(accounts[partition])}")
            lines.append(f"--partition {partition}: {', '.join(facts)}")
        return "\n".join(dict.fromkeys(lines))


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


def _format(*columns: str) -> str:
    return "--format=" + _SEPARATOR.join([_MARK, *columns])


def _rows(answer: Answer, columns: int) -> list[list[str]]:
    lines = (line.partition(_MARK + _SEPARATOR)[2] for line in answer.text.splitlines())
    rows = (line.rstrip().split(_SEPARATOR, columns - 1) for line in lines)
    return [row for row in rows if len(row) == columns]


def _clusters(arguments: Command) -> Command:
    """The -M among a job's arguments, without which a job on that other cluster is not found."""
    chosen = re.search(r"(?:^|\0)(?:-M\0?|--clusters?[=\0])([^\0]+)", "\0".join(arguments))
    return (f"--clusters={chosen[1]}",) if chosen else ()


def _clock(seconds: int) -> str:
    days, hours = divmod(seconds // 3600, 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
