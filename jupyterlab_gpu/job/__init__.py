"""The scheduler's job, as a process inside it sees it. This file is the registry of schedulers."""

import socket
from typing import Dict, Mapping, Optional, Type

from .current import CurrentJob, GpuGrant
from .gridengine import GridEngineJob
from .lsf import LsfJob
from .pbs import PbsJob
from .slurm import SlurmJob

JOB_TYPES: Dict[str, Type[CurrentJob]] = {
    kind.scheduler: kind for kind in (SlurmJob, GridEngineJob, PbsJob, LsfJob)
}


def find(environ: Mapping[str, str], scheduler: Optional[str] = None) -> Optional[CurrentJob]:
    """The job that these variables belong to: under that scheduler, or else under any."""
    for name, kind in JOB_TYPES.items():
        if scheduler in (None, name) and kind.is_in(environ):
            return kind(environ)
    return None


def gpu_grant(environ: Mapping[str, str]) -> GpuGrant:
    """What any scheduler's variables say of the job's GPUs."""
    return next(filter(any, (kind.gpu_grant(environ) for kind in JOB_TYPES.values())), GpuGrant())


def node_name(job: Optional[CurrentJob]) -> str:
    """This machine's short name, as the scheduler has it if there is one."""
    return (job and job.node) or socket.gethostname().partition(".")[0]
