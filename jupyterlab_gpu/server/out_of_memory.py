"""Notices that a kernel or another process was killed for lack of memory, and tells the user.

A cgroup only counts such kills. So a kernel is blamed on memory when it has had SIGKILL just as the
count rose, and a rise that no kernel accounts for was some other process.
"""

import asyncio
import contextlib
import logging
import re
import time
from typing import Any, Dict, List, Optional, Set
from weakref import WeakSet

from tornado import web
from tornado.ioloop import PeriodicCallback

from .. import proc
from ..job.memory_kills import MemoryKills
from .cell_notices import CellNotices
from .futures import log_failure
from .kernel_process import process_of

_TICK_MILLISECONDS = 500
# A script or a container's runtime ends a moment after the kernel that it started.
_WRAPPER_SECONDS = 1.5
# One shortage can take several processes. The kernels are the news, as their variables are lost.
_SHORTAGE_SECONDS = 30
_SIGKILL = 9


class MemoryWatch:
    """Watches a server's kernels. With `cells`, it also writes under the running cell."""

    def __init__(self, server: Any, has_mem_option: bool, log: logging.Logger) -> None:
        self.notices: Optional[CellNotices] = None
        #: The status JSON's `out_of_memory`.
        self.latest: Optional[Dict[str, Any]] = None
        self._server = server
        self._has_mem_option = has_mem_option
        self._log = log
        self._kills = MemoryKills()
        self._count = self._kills.count()
        self._checked_at = time.time()
        self._unexplained_since: Optional[float] = None
        self._kernel_killed_at = float("-inf")
        self._followed: Set[str] = set()  # kernel ids
        self._known_dead: "WeakSet[Any]" = WeakSet()  # kernels' processes
        self._ticker = PeriodicCallback(self._check, _TICK_MILLISECONDS)

    def follow_kernels(self) -> None:
        """Starts watching. A kernel is also checked as it is restarted, before any page hears."""
        if self._count is None:
            return
        kernels = self._server.kernel_manager
        current = set(kernels.list_kernel_ids())
        for kernel_id in current - self._followed:
            kernels.add_restart_callback(kernel_id, self._check)
        self._followed = current
        if not self._ticker.is_running():
            self._ticker.start()

    def close(self) -> None:
        self._ticker.stop()

    def _check(self) -> None:
        self.follow_kernels()
        killed = self._newly_killed()  # first, since Linux counts a kill before it sends the signal
        count, now = self._kills.count() or 0, time.time()
        if count > (self._count or 0):
            self._unexplained_since = self._unexplained_since or self._checked_at
        self._count, self._checked_at, since = count, now, self._unexplained_since
        if since and (killed or now - since > _WRAPPER_SECONDS):
            self._unexplained_since = None
            for kernel_id in killed:
                self._report_kernel(kernel_id)
            if not killed:
                self._report_other_process(since)

    def _newly_killed(self) -> List[str]:
        killed = []
        for kernel_id in self._followed:
            process = process_of(self._server.kernel_manager.get_kernel(kernel_id))
            if process and process not in self._known_dead and _has_had_sigkill(process):
                self._known_dead.add(process)
                killed.append(kernel_id)
        return killed

    def _report_kernel(self, kernel_id: str) -> None:
        self._kernel_killed_at = time.monotonic()
        if self.notices:
            self.notices.fail_running_cell(kernel_id, "OutOfMemory", self._explain("The kernel"))
        naming = asyncio.ensure_future(self._announce_by_name(kernel_id))
        log_failure(naming, self._log, "A kernel that was killed for memory could not be named.")

    def _report_other_process(self, since: float) -> None:
        if self.notices:
            self.notices.warn_cells(since, self._explain("While this cell ran, a process"))
        if time.monotonic() - self._kernel_killed_at > _SHORTAGE_SECONDS:
            self._announce("A process other than a kernel")

    async def _announce_by_name(self, kernel_id: str) -> None:
        victim = "A kernel"
        with contextlib.suppress(web.HTTPError, KeyError):
            session = await self._server.session_manager.get_session(kernel_id=kernel_id)
            name = session["path"] if session["type"] == "notebook" else session["name"]
            victim = f"The kernel of {name}" if name else victim
        self._announce(victim)

    def _announce(self, victim: str) -> None:
        self.latest = {"at": round(time.time(), 3), "message": self._explain(victim)}
        self._log.warning("%s", self.latest["message"])

    def _explain(self, victim: str) -> str:
        return self._kills.explain(victim, self._has_mem_option)


def _has_had_sigkill(process: Any) -> bool:
    """Whether SIGKILL has ended it, or is ending it: a large one takes many seconds to die."""
    pending = re.search(r"^ShdPnd:\s+(\w+)", proc.read(f"/proc/{process.pid}/status"), re.M)
    status = process.poll()
    if status is not None:
        return status in (-_SIGKILL, 128 + _SIGKILL)
    return bool(pending and int(pending.group(1), 16) >> (_SIGKILL - 1) & 1)
