"""What Jupyter runs inside: a scheduler's job, a gpunb session, both or neither."""

import contextlib
import json
import os
import threading
import time
from typing import Any, Dict, Mapping, Optional

from .. import proc
from . import idle, job, usage

# An administrator may move the time limit, and sites limit how often a scheduler is asked.
_ASK_AGAIN_SECONDS = 300


class Allocation:
    def __init__(self, environ: Mapping[str, str], server_pid: int) -> None:
        self._folder = environ.get("GPUNB_SESSION_DIR")
        self._session = self._facts("session.json")
        self.in_session = bool(self._session)
        records = self.in_session and self._session["request"].get("record_cells", True)
        self.folder_for_cells = self._folder if records else None
        scheduler = self._session.get("scheduler")
        #: Whether the job ends with the session. `connect local` can run inside another job.
        self.supervised = scheduler not in (None, "none")
        self.job = job.find(environ, scheduler if self.supervised else None)
        self._node = job.node_name(self.job)
        self._family = usage.Family(server_pid)
        self._group = self.job and usage.memory_group(self.job.id, proc.read("/proc/self/cgroup"))
        self._limits = job.Limits()
        self._next_question = 0.0
        runtime = environ.get("GPUNB_RUNTIME")
        self._idle_timeout = self._session.get("idle_timeout")
        self._idle = idle.Notices(runtime) if runtime and self._idle_timeout else None

    def describe(self) -> Optional[Dict[str, Any]]:
        """The status JSON's `job`. The first call waits a little for the scheduler."""
        if not (self.job or self.in_session):
            return None
        self._refresh_limits()
        limits, used = self._limits, self._family.usage()
        counted = self._group.usage() if self._group else used
        return {
            "site": self._session.get("site") or (self.job and self.job.cluster),
            "session": self._session.get("id"),
            "scheduler": self.job and self.job.scheduler,
            "id": self.job and self.job.id,
            "node": self._node,
            "time_limit": limits.time,
            "time_left": limits.ends_at and round(max(0, limits.ends_at - time.time()), 1),
            "cpus_used": used.cpus,
            "cpus_limit": limits.cpus,
            "memory_used": counted.memory,
            "memory_limit": counted.memory_limit or limits.memory,
            "idle_timeout": self._idle_timeout,
            "idle_left": self._idle and self._idle.seconds_left(),
        }

    def keep(self) -> None:
        """The user is there, so the session is not idle."""
        if self._idle:
            self._idle.keep()

    def mark_stopped(self) -> None:
        """Tells the supervisor to end the job. On a full disk, Jupyter's exit tells it instead."""
        with contextlib.suppress(OSError), open(os.path.join(self._folder or "", "stop"), "a"):
            pass

    def _refresh_limits(self) -> None:
        if time.monotonic() >= self._next_question:
            first = not self._next_question
            self._next_question = time.monotonic() + _ASK_AGAIN_SECONDS
            asking = threading.Thread(target=self._ask_for_limits, daemon=True)
            asking.start()
            asking.join(2 if first else 0)

    def _ask_for_limits(self) -> None:
        limits = self.job.limits() if self.job else job.Limits()
        if not limits.answered:
            # The scheduler is silent. Or we are in a container, and the supervisor is not.
            ready = self._facts("ready.json")
            last = self._limits if self._limits.answered else None
            limits = last or limits._replace(
                time=ready.get("time_limit"), ends_at=ready.get("ends_at") or limits.ends_at
            )
        self._limits = limits

    def _facts(self, name: str) -> Dict[str, Any]:
        with contextlib.suppress(ValueError):
            if self._folder:
                return dict(json.loads(proc.read(os.path.join(self._folder, name))))
        return {}
