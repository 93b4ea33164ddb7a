"""A Slurm job, from inside."""

import re
from typing import List, Mapping

from .current import CurrentJob, GpuGrant, Limits, parse_limit

_GPU_LISTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


class SlurmJob(CurrentJob):
    scheduler = "slurm"
    id_variable = "SLURM_JOB_ID"
    cluster_variable = "SLURM_CLUSTER_NAME"
    node_variable = "SLURMD_NODENAME"
    # Filters that a user has exported could make scancel do nothing.
    shell_prelude = 'unset "${!SCANCEL_@}"; export SLURM_TIME_FORMAT=%s'

    @classmethod
    def gpu_grant(cls, environ: Mapping[str, str]) -> GpuGrant:
        signs_of_a_gpu = ("CUDA_VISIBLE_DEVICES", "SLURM_GPUS_ON_NODE", *_GPU_LISTS)
        return GpuGrant(
            none=cls.is_in(environ) and not any(name in environ for name in signs_of_a_gpu),
            some=any(map(environ.get, _GPU_LISTS)),
            shared="SLURM_SHARDS_ON_NODE" in environ,
        )

    def limits(self) -> Limits:
        return parse_limits(self._ask("scontrol", "show", "job", self.id), self.environ)

    def cancel_command(self) -> List[str]:
        task = [self.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK")]
        return ["scancel", "_".join(task) if all(task) else self.id]

    def cgroup_pattern(self) -> str:
        # Newer versions name it by another id, but it is still the parent of the steps.
        return super().cgroup_pattern() + r"|slurmstepd\.scope/(?!job_)[^/]+(?=/step_)"


def parse_limits(record: str, environ: Mapping[str, str]) -> Limits:
    """Reads what `scontrol show job` printed, and the job's variables."""

    def number(name: str) -> int:
        text = environ.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    time = parse_limit(record, "TimeLimit")
    end = re.search(r"\bEndTime=(\d+)\s", record)
    # Slurm gives a job with no limit an end a year away.
    ends_at = 0 if "TimeLimit=UNLIMITED" in record else end and int(end.group(1))
    cpus = number("CPUS_ON_NODE")
    megabytes = (
        number("MEM_PER_NODE")
        or number("MEM_PER_CPU") * cpus
        or number("MEM_PER_GPU") * number("GPUS_ON_NODE")
    )
    ends_at = number("JOB_END_TIME") if ends_at is None else ends_at
    return Limits(
        time, ends_at or None, cpus or None, megabytes * 2**20 or None, "TimeLimit=" in record
    )
