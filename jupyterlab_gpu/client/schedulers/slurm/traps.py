"""Recognises the set-ups of Slurm that catch its users out."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..gpu_pools import GpuPool, would_starve_gpus
from ..inventory import Trap
from ..resources import Resources
from ..traps import ask_for_share, starved_gpus, whole_nodes
from .partitions import Config, Partition

_SHOW_INVALID_ACCOUNT = ((23, 11), (24, 5))
# Of sbatch's and srun's variables, those that change what a job gets or where it runs.
_ALTERS_A_REQUEST = re.compile(
    r"SBATCH_\w+|SLURM_(ACCOUNT|CLUSTERS|CONSTRAINT|DEPENDENCY|EXCLUSIVE|EXPORT_ENV|GPUS\w*|GRES\w*"
    r"|HINT|MEM_PER_\w+|CPUS_PER_\w+|NTASKS\w*|PARTITION|QOS|RESERVATION|TIMELIMIT)"
)


def traps_of_accounting(config: Config) -> Iterator[Trap]:
    if config.values and not config.has_database:
        meaning = "Slurm keeps no accounts here, so it soon forgets why a job ended."
        advice = "If a job vanishes while you are away, see its log with 'gpunb logs'."
        if config.version in _SHOW_INVALID_ACCOUNT:
            meaning += " This version also shows a healthy job as InvalidAccount for a while."
            advice += " Do not cancel a job for InvalidAccount: gpunb waits, and it starts."
        yield Trap("accounting", meaning, advice)


def traps_of_sharing(config: Config) -> Iterator[Trap]:
    """Those for a job that shares its node."""
    if not config.values:
        return
    has_cgroups = "cgroup" in config.text("TaskPlugin")

    def lacks(constraint: str) -> bool:
        """Some versions do not print cgroup.conf, and then nothing is claimed."""
        return not has_cgroups or config.text(constraint) == "no"

    if lacks("ConstrainRAMSpace") and "overmemorykill" not in config.names("JobAcctGatherParams"):
        yield Trap(
            "memory",
            "No cgroup holds a job to its --mem, so another job can get your kernel killed.",
            "Ask for the memory that you use, and watch it in the sidebar.",
        )
    if lacks("ConstrainDevices") and "gpu" in config.names("GresTypes"):
        yield Trap(
            "devices",
            "No cgroup keeps a job to its own GPUs. Only CUDA_VISIBLE_DEVICES does, or on AMD's "
            "cards ROCR_VISIBLE_DEVICES.",
            "Never set that in code or a start-up file. Choose among your GPUs with %gpuselect.",
        )


def traps_of_partition(
    partition: Partition, resources: Resources, pool: GpuPool | None
) -> Iterator[Trap]:
    """`pool` has the GPUs that the job would get there."""
    if partition.gives_whole_nodes:
        yield whole_nodes("partition", partition.name)
    elif pool and resources.gpus and resources.gpus.number:
        yield from _traps_of_defaults(partition, resources, resources.gpus.number, pool)
    modes = partition.names("PreemptMode")
    if "suspend" in modes or ("gang" in modes and "FORCE" in partition.text("OverSubscribe")):
        yield Trap(
            "suspension",
            f"Slurm may suspend a job in {partition.name} while another runs. Its notebook then "
            "does not answer.",
            "Wait while 'gpunb list' says suspended, or choose another partition.",
        )


def traps_of_variables(names: list[str]) -> Iterator[Trap]:
    """`names` are those of the login shell's variables. Their values might be private."""
    if found := sorted(filter(_ALTERS_A_REQUEST.fullmatch, names)):
        yield Trap(
            "variables",
            f"Your login shell sets {', '.join(found)}. Slurm adds that to each request, unless an "
            "option says otherwise, and gpunb does not show it.",
            "If that is not meant, unset it in your start-up files there.",
        )


def _traps_of_defaults(
    partition: Partition, resources: Resources, gpus: int, pool: GpuPool
) -> Iterator[Trap]:
    cpus = resources.cpus or (partition.setting("DefCpuPerGPU") or 0) * gpus or 1
    memory = resources.mem or (partition.setting("DefMemPerGPU") or 0) * gpus
    memory = memory or partition.memory("Def", cpus) or 0
    if not partition.config.counts_memory:
        pool = replace(pool, memory_each=None)
    if not (resources.cpus and resources.mem) and would_starve_gpus(gpus, cpus, memory or None):
        yield starved_gpus(partition.name, cpus, memory, pool, gpus)
    elif not memory and partition.config.counts_memory and (pool.per_node or 0) > gpus:
        meaning = f"In {partition.name} a job with no --mem takes, and waits for, all of a node's."
        yield Trap("defaults", meaning, ask_for_share(pool, gpus))
