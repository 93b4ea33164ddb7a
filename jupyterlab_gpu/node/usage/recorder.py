"""Runs the threads that sample the job, and keeps their figures in its record."""

import contextlib
import threading
import time
from typing import Optional

from ...job.current import CurrentJob
from ...record.folder import Folder
from ...record.usage import Usage
from ..threads import keep_running
from .gpu_watch import GpuWatch
from .node_watch import NodeWatch
from .series import step_for

_FIRST_PAUSE_SECONDS = 0.5
_LAST_SAMPLE_SECONDS = 0.2
# The figures are written down each tenth of the job's age, within these limits.
_SOONEST_WRITE_SECONDS, _LATEST_WRITE_SECONDS = 2, 30


class Recorder:
    """Samples the node and the GPUs on a thread each, so a driver that hangs holds up only one."""

    def __init__(self, folder: Folder, job: Optional[CurrentJob]) -> None:
        self.gpus = GpuWatch(folder.description, job)
        self._node = NodeWatch(job)
        self._folder = folder
        self._node_count = job.node_count if job else 1
        self._began = time.monotonic()
        self._has_begun = False
        self._ending, self._ended = threading.Event(), threading.Event()
        self._written_at, self._writes = 0.0, 0

    def start(self) -> None:
        with contextlib.suppress(RuntimeError):  # at the limit on processes
            keep_running("The sampling of cores and RAM", self._sample_node)
            keep_running("The sampling of GPUs", self._sample_gpus)

    def finish(self) -> None:
        self._ending.set()
        self.gpus.close(self._age())
        self._ended.wait(_LAST_SAMPLE_SECONDS)
        if self._has_begun:
            with contextlib.suppress(OSError):
                self._folder.write_usage(self._node.with_peak_between_samples(self._usage()))

    def _sample_node(self) -> None:
        with contextlib.suppress(OSError):
            self._folder.set_space_aside_for_usage()
        self._has_begun, pause = True, _FIRST_PAUSE_SECONDS
        while not self._ending.wait(pause):
            self._node.sample(self._age())
            self._write_if_due()
            pause = self._node.pace.next_pause(self._age())
        self._node.sample_after_work(self._age())
        self._ended.set()

    def _sample_gpus(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not (self.gpus.has_none or self._ending.wait(pause)):
            self.gpus.sample(self._age())
            pause = self.gpus.pace.next_pause(self._age())

    def _write_if_due(self) -> None:
        age = self._age()
        wait = min(max(age / 10, _SOONEST_WRITE_SECONDS), _LATEST_WRITE_SECONDS)
        if age - self._written_at >= wait and not self._ending.is_set():
            self._written_at = age
            with contextlib.suppress(OSError):
                self._folder.write_usage_so_far(self._writes + 1, self._usage())
                self._writes += 1

    def _age(self) -> float:
        return time.monotonic() - self._began

    def _usage(self) -> Usage:
        age = self._age()
        used = Usage(round(age, 3), step_for(round(age, 3)), self._node_count)
        return self.gpus.added_to(self._node.added_to(used))
