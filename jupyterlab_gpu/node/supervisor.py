"""The job's main process: starts its work, opens the gateway, and cleans up however it ends."""

import contextlib
import os
import shutil
import signal
import socket
import threading
import time
from typing import Iterator, List, Optional

from .. import job
from ..job.idle_files import IdleFiles
from ..record import files, variables
from ..record.contents import BATCH, SHELL, Ended, Problem, Ready, Started
from ..record.folder import Folder
from ..wire import ports
from .batch import Batch
from .environment import environment_of
from .exceptions import SessionFailed, SessionOver
from .gateway import Gateway
from .idle import IdleClock
from .jupyter import Jupyter
from .runtime_folder import make_runtime_folder
from .shells import Shells
from .targets import Targets

START_SECONDS = 15 * 60
ABANDONED_SECONDS = 30
PORT_ATTEMPTS = 10


class Supervisor:
    """Runs one session inside its job."""

    def __init__(self, folder: Folder, activated: bool) -> None:
        """`activated` says that this process already runs inside the user's environment."""
        self._folder = folder
        self._description = folder.description
        self._token = folder.read_token()
        self._environment = environment_of(folder, activated)
        self._job = job.find(os.environ, self._description.scheduler)
        job_type = job.JOB_TYPES.get(self._description.scheduler)
        self._gets_no_warning = job_type is not None and job_type.kills_without_warning
        self._started = time.time()
        self._limit = self._description.asked.time
        self._ends_at: Optional[float] = self._limit and self._started + self._limit
        self._signalled = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note_signal)

    def run(self, cleanup: contextlib.ExitStack) -> None:
        """Serves until the session ends, which is always by an exception."""
        node = job.node_name(self._job)
        self._folder.write_started(Started(self._job.id if self._job else None, node, time.time()))
        asking = threading.Thread(target=self._ask_for_limit, daemon=True)
        asking.start()
        runtime = make_runtime_folder()
        cleanup.callback(shutil.rmtree, runtime, ignore_errors=True)
        kind = self._description.asked.kind
        jupyter = None if kind in (SHELL, BATCH) else self._start_jupyter(runtime, cleanup)
        shells = Shells(self._environment, [runtime, *self._folder.secret_paths()])
        cleanup.callback(shells.close)
        targets = Targets(jupyter.port if jupyter else None, shells)
        asking.join(2)
        self._open_gateway(node, jupyter, targets)
        # After the gateway, so that a failure to open that cannot kill work that has begun.
        batch = Batch(self._folder, runtime, self._environment) if kind == BATCH else None
        if batch:
            cleanup.callback(batch.stop)
        idle = self._start_idle_clock(jupyter, targets, runtime, cleanup)
        findable_at = time.monotonic()
        for _ in self._ticks(0.5):
            (jupyter or batch or shells).raise_if_over()
            if idle and idle.expired:
                raise SessionOver("idle")
            # With its folder deleted and no client attached, nobody could reach or stop the job.
            if batch or not self._folder.is_gone():
                findable_at = time.monotonic()
            if time.monotonic() - max(findable_at, targets.last_heartbeat_at) > ABANDONED_SECONDS:
                raise SessionOver("stopped")

    def _open_gateway(self, node: str, jupyter: Optional[Jupyter], targets: Targets) -> None:
        """Starts the gateway, and writes ready.json."""
        # A machine with no scheduler is its own login node, so its gateway can be on loopback.
        plain = not self._description.has_scheduler
        first_port = jupyter.port + 1 if jupyter else self._description.first_port
        listener = ports.listen(first_port, ports.LOOPBACK if plain else ports.EVERYWHERE)
        Gateway(listener, self._folder.path(files.KEY), targets.by_name()).start()
        names = [socket.gethostname(), node]
        ready = Ready(
            gateway_hosts=[ports.LOOPBACK] if plain else sorted(set(names), key=names.index),
            gateway_port=listener.getsockname()[1],
            targets=sorted(targets.by_name()),
            jupyter_port=jupyter.port if jupyter else None,
            front_page=jupyter.front_page() if jupyter else None,
            cuda_visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
            time_limit=self._limit,
            ends_at=self._ends_at,
            at=time.time(),
        )
        self._folder.write_ready(ready)

    def _start_idle_clock(
        self,
        jupyter: Optional[Jupyter],
        targets: Targets,
        runtime: str,
        cleanup: contextlib.ExitStack,
    ) -> Optional[IdleClock]:
        if not self._description.idle_timeout:
            return None
        from . import activity  # slow to import, and Jupyter would wait for it

        server, idle_files = jupyter.server_pid() if jupyter else None, IdleFiles(runtime)
        gpus = activity.GpuUse(self._description.asked, server)
        cleanup.callback(gpus.close)
        signs: List[activity.Sign] = [
            gpus,
            activity.CpuUse(server, self._job),
            *([activity.KernelUse(jupyter, runtime)] if jupyter else []),
            activity.Change("the user is at work", lambda: (targets.used_at, idle_files.kept_at())),
        ]
        clock = IdleClock(self._description.idle_timeout, signs, idle_files)
        clock.start()
        return clock

    def _start_jupyter(self, runtime: str, cleanup: contextlib.ExitStack) -> Jupyter:
        """Starts Jupyter on the first free port, and waits until it is ready."""
        free = ports.free_ports(self._description.first_port)
        for _, port in zip(range(PORT_ATTEMPTS), free):
            jupyter = Jupyter(self._folder, self._token, runtime, port, self._environment)
            cleanup.callback(jupyter.stop)
            if self._comes_up(jupyter):
                return jupyter
            # Someone may have taken the port while Jupyter was importing. Anything else is final.
            if ports.is_free(port) or self._folder.has(files.PROBLEM):
                raise SessionFailed(
                    f"Jupyter exited with status {jupyter.exit_status()} before it was ready.",
                    "Fix what its log shows, or choose another environment "
                    "with --module, --conda or --venv.",
                )
        raise SessionFailed(
            "Jupyter found no free port on the node.", "Start elsewhere with --port."
        )

    def _comes_up(self, jupyter: Jupyter) -> bool:
        """Waits until Jupyter is ready. False if it exits first."""
        for _ in self._ticks(0.02):
            if jupyter.exit_status() is not None:
                break
            if jupyter.is_ready():
                return True
            if time.time() - self._started > START_SECONDS:
                raise SessionFailed(
                    f"Jupyter was still not ready after {START_SECONDS // 60} minutes.",
                    "Check that --pre and your start-up files do not wait for anything.",
                )
        return False

    def _ticks(self, seconds: float) -> Iterator[None]:
        """Yields at intervals, and raises SessionOver once the session is told to end."""
        while True:
            if self._folder.has(files.STOP):
                raise SessionOver("stopped")
            if self._signalled:
                raise SessionOver("signal")
            if self._about_to_be_killed():
                raise SessionOver("time-limit")
            yield
            time.sleep(seconds)

    def _about_to_be_killed(self) -> bool:
        """Whether the time limit is near, under a scheduler that would leave no time to say so."""
        if not (self._gets_no_warning and self._limit and self._ends_at):
            return False
        return time.time() > self._ends_at - min(30, self._limit / 4)

    def _ask_for_limit(self) -> None:
        limits = self._job.limits() if self._job else None
        if limits and limits.time:
            self._limit, self._ends_at = limits.time, limits.ends_at or self._started + limits.time

    def _note_signal(self, *_: object) -> None:
        self._signalled = True


def main(arguments: List[str]) -> int:
    """Runs the session, records how it ended, and returns the job's exit status."""
    folder = Folder(os.environ[variables.SESSION_DIR])
    reason, status = "failed", None
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(folder.remove_secrets)
        try:
            if not folder.description.is_readable:
                path = folder.path(files.DESCRIPTION)
                raise SessionFailed(f"The job cannot read {path}.", "Start a new session.")
            Supervisor(folder, activated="--activated" in arguments).run(cleanup)
        except SessionOver as over:
            reason, status = over.reason, over.status
        except SessionFailed as failed:
            folder.write_problem(failed.problem)
        except OSError as error:
            advice = "Check your disk quota and the node's /tmp, then try again."
            folder.write_problem(Problem(f"The job could not go on: {error}.", advice))
    with contextlib.suppress(OSError):
        folder.write_ended(Ended(reason, status, time.time()))
    job_type = job.JOB_TYPES.get(folder.description.scheduler)
    if reason == "failed" or (job_type and status in job_type.reserved_statuses):
        return 1  # ended.json has the real one
    return status or 0
