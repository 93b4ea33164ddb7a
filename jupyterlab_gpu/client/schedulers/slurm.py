"""Slurm: sbatch by default, because its job survives the login node; srun on request."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .. import shell, units
from ..errors import bad_input
from ..sites.request import Gpus, Resources, gres_names_gpu
from . import slurm_gpus
from .offer import Offer, as_spelt
from .scheduler import RUN_JOB, Answer, Ask, Command, Job, Scheduler, State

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

_QUEUED = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"}
_ENDINGS = {
    "COMPLETED": None,
    "FAILED": None,
    "CANCELLED": "cancelled",
    "TIMEOUT": "time-limit",
    "DEADLINE": "time-limit",
    "PREEMPTED": "preempted",
    "NODE_FAIL": "node-failure",
    "BOOT_FAIL": "node-failure",
    "OUT_OF_MEMORY": "out-of-memory",
}

_NEVER = {
    r"PartitionTimeLimit": "it asks for more time than the partition allows",
    r"PartitionNodeLimit": "it asks for more nodes than the partition allows",
    r"PartitionConfig": "it asks for more time or resources than the partition allows",
    r"Job's .*(can't|not permitted to) use this partition.*": "the partition is not open to it",
    r"BadConstraints": "no node meets its constraints",
    r"InvalidAccount|AccountNotAllowed": "its account is not valid there",
    r"InvalidQOS|QOSNotAllowed": "its QOS is not valid there",
    r"(QOS|Assoc)MaxWallDurationPerJob.*": "it asks for more time than your QOS or account allows",
    r"(QOS|Assoc)Max.*Per(Job|Node).*": "it asks for more than your QOS or account allows one job",
    r"QOSMin.*": "it asks for less than the QOS requires",
    r"DependencyNeverSatisfied": "a job that it depends on has failed",
}
_WAITS = {
    r"None": "waiting for the scheduler's next pass",
    r"Resources": "waiting for GPUs or cores to come free",
    r"Priority": "other jobs are ahead of it",
    r"BeginTime": "waiting for the start time that it asked for",
    r"Dependency": "waiting for another job",
    r"Prolog": "its node is being prepared",
    r"Reservation": "waiting for its reservation to begin",
    r"JobHeld.*": "it is on hold until someone runs 'scontrol release'",
    r"ReqNodeNotAvail.*|Nodes required.*": "the nodes that it needs are down or reserved",
    r"Partition(Down|Inactive)": "the partition is closed for now",
    r"(QOS|Assoc).*|Max.*": "you or your group are at a limit until another job ends",
}


class Slurm(Scheduler):
    name = "slurm"
    title = "Slurm"
    default_launch = batch_launch = "sbatch"
    overridden = (
        "CUDA_VISIBLE_DEVICES",
        "SBATCH_ARRAY_INX",
        "SBATCH_WAIT",
        "SLURM_JOB_ID",  # inside a job, srun would start a step of that one
        "SLURM_JOBID",
    )

    def complete(self, resources: Resources, ask: Ask) -> Resources:
        self._refuse_devices(resources)
        if resources.gpus and resources.gres and gres_names_gpu(resources.gres):
            raise bad_input("--gpus and --gres both ask for GPUs.", advice="Give only one of them.")
        if same := re.fullmatch(r"gpu(?::([^:,]+))?:([0-9]+)", resources.gres or ""):
            return replace(resources, gres=None, gpus=Gpus(same[1], int(same[2])))
        by_hand = any(re.match(r"-G|--gpus|--gres", word) for word in resources.scheduler_args)
        if resources.names_gpu or by_hand:
            return resources
        return replace(resources, gpus=Gpus(None, 1))

    def submit(self, resources: Resources, launch: str | None, job_name: str) -> Command:
        request = ["--nodes=1", "--ntasks=1", *_options(resources, job_name)]
        if launch == "srun":
            return ("srun", *request, *RUN_JOB)
        return ("sbatch", *request, "--no-requeue", "--output=log", "--open-mode=append", "job.sh")

    def submit_script(self, resources: Resources, job_name: str, path: str) -> Command:
        return ("sbatch", *_options(resources, job_name), "--no-requeue", path)

    def account_directive(self, account: str) -> list[str]:
        return [f"#SBATCH --account={shell.word(account)}"]

    def as_spelt_here(self, resources: Resources, ask: Ask) -> Resources:
        gpus = resources.gpus
        if not (gpus and gpus.kind and gpus.number):
            return resources
        query = ("sinfo", "--noheader", *_clusters(resources.scheduler_args), "--format=%G")
        kinds = slurm_gpus.kinds(ask((*_UNFILTERED, *query)).text)
        return replace(resources, gpus=gpus._replace(kind=as_spelt(gpus.kind, kinds)))

    def gpus(self, ask: Ask) -> list[Offer]:
        answer = ask((*_UNFILTERED, *slurm_gpus.QUERY))
        if answer.status:
            raise self._silent(answer)
        return slurm_gpus.parse(answer.text)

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

    def jobs(
        self, user: str, names: Sequence[str], arguments: Command, ask: Ask
    ) -> list[Job] | None:
        columns = _format("%i", "%j", "%T", "%B", "%S", "%P", "%r")
        query = ("squeue", "--noheader", "--all", "--states=all", f"--name={','.join(names)}")
        answer = ask((*_UNFILTERED, *query, f"--user={user}", *_clusters(arguments), columns))
        return None if answer.status else [_job(*row) for row in _rows(answer, 7)]

    def submitted_id(self, output: str) -> str | None:
        found = re.search(r"(?:Submitted batch|srun:) job (\d+)", output)
        return found[1] if found else None

    def job_by_id(self, id: str, folder: str, arguments: Command, ask: Ask) -> Job | None:
        record = ask((*_UNFILTERED, "scontrol", *_clusters(arguments), "show", "job", id)).text
        if not re.search(rf"^ *WorkDir=.*{re.escape(folder)}$", record, re.M):
            return None
        facts = dict(re.findall(r"(?<!\S)(\w+)=(\S*)", record))
        keys = ("JobName", "JobState", "BatchHost", "StartTime", "Partition", "Reason")
        return _job(id, *(facts.get(key, "") for key in keys))

    def cancel(self, job: Job, arguments: Command) -> Command:
        return (*_UNFILTERED, "scancel", *_clusters(arguments), job.id)

    def offers(self, ask: Ask) -> str:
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


def _job(id: str, name: str, state: str, node: str, start: str, partition: str, why: str) -> Job:
    if state in _QUEUED:
        never = _look_up(_NEVER, why)
        words = never or _look_up(_WAITS, why) or "Slurm is keeping it waiting"
        return Job(
            id,
            name,
            State.QUEUED,
            waiting_for=words if why == "None" else f"{words} ({why})",
            # With several partitions, the reason is that of only one.
            hopeless=never is not None and "," not in partition,
            expected_start=float(start) if start.isdecimal() else None,
        )
    host = None if node in ("", "n/a") else node
    if state in _ENDINGS or state == "COMPLETING":
        leaving = state == "COMPLETING"
        return Job(id, name, State.ENDED, host, leaving=leaving, ending=_ENDINGS.get(state))
    return Job(id, name, State.RUNNING, host)  # a state that we do not know is not final


def _look_up(reasons: dict[str, str], reason: str) -> str | None:
    return next((words for key, words in reasons.items() if re.fullmatch(key, reason)), None)


def _format(*columns: str) -> str:
    return "--format=" + _SEPARATOR.join([_MARK, *columns])


def _rows(answer: Answer, columns: int) -> list[list[str]]:
    lines = (line.partition(_MARK + _SEPARATOR)[2] for line in answer.text.splitlines())
    rows = (line.rstrip().split(_SEPARATOR, columns - 1) for line in lines)
    return [row for row in rows if len(row) == columns]


def _clusters(arguments: Command) -> Command:
    """A job that was sent to another cluster with -M is found only with the same option."""
    chosen = re.search(r"(?:^|\0)(?:-M\0?|--clusters?[=\0])([^\0]+)", "\0".join(arguments))
    return (f"--clusters={chosen[1]}",) if chosen else ()


def _clock(seconds: int) -> str:
    days, hours = divmod(seconds // 3600, 24)
    return f"{f'{days}-' if days else ''}{hours:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
