"""Samples the job's GPUs."""

import os
import threading
from typing import Dict, Optional, Sequence

from ...gpu.reader import has_answered
from ...gpu.report import Report
from ...job import gpu_grant
from ...job.current import CurrentJob
from ...job.usage import ProcessTree
from ...record.contents import Description
from ...record.usage import Usage
from .card import CardSamples
from .gpu_source import GpuSource, environment_of_work, has_no_gpu
from .own_load import Ownership, own_load, ownership_of
from .pace import Pace

_BUDGET = 0.001
_DRIVER_SECONDS = 5
_NONE_USED = "No GPU was named as this job's, and none of its processes was seen on one."


class GpuWatch:
    """Keeps the job's load on each GPU. One thread samples, and any may ask for the figures."""

    def __init__(self, description: Description, job: Optional[CurrentJob]) -> None:
        self.pace = Pace(_BUDGET)
        #: Once this is known, there is no more to sample.
        self.has_none = False
        self._description, self._job = description, job
        self._source: Optional[GpuSource] = None
        self._ownership = Ownership(given=False, alone=False)
        self._is_shared = self._is_closed = False
        self._work: Optional[ProcessTree] = None
        self._age = 0.0
        self._lock = threading.Lock()  # never held during a read, which can hang
        self._cards: Dict[object, CardSamples] = {}
        self._problem: Optional[str] = None

    def read_from(self, source: GpuSource, is_shared: bool) -> None:
        """Sets the source. One that `is_shared` with the idle clock stays open with no GPUs too."""
        self._ownership = ownership_of(self._description, os.environ, source.environ)
        self._source, self._is_shared = source, is_shared

    def read_as_the_work_would(self) -> None:
        """Reads them once a batch job's command, or a shell, has loaded its environment."""
        self._work = ProcessTree(os.getpid())

    def close(self, age: float) -> None:
        with self._lock:
            self._is_closed = True
            for card in self._cards.values():
                card.extend(self.pace.start_of_stretch(0, age), age)
        if self._source:
            self._source.close()

    def sample(self, age: float) -> None:
        start, self._age = self.pace.start_of_stretch(self._age, age), age
        report = self._read()
        if report and not self._is_closed:
            self._add(start, age, report)
        if self._source and self.has_none and not self._is_shared:
            self._source.close()
        self.pace.note_sample(self._source.cpu_seconds() if self._source else 0)

    def added_to(self, used: Usage) -> Usage:
        with self._lock:
            gpus = [card.usage(used.seconds) for card in self._cards.values() if card.is_the_jobs]
            is_known = self._cards or self.has_none
            return used._replace(gpus=gpus if is_known else None, gpu_problem=self._problem)

    def _read(self) -> Optional[Report]:
        if self._work and not self._source:
            environ = environment_of_work(self._work.processes())
            if environ:
                self.read_from(GpuSource(environ, quiet=True), is_shared=False)
        if not self._source or self._is_closed:
            return None
        self.has_none = not self._cards and has_no_gpu(self._source.environ)
        try:
            return None if self.has_none else self._source.read(_DRIVER_SECONDS)
        except (OSError, RuntimeError):  # at the limit on processes
            return None

    def _add(self, start: float, end: float, report: Report) -> None:
        loads = [own_load(gpu, self._ownership, self._is_the_jobs) for gpu in report["gpus"]]
        with self._lock:
            for gpu, load in zip(report["gpus"], loads):
                identity = gpu["uuid"], gpu["smi_index"], gpu["cuda_index"]
                if identity not in self._cards:
                    self._cards[identity] = CardSamples(gpu, self._ownership.given)
                self._cards[identity].add(start, end, gpu, load)
            are_anyones = self._cards and not any(c.is_the_jobs for c in self._cards.values())
            self._problem = _NONE_USED if are_anyones else report["problem"]
        if has_answered(report) and not self._cards:
            self.has_none = not (self._description.asked.wants_gpu or gpu_grant(os.environ).some)

    def _is_the_jobs(self, lineage: Sequence[int]) -> bool:
        """Whether a process descends from the supervisor, or is one of the scheduler's steps."""
        return os.getpid() in lineage or bool(
            self._job and any(map(self._job.has_process, lineage))
        )
