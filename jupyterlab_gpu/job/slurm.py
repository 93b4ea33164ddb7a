"""A Slurm job, from inside."""

import os
import re
from typing import Dict, List, Mapping, Optional

from .current import DEVICE_VARIABLES, CurrentJob, GpuGrant, Limits, parse_limit

_GPU_LISTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")
_SIGNS_OF_A_GPU = (*DEVICE_VARIABLES, "SLURM_GPUS_ON_NODE", *_GPU_LISTS)

# Whose a node's cards are: Slurm's to hand out, this job's with the whole node, or any job's there.
_SLURMS, _THIS_JOBS, _ANY_JOBS = "slurms", "this-jobs", "any-jobs"


class SlurmJob(CurrentJob):
    scheduler = "slurm"
    id_variable = "SLURM_JOB_ID"
    cluster_variable = "SLURM_CLUSTER_NAME"
    node_variable = "SLURMD_NODENAME"
    folder_variables = ("SLURM_SUBMIT_DIR",)
    node_count_variable = "SLURM_JOB_NUM_NODES"
    # Filters that a user has exported could make scancel do nothing.
    shell_prelude = 'unset "${!SCANCEL_@}"; export SLURM_TIME_FORMAT=%s'

    @classmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        if cls.is_in(environ) and not _has_sign_of_a_gpu(environ):
            owner = cls(environ)._card_owner() or _SLURMS
            return GpuGrant(
                none=owner == _SLURMS, unnamed_by="Slurm" if owner == _ANY_JOBS else None
            )
        return GpuGrant(
            some=any(map(environ.get, _GPU_LISTS)), shared="SLURM_SHARDS_ON_NODE" in environ
        )

    def variables_for_children(self) -> Dict[str, str]:
        return {} if _has_sign_of_a_gpu(self.environ) else self._card_owner_variables()

    def limits(self) -> Limits:
        return parse_limits(self._ask("scontrol", "show", "job", self.id), self.environ)

    def is_being_ended(self) -> bool:
        """With cgroups, a cancellation reaches the script alone, just as `--signal=B:TERM` does."""
        state = re.search(r"\bJobState=(\w+)", self._ask("scontrol", "show", "job", self.id))
        return state is not None and state.group(1) not in ("RUNNING", "SIGNALING")

    def cancel_command(self) -> List[str]:
        task = [self.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK")]
        return ["scancel", "_".join(task) if all(task) else self.id]

    def cancel_by_name_command(self, name: str) -> List[str]:
        return ["scancel", f"--user={os.getuid()}", f"--name={name}"]

    def cgroup_pattern(self) -> str:
        # Newer versions name it by another id, but it is still the parent of the steps.
        return super().cgroup_pattern() + r"|slurmstepd\.scope/(?!job_)[^/]+(?=/step_)"

    def _ask_for_card_owner(self) -> Optional[str]:
        """Reads the node's gres. With no `gpu` there, a job looks like one that asked for none."""
        if not self.node:
            return None
        return _parse_owner(self._ask("scontrol", "show", "node", self.node), self.environ)


def _has_sign_of_a_gpu(environ: Mapping[str, str]) -> bool:
    return any(name in environ for name in _SIGNS_OF_A_GPU)


def _parse_owner(record: str, environ: Mapping[str, str]) -> Optional[str]:
    """Reads what `scontrol show node` printed."""
    facts = dict(re.findall(r"\b(Gres|CPUTot|CPUEfctv)=(\S+)", record))
    if "Gres" not in facts:
        return None
    if re.search(r"(^|,)gpu\b", facts["Gres"]):
        return _SLURMS
    usable_cpus = facts.get("CPUEfctv") or facts.get("CPUTot")
    return _THIS_JOBS if environ.get("SLURM_CPUS_ON_NODE") == usable_cpus else _ANY_JOBS


def parse_limits(record: str, environ: Mapping[str, str]) -> Limits:
    """Reads what `scontrol show job` printed, and the job's variables."""

    def number(name: str) -> int:
        text = environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    def listed(name: str) -> int:
        """Mebibytes from the record, as srun sets no variable for a site's default."""
        size = re.search(rf"\b{name}=([\d.]+)([MGT])", record)
        return round(float(size.group(1)) * 2 ** (10 * "MGT".index(size.group(2)))) if size else 0

    time = parse_limit(record, "TimeLimit")
    end = re.search(r"\bEndTime=(\d+)\s", record)
    # Slurm gives a job with no limit an end a year away.
    ends_at = 0 if "TimeLimit=UNLIMITED" in record else end and int(end.group(1))
    cpus = number("CPUS_ON_NODE")
    mebibytes = (
        number("MEM_PER_NODE")
        or number("MEM_PER_CPU") * cpus
        or number("MEM_PER_GPU") * number("GPUS_ON_NODE")
        or listed("MinMemoryNode")
        or listed("MinMemoryCPU") * cpus
    )
    ends_at = number("JOB_END_TIME") if ends_at is None else ends_at
    return Limits(
        time, ends_at or None, cpus or None, mebibytes * 2**20 or None, "TimeLimit=" in record
    )
