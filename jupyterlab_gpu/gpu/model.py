"""What a vendor's code tells the sampler about the job's GPUs.

Most fields are keys of the status JSON in docs/sidebar.md, which is why some have NVIDIA's names.
"""

from typing import Dict, List, NamedTuple, Optional

MemoryByPid = Dict[int, Optional[int]]


class Problem(NamedTuple):
    """Something that is wrong, and what to do about it, as the user reads them."""

    cause: str
    advice: str

    @classmethod
    def from_warning(cls, warning: str) -> "Problem":
        """Splits a warning into its cause and its last sentence, which is the advice."""
        cause, _, advice = warning.rpartition(". ")
        return cls(f"{cause}.", advice)


class GpuIdentity(NamedTuple):
    """The numbers and names of one GPU, which is a whole card or a slice of one."""

    cuda_index: Optional[int]  # the N of cuda:N in the user's code; None if that cannot see it
    uuid: Optional[str]
    name: Optional[str]
    smi_index: Optional[int]  # its card's number in the vendor's tool, such as nvidia-smi
    mig_profile: Optional[str]  # None for a whole card


class JobGpus(NamedTuple):
    """The job's GPUs in the order that the user's code sees them, and facts about them all."""

    gpus: List[GpuIdentity]
    problem: Optional[Problem]  # why there are none, or what is wrong with them
    inferred: bool  # from the environment, because the driver could not be asked
    shared: bool  # whether the driver is set to give this job only a share of each
    driver: Optional[str]  # its version
    cuda: Optional[str]  # the newest version that the driver supports
    may_recover: bool = False  # the driver failed, so a later look may find otherwise


class Reading(NamedTuple):
    """One GPU's measurements at one moment. None means that the device cannot say."""

    memory_used: Optional[int] = None
    memory_total: Optional[int] = None
    #: At most how much of `memory_used` is the driver's reserve, where it cannot be left out.
    reserve_at_most: int = 0
    utilization: Optional[int] = None
    temperature: Optional[int] = None
    power: Optional[float] = None
    power_limit: Optional[float] = None
    clock: Optional[int] = None  # of its cores, in MHz
    clock_max: Optional[int] = None
    #: The machine's `used` and `total` bytes, for a GPU that has no memory of its own.
    system_memory: Optional[Dict[str, int]] = None
    throttled: Optional[List[str]] = None
    compute_processes: Optional[MemoryByPid] = None
    graphics_processes: Optional[MemoryByPid] = None
    utilization_by_pid: Optional[Dict[int, int]] = None  # a pid that is left out is unknown
    lost: bool = False
    fault: Optional[Problem] = None  # such as being lost, or an uncorrectable memory error


def bare_uuid(uuid: Optional[str]) -> Optional[str]:
    """The UUID as CUDA gives it, without NVML's GPU- or MIG-. A Jetson's has neither."""
    return uuid[4:] if uuid and uuid.startswith(("GPU-", "MIG-")) else uuid
