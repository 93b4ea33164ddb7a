"""Samples the job and its GPUs in one loop for all pages, so that ten tabs cost what one does."""

import asyncio
import json
import logging
import time
from typing import Any, Dict, List, Optional, Set

from ..gpu.reader import GpuReader
from ..gpu.report import may_be_in_use
from ..job.allocation import Allocation
from .farewell import Farewell
from .futures import log_failure
from .history import History
from .kernels import KernelLookup
from .listeners import JobListeners, Port
from .out_of_memory import MemoryWatch
from .page import Page

Status = Dict[str, Any]

# With no page open, enough to draw a chart later and to know that the GPUs are unused.
_NO_PAGE_INTERVAL_SECONDS = 10.0
_FRESH_SECONDS = 1.0
# A driver without persistence mode takes seconds to wake.
_FIRST_TIMEOUT_SECONDS, _TIMEOUT_SECONDS = 10.0, 2.0


class StatusMonitor:
    """Samples at the fastest rate that any of its `pages` asks for, and sends them the status."""

    def __init__(
        self,
        allocation: Allocation,
        kernels: KernelLookup,
        memory: MemoryWatch,
        log: logging.Logger,
    ) -> None:
        self.pages: Set[Page] = set()
        self.farewell = Farewell(self.pages)
        self.history = History()
        self._allocation = allocation
        self._kernels = kernels
        self._memory = memory
        self._log = log
        self._reader = GpuReader()
        self._listeners = JobListeners(allocation.has_process)
        self._latest: Optional[Status] = None
        self._latest_at = self._used_at = 0.0
        self._sampling: "Optional[asyncio.Future[Status]]" = None
        self._timer: Optional[asyncio.TimerHandle] = None
        self._closed = False

    async def status(self) -> Status:
        """The latest status if it is under a second old, or else a new one."""
        if self._latest and time.monotonic() - self._latest_at < _FRESH_SECONDS:
            return self._latest
        return await asyncio.shield(self.sample_now())

    def sample_now(self) -> "asyncio.Future[Status]":
        """Takes a sample, or joins the one under way. The first call starts the loop."""
        if self._sampling is None or self._sampling.done():
            if self._timer:
                self._timer.cancel()
            self._sampling = asyncio.ensure_future(self._sample())
            log_failure(self._sampling, self._log, "The GPUs could not be sampled.")
        return self._sampling

    def close(self) -> None:
        self._closed = True
        if self._timer:
            self._timer.cancel()
        self._reader.close()

    async def _sample(self) -> Status:
        """Takes one sample, sends it to the pages, and schedules the next."""
        loop, began = asyncio.get_event_loop(), time.monotonic()
        try:
            status = await loop.run_in_executor(None, self._read)
            status["gpus"] = await self._kernels.group_holders(status["gpus"])
            self._memory.follow_kernels()
            status["out_of_memory"] = self._memory.latest
            self._add_to_history(status)
            message = json.dumps({"type": "status", "status": status, "ports": await self._ports()})
            for page in list(self.pages):
                page.send_status_if_due(message, began)
            return status
        finally:
            interval = min(
                (page.interval for page in self.pages), default=_NO_PAGE_INTERVAL_SECONDS
            )
            if not self._closed:
                pause = max(0.1, began + interval - time.monotonic())
                self._timer = loop.call_later(pause, self.sample_now)

    def _read(self) -> Status:
        report = self._reader.read(_TIMEOUT_SECONDS if self._latest else _FIRST_TIMEOUT_SECONDS)
        return dict(report, job=self._allocation.describe())

    async def _ports(self) -> List[Port]:
        if not self.pages:
            return []
        found = await asyncio.get_event_loop().run_in_executor(None, self._listeners.find)
        return await self._kernels.name_notebooks(found)

    def _add_to_history(self, status: Status) -> None:
        """Keeps the status as the latest and for the charts, and sets its `unused_for`."""
        now, gpus = time.monotonic(), status["gpus"]
        if self._latest is None or not gpus or any(map(may_be_in_use, gpus)):
            self._used_at = now
        status["unused_for"] = round(now - self._used_at) if gpus else None
        self._latest, self._latest_at = status, now
        self.history.add(gpus)
