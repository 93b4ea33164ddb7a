"""The words for traps that several schedulers set."""

from ..units import format_size
from .gpu_pools import GpuPool
from .inventory import Trap


def whole_nodes(kind: str, name: str) -> Trap:
    """`kind` is the scheduler's word for a partition."""
    return Trap(
        "whole-node",
        f"The {kind} {name} gives each job whole nodes. You wait for an empty one, and may be "
        "billed for every GPU in it.",
        f"Use all of its GPUs, or choose a shared {kind} if there is one.",
    )


def starved_gpus(place: str, cpus: int, mebibytes: int | None, pool: GpuPool, gpus: int) -> Trap:
    gets = f"{cpus} core{'s' * (cpus > 1)}"
    gets += f" and {format_size(mebibytes)}" if mebibytes else ""
    meaning = f"In {place} this job gets {gets}, too little to keep a GPU busy."
    return Trap("defaults", meaning, ask_for_share(pool, gpus))


def ask_for_share(pool: GpuPool, gpus: int) -> str:
    share = f"--cpus {(pool.cpus_each or 1) * gpus}"
    if gibibytes := (pool.memory_each or 0) * gpus // 1024:
        share += f" --mem {gibibytes}G"
    return f"Ask for the GPUs' share of their node, here or in the profile: {share}"
