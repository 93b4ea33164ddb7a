"""The process that talks to the driver: for each line that it reads, it prints one report."""

import json
import os
import sys
from typing import Any, Dict, Mapping

from . import cuda
from .assignment import assign
from .holders import Holders
from .model import Assigned
from .nvml import Nvml, Reading
from .report import Report, report


class Sampler:
    def __init__(self, environ: Mapping[str, str]) -> None:
        view = cuda.ask()
        self._nvml = Nvml()
        self._assignment = assign(environ, view, self._nvml.inventory)
        self._holders = Holders()
        self._under_mps = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE" in environ
        self._given_a_share = self._under_mps or "SLURM_SHARDS_ON_NODE" in environ

    def sample(self) -> Report:
        gpus, inferred, problem = self._assignment
        readings = [self._nvml.read(gpu.device, self._under_mps) for gpu in gpus]
        lists = (pids for each in readings for pids in (each.processes, each.renderers) if pids)
        self._holders.forget_all_but(set().union(*lists))
        described, found = list(map(self._describe, gpus, readings)), self._nvml.inventory
        return report(
            problem, gpus=described, inferred=inferred, driver=found.driver, cuda=found.cuda
        )

    def _describe(self, gpu: Assigned, reading: Reading) -> Dict[str, Any]:
        device, readings = gpu.device, reading._asdict()
        processes, renderers = readings.pop("processes"), readings.pop("renderers") or {}
        holders = None if processes is None else self._holders.of(processes, renderers)
        return {
            "cuda_index": gpu.cuda_index,
            "uuid": device.uuid,
            "name": device.name,
            "smi_index": device.smi_index,
            "mig_profile": device.mig and (device.mig.profile or "unknown"),
            **readings,
            "shared": self._given_a_share or any(h["kind"] == "others" for h in holders or ()),
            "holders": holders,
        }


def main() -> None:
    # Driver libraries print, so keep the real standard output to ourselves.
    with os.fdopen(os.dup(1), "w") as reports:
        os.dup2(2, 1)
        sampler = Sampler(os.environ)
        for _ in sys.stdin:
            reports.write(json.dumps(sampler.sample()) + "\n")
            reports.flush()
