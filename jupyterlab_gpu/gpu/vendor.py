"""The interface between the sampler and one make of GPU.

To add a vendor, implement it in a folder beside nvidia/, and choose it in `detect.find_vendor`.
docs/architecture.md lists what else a vendor needs.
"""

import abc
from typing import List, Optional

from .model import JobGpus, Problem, Reading
from .report import Gpu


class Vendor(abc.ABC):
    """Finds and reads the job's GPUs through one vendor's driver.

    It runs only in the sampler's process, so it may load the driver's libraries, and may hang.
    A missing or broken driver is reported as `JobGpus.problem`, and not raised. While the driver
    fails, another is made now and then, in a second thread, as this one goes on being read.
    """

    #: The `vendor` of the status JSON.
    name: str
    #: Part of the file name of the library that every process which computes on these GPUs loads.
    compute_library: str

    @abc.abstractmethod
    def job_gpus(self) -> JobGpus:
        """The job's GPUs and the driver's versions, which are the same at every call."""

    @abc.abstractmethod
    def read(self) -> List[Reading]:
        """A new reading of each of the job's GPUs, in the same order."""

    def taken_by_others(self, gpus: List[Gpu]) -> Optional[Problem]:
        """The problem, if other people leave the job none of these, its GPUs as just reported."""
        return None
