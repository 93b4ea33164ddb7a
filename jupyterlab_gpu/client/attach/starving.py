"""Says how many cores and how much RAM a job has, and whether that is too little for its GPUs."""

from ...record.snapshot import Record
from ..schedulers.gpu_pools import LEAST_CORES, LEAST_MEBIBYTES
from ..sessions.session import scheduler_of
from ..units import format_size

# What to suggest for each GPU.
_USUAL_CORES, _USUAL_MEBIBYTES = 4, 16384


def cores_and_memory(cpus: int | None, memory: int | None) -> str:
    """Whichever of the two is known, in words. `memory` is in bytes."""
    cores = cpus and f"{cpus} core{'s' * (cpus != 1)}"
    ram = memory and f"{format_size(memory // 2**20)} of RAM"
    return " and ".join(each for each in (cores, ram) if each)


def starved_gpus(record: Record) -> str | None:
    """A warning, with the options that ask for more, if the job is too small to feed its GPUs."""
    ready = record.ready
    if not (ready and ready.gpu_count and scheduler_of(record).allots_cores_and_memory):
        return None
    gpus = ready.gpu_count
    cpus = ready.cpus if ready.cpus and ready.cpus < LEAST_CORES * gpus else None
    is_small = ready.memory and ready.memory < LEAST_MEBIBYTES * gpus * 2**20
    memory = ready.memory if is_small else None
    if not (cpus or memory):
        return None
    options = [f"--cpus {_USUAL_CORES * gpus}"] if cpus else []
    options += [f"--mem {format_size(_USUAL_MEBIBYTES * gpus)}"] if memory else []
    return (
        f"The job has only {cores_and_memory(cpus, memory)}, which may starve its "
        f"{'GPU' if gpus == 1 else f'{gpus} GPUs'}. Ask for more with: {' '.join(options)}"
    )
