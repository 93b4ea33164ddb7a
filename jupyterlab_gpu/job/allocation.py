"""Describes what Jupyter runs inside: a scheduler's job, a gpunb session, both or neither.

The sidebar and `%gpuinfo` both show this.
"""

import contextlib
import os
import shutil
import threading
import time
from typing import Any, Dict, List, Mapping, Optional

from .. import proc
from ..record import files, variables
from ..record.contents import Description
from ..record.folder import Folder
from . import find, node_name, usage
from .current import ASK_AGAIN_SECONDS, Limits
from .idle_files import IdleFiles
from .limits_file import read_limits
from .stopping_file import mark_stopping


class Allocation:
    def __init__(self, environ: Mapping[str, str], server_pid: int) -> None:
        root, runtime = environ.get(variables.SESSION_DIR), environ.get(variables.RUNTIME)
        self._folder = Folder(root) if root else None
        self._runtime = runtime
        self.session = self._folder.description if self._folder else Description()
        self.in_session = self.session.is_readable
        records_cells = self.in_session and self.session.asked.record_cells
        self.folder_for_variables = os.path.join(root, files.VARIABLES) if root else None
        self.folder_for_cells = root if records_cells else None
        #: Whether the job ends with the session. `connect local` can run inside another job.
        self.supervised = self.session.has_scheduler
        self.job = find(environ, self.session.scheduler if self.supervised else None)
        self._node = node_name(self.job)
        self._first_pid = _first_of_session(server_pid, root)
        self._processes = usage.ProcessTree(server_pid)
        self._group = self.job and usage.memory_group(self.job, proc.read("/proc/self/cgroup"))
        self._limits = Limits()
        self._next_question = 0.0
        self._idle = IdleFiles(runtime) if runtime and self.session.idle_timeout else None

    def describe(self) -> Optional[Dict[str, Any]]:
        """The status JSON's `job`. The first call waits a little for the scheduler."""
        if not (self.job or self.in_session):
            return None
        self._refresh_limits()
        limits, used = self._limits, self._processes.usage()
        counted = self._group.usage() if self._group else used
        return {
            "site": self.session.site or (self.job and self.job.cluster),
            "session": self.session.session_id or None,
            "scheduler": self.job and self.job.scheduler,
            "id": self.job and self.job.id,
            "node": self._node,
            "time_limit": limits.time,
            "time_left": limits.ends_at and round(max(0, limits.ends_at - time.time()), 1),
            "cpus_used": used.cpus,
            "cpus_limit": limits.cpus,
            "memory_used": counted.memory,
            "memory_limit": counted.memory_limit or limits.memory,
            "idle_timeout": self.session.idle_timeout,
            "idle_left": self._idle and self._idle.seconds_left(),
        }

    def has_process(self, lineage: List[int]) -> bool:
        """Whether a process is of the session or, with none, of the job or the server.

        `lineage` is its pid and its ancestors'. A session's reapers adopt its orphans, and only
        the scheduler's variables tell of a step that the scheduler has started.
        """
        if self._first_pid in lineage:
            return True
        job = self.job if self.supervised or not self.in_session else None
        return bool(job and any(map(job.has_process, lineage)))

    def keep(self) -> None:
        """Restarts the idle clock, because the user is there."""
        if self._idle:
            self._idle.keep()

    def mark_stopped(self) -> None:
        """Tells the supervisor to end the job. On a full disk, Jupyter's exit tells it instead."""
        if self._folder:
            with contextlib.suppress(OSError):
                self._folder.request_stop()

    def mark_server_stopping(self, port: int) -> None:
        """Lets the supervisor end the job even if Jupyter hangs on its way out."""
        if self._runtime:
            mark_stopping(self._runtime, port)

    def remove_secrets(self) -> None:
        """Does the session's tidying now, as its processes may be killed before they can."""
        if self._folder:
            self._folder.remove_secrets()
        if self._runtime:
            shutil.rmtree(self._runtime, ignore_errors=True)

    def _refresh_limits(self) -> None:
        from_supervisor = read_limits(self._runtime) if self._runtime and self.supervised else None
        if from_supervisor:
            self._limits = from_supervisor
        elif time.monotonic() >= self._next_question:
            first = not self._next_question
            self._next_question = time.monotonic() + ASK_AGAIN_SECONDS
            asking = threading.Thread(target=self._ask_for_limits, daemon=True)
            asking.start()
            asking.join(2 if first else 0)

    def _ask_for_limits(self) -> None:
        limits = self.job.limits() if self.job else Limits()
        if limits.answered:
            self._limits = limits
        elif not self._limits.answered:
            # The scheduler is silent. Or we are in a container, and the supervisor is not.
            ready = self._folder.read_ready() if self._folder else None
            if ready:
                ends_at = ready.ends_at or limits.ends_at
                limits = limits._replace(time=ready.time_limit, ends_at=ends_at)
            self._limits = limits


def _first_of_session(server_pid: int, folder: Optional[str]) -> int:
    """The process from which all of the session descends. With no session, the server itself."""
    first, process = server_pid, proc.find(server_pid)
    while process and folder:
        if proc.environ(process.pid).get(variables.SESSION_DIR) == folder:
            first = process.pid
        process = proc.find(process.parent)
    return first
