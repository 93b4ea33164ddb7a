"""The process that talks to the GPU driver: for each line that it reads, it prints one report.

It is a process of its own because a driver call can hang for good. `reader.GpuReader` runs it.
"""

import json
import os
import sys
from typing import Mapping

from ..job import gpu_grant
from .detect import find_vendor
from .holders import HolderLookup
from .model import GpuIdentity, Reading
from .report import Gpu, Report, make_report
from .vendor import Vendor


class Sampler:
    """Makes reports from a vendor's readings, adding whose processes hold the memory."""

    def __init__(self, vendor: Vendor, environ: Mapping[str, str]) -> None:
        self._vendor = vendor
        self._job_gpus = vendor.job_gpus()
        self._holders = HolderLookup(vendor.compute_library)
        self._given_a_share = self._job_gpus.shared or gpu_grant(environ).shared

    def sample(self) -> Report:
        found, readings = self._job_gpus, self._vendor.read()
        lists = (pids for r in readings for pids in (r.compute_processes, r.graphics_processes))
        self._holders.forget_all_but(set().union(*filter(None, lists)))
        gpus = list(map(self._describe, found.gpus, readings))
        facts = {"inferred": found.inferred, "driver": found.driver, "cuda": found.cuda}
        return make_report(found.problem, gpus=gpus, vendor=self._vendor.name, **facts)

    def _describe(self, gpu: GpuIdentity, reading: Reading) -> Gpu:
        fields = reading._asdict()
        compute, graphics = fields.pop("compute_processes"), fields.pop("graphics_processes") or {}
        fields.pop("utilization_by_pid")
        fields["fault"] = reading.fault and reading.fault.cause
        holders = None if compute is None else self._holders.describe(compute, graphics)
        return {
            **gpu._asdict(),
            **fields,
            "shared": self._given_a_share or any(h["kind"] == "others" for h in holders or ()),
            "holders": holders,
        }


def main() -> None:
    """The process's entry point, which `child.command` calls."""
    # Driver libraries print, so keep the real standard output to ourselves.
    with os.fdopen(os.dup(1), "w") as reports:
        os.dup2(2, 1)
        sampler = Sampler(find_vendor(os.environ), os.environ)
        for _ in sys.stdin:
            reports.write(json.dumps(sampler.sample()) + "\n")
            reports.flush()
