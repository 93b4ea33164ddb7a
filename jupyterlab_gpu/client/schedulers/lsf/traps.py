"""Recognises the set-ups of LSF that catch its users out."""

from collections.abc import Iterator

from ...units import format_duration
from ..inventory import Trap
from ..options import Option
from ..resources import Resources
from .bqueues import QueueRules
from .cluster import Cluster
from .configuration import Configuration
from .gpu_request import asks_for_gpus, gpu_keys
from .options import values_of

_SHORT_SECONDS = 3600


def traps_of_gpus(options: list[Option], queue: QueueRules, site: Configuration) -> Iterator[Trap]:
    """`options` are those that bsub would get."""
    if not asks_for_gpus(options):
        return
    if not site.is_ibm_lsf:
        yield Trap(
            "devices",
            "This scheduler counts GPUs, but does not say which cards are a job's. Unless the site "
            "sets CUDA_VISIBLE_DEVICES, your job sees other people's too.",
            "Check with %gpuinfo, and choose an idle card with %gpuselect.",
        )
    if not (asked := values_of(options, "-gpu")):
        return
    keys = gpu_keys([site.settings.get("LSB_GPU_REQ", ""), queue.gpu_defaults, *asked])
    if keys.get("mode") == "exclusive_process" and not keys.get("mps", "").startswith(("y", "per")):
        yield Trap(
            "gpu-mode",
            "The job's GPUs will be in exclusive-process mode, so only one kernel at a time can "
            "use each.",
            "For several, add --scheduler-arg=-gpu --scheduler-arg=mode=shared:j_exclusive=yes.",
        )
    elif keys.get("mode") != "exclusive_process" and keys.get("j_exclusive") != "yes":
        yield Trap(
            "shared-gpus",
            "LSF may put other people's jobs on the same GPUs, where they take memory and time.",
            "If the site allows it, add --scheduler-arg=-gpu --scheduler-arg=j_exclusive=yes.",
        )


def traps_of_queue(
    resources: Resources, queue: QueueRules, cluster: Cluster, site: Configuration
) -> Iterator[Trap]:
    default, most = queue.default_time, queue.time_limit
    if not resources.time and default and default <= _SHORT_SECONDS and default != most:
        meaning = f"In {queue.name} a job with no --time ends after {format_duration(default)}."
        yield Trap("defaults", meaning, "Ask for the time that you need, here or in the profile.")
    if queue.is_rerunnable and not site.is_ibm_lsf:
        yield Trap(
            "rerun",
            f"The queue {queue.name} runs a job again if its host fails, and bsub cannot say no.",
            "Make batch jobs safe to run twice, or choose another queue.",
        )
    speeds = {host.speed for host in cluster.hosts.values()} - {None, "-"}
    if len(speeds) > 1 and not site.is_on("ABS_RUNLIMIT"):
        yield Trap(
            "time",
            "LSF scales a time limit by each host's CPU factor here, so a job on a fast host ends "
            "sooner than --time says.",
            "Ask for more than you need.",
        )


def traps_of_memory(site: Configuration) -> Iterator[Trap]:
    has_cgroups = "memory" in site.settings.get("LSB_RESOURCE_ENFORCE", "").lower()
    if not (has_cgroups or site.is_on("LSB_JOB_MEMLIMIT") or site.is_on("LSB_MEMLIMIT_ENFORCE")):
        yield Trap(
            "memory",
            "Nothing holds a job to its --mem, so another job can get your kernel killed.",
            "Ask for the memory that you use, and watch it in the sidebar.",
        )
