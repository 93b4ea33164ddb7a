"""The process that talks to the GPU driver: for each line that it reads, it prints one report.

It is a process of its own because a driver call can hang for good. `reader.GpuReader` runs it.
"""

import json
import os
import signal
import sys
from typing import List, Mapping, Optional

from ..job import gpu_grant
from .detect import find_vendor
from .holders import HolderLookup, unattributed_memory
from .model import GpuIdentity, Problem, Reading
from .report import Gpu, Report, has_failed, make_report
from .retry import BackgroundRetry
from .vendor import Vendor

# The fields of a reading that only the sampler itself uses.
_NOT_IN_JSON = ("reserve_at_most", "compute_processes", "graphics_processes", "utilization_by_pid")


class Sampler:
    """Makes reports from a vendor's readings, adding whose processes hold the memory.

    While the driver fails, it looks for the job's GPUs again now and then.
    """

    def __init__(self, vendor: Vendor, environ: Mapping[str, str]) -> None:
        self._granted_a_share = gpu_grant(environ).shared
        self._retry = BackgroundRetry(lambda: find_vendor(environ))
        self._use(vendor)

    def sample(self) -> Report:
        fresh = self._retry.take_result()
        if fresh and self._should_replace_with(fresh):
            self._use(fresh)
        found, readings = self._job_gpus, self._vendor.read()
        lists = (pids for r in readings for pids in (r.compute_processes, r.graphics_processes))
        self._holders.forget_all_but(set().union(*filter(None, lists)))
        gpus = list(map(self._describe, found.gpus, readings))
        if found.may_recover or any(map(has_failed, gpus)):
            self._retry.start_if_due()
        else:
            self._retry.reset()
        problem = (
            _worst_fault(gpus, readings) or found.problem or self._vendor.taken_by_others(gpus)
        )
        facts = {"inferred": found.inferred, "driver": found.driver, "cuda": found.cuda}
        return make_report(problem, gpus=gpus, vendor=self._vendor.name, **facts)

    def _use(self, vendor: Vendor) -> None:
        self._vendor, self._job_gpus = vendor, vendor.job_gpus()
        self._holders = HolderLookup(vendor.compute_library)

    def _should_replace_with(self, fresh: Vendor) -> bool:
        """Whether to use the vendor that a retry has made.

        GPUs that were once found for certain stay the job's. When a card drops out the rest are
        numbered anew, and the job's number may be another's.
        """
        old, new = self._job_gpus, fresh.job_gpus()
        return old.may_recover or (new.gpus == old.gpus and not new.may_recover)

    def _describe(self, gpu: GpuIdentity, reading: Reading) -> Gpu:
        holders = self._holders.describe(reading)
        given_a_share = self._granted_a_share or self._job_gpus.shared
        return {
            **gpu._asdict(),
            **{key: value for key, value in reading._asdict().items() if key not in _NOT_IN_JSON},
            "fault": reading.fault and reading.fault.cause,
            "memory_unattributed": unattributed_memory(reading),
            "shared": given_a_share or any(h["kind"] == "others" for h in holders or ()),
            "holders": holders,
        }


def _worst_fault(gpus: List[Gpu], readings: List[Reading]) -> Optional[Problem]:
    """The fault of the first GPU that cannot be read, or else the first fault of any."""
    failed = [reading for gpu, reading in zip(gpus, readings) if has_failed(gpu)]
    return next((reading.fault for reading in failed + readings if reading.fault), None)


def main() -> None:
    """The process's entry point, which `child.command` calls."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a scheduler's, so no traceback in the log
    # Driver libraries print, so keep the real standard output to ourselves.
    with os.fdopen(os.dup(1), "w") as reports:
        os.dup2(2, 1)
        sampler = Sampler(find_vendor(os.environ), os.environ)
        for _ in sys.stdin:
            reports.write(json.dumps(sampler.sample()) + "\n")
            reports.flush()
