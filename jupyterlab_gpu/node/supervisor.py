"""The job's main process: starts its work, opens the gateway, and watches for the end."""

import contextlib
import os
import re
import shutil
import signal
import socket
import ssl
import time
from typing import Iterator, List, Optional, Tuple

from .. import job, proc
from ..job.current import DEVICE_VARIABLES
from ..job.idle_files import IdleFiles
from ..record import files
from ..record.contents import BATCH, SHELL, Ended, Ready, Started, ends_session
from ..record.folder import Folder
from ..wire import ports, protocol
from .batch import Batch
from .devices import choose_cards
from .environment import environment_of
from .exceptions import SessionFailed, SessionOver
from .gateway import Gateway
from .handover import BEAT_SECONDS, NextJobs, PreviousJob
from .idle import IdleClock
from .jupyter import Jupyter
from .out_of_memory import MemoryWatch
from .project_copy import ProjectCopy
from .runtime_folder import make_runtime_folder
from .shells import Shells
from .signals import ENDING, Signals
from .ssh.host import SshHost
from .ssh.use import Terminals
from .targets import Targets
from .time_limit import TimeLimit
from .usage.gpu_source import GpuSource
from .usage.gpu_watch import GpuWatch
from .usage.recorder import Recorder
from .wind_up import WindUp

START_SECONDS = 15 * 60
ABANDONED_SECONDS = 30
PORT_ATTEMPTS = 10


class Supervisor:
    """Runs one session inside its job."""

    def __init__(self, folder: Folder, activated: bool, memory: MemoryWatch) -> None:
        """`activated` says that this process already runs inside the user's environment."""
        self._folder = folder
        self._memory = memory
        self._description = folder.description
        self._signals = Signals()
        self._token, self._tls = _read_secrets(folder)
        self._environment = environment_of(folder, activated)
        self._job = job.find(os.environ, self._description.scheduler)
        if self._job and self._job.suspends_with_tstp:
            self._signals.allow_suspension()
        self._started = time.time()
        self._limit = TimeLimit(self._job, self._description)
        self._previous = PreviousJob(folder, self._job)
        self._next_jobs = NextJobs(folder, self._job)
        self._batch: Optional[Batch] = None
        self._wind_up: Optional[WindUp] = None

    def run(self, cleanup: contextlib.ExitStack) -> None:
        """Serves until the session ends, which is always by an exception."""
        try:
            self._serve(cleanup)
        except SessionOver as over:
            if self._wind_up:
                self._wind_up.say_farewell(over.reason)
                if ends_session(self._folder.read_stop(), Ended(over.reason)):
                    self._next_jobs.withdraw()
            raise

    def _serve(self, cleanup: contextlib.ExitStack) -> None:
        node = job.node_name(self._job)
        self._folder.write_started(Started(self._job.id if self._job else None, node, time.time()))
        self._previous.raise_if_session_ended()
        os.environ.update(self._job.variables_for_children() if self._job else {})
        if self._description.devices:
            choose_cards(self._description.devices, os.environ)
        runtime = make_runtime_folder()
        cleanup.callback(shutil.rmtree, runtime, ignore_errors=True)
        self._limit.start(runtime)
        usage = Recorder(self._folder, self._job)
        cleanup.callback(usage.finish)
        usage.start()
        if self._description.project_copy:
            copy = ProjectCopy(self._folder, self._description.project_copy)
            cleanup.callback(copy.close)  # after the work and the shells have ended
            copy.start(self._job)
        kind = self._description.asked.kind
        jupyter = None if kind in (SHELL, BATCH) else self._start_jupyter(runtime, cleanup)
        shells = Shells(self._environment, [runtime, *self._folder.secret_paths()])
        cleanup.callback(shells.close)
        ssh_host = SshHost(self._description, self._environment, shells, runtime)
        targets = Targets(jupyter.port if jupyter else None, shells, ssh_host)
        targets.news = lambda: self._next_jobs.progress or None
        self._limit.await_first_answer(2)
        ready = self._open_gateway(node, jupyter, targets)
        if jupyter:
            self._previous.take_over(self._ticks_on_standby(jupyter))
            self._wind_up = WindUp(self._folder, jupyter, runtime, self._limit, self._next_jobs)
            self._wind_up.start()
            ready = ready._replace(hands_over=True, carries_variables=self._wind_up.can_save())
        self._folder.write_ready(ready._replace(at=time.time()))
        # After the gateway, so that a failure to open that cannot kill work that has begun.
        if kind == BATCH:
            self._raise_if_told_to_end()
            self._signals.take()
            self._batch = Batch(self._folder, runtime, self._environment, self._signals, self._job)
            cleanup.callback(self._batch.stop)
        gpus = self._find_gpus(jupyter, usage.gpus)
        cleanup.callback(gpus.close)
        idle = self._start_idle_clock(jupyter, targets, runtime, gpus)
        self._watch(jupyter, shells, targets, idle)

    def _find_gpus(self, jupyter: Optional[Jupyter], watch: GpuWatch) -> GpuSource:
        """Tells `watch` where to read the GPUs, and returns where the idle clock is to.

        The server has the user's environment, so it sees them as a kernel does.
        """
        in_container = bool(self._description.asked.container)
        server = jupyter.server_pid() if jupyter and not in_container else None
        environ = (server and proc.environ(server)) or os.environ
        gpus = GpuSource(environ, quiet=not jupyter)
        if jupyter or in_container:
            watch.read_from(gpus, is_shared=bool(self._description.idle_timeout))
        else:
            watch.read_as_the_work_would()
        return gpus

    def _watch(
        self,
        jupyter: Optional[Jupyter],
        shells: Shells,
        targets: Targets,
        idle: Optional[IdleClock],
    ) -> None:
        """Raises once the session is over."""
        findable_at = time.monotonic()
        for _ in self._ticks(0.5):
            shells.tend()
            if not targets.last_heartbeat_at and self._is_waiting_for_user():
                shells.expect_one()
            if not self._batch:
                (jupyter or shells).raise_if_over()
            if idle and idle.expired:
                raise SessionOver("idle")
            # With its folder deleted and no client attached, nobody could reach or stop the job.
            if self._batch or not self._folder.is_gone():
                findable_at = time.monotonic()
            if time.monotonic() - max(findable_at, targets.last_heartbeat_at) > ABANDONED_SECONDS:
                raise SessionOver("stopped")

    def _is_waiting_for_user(self) -> bool:
        """Whether it was left to start with nobody attached. Raises once it has waited enough."""
        seconds = self._folder.read_unattended()
        if seconds is not None and time.time() - self._started > seconds:
            raise SessionOver("unattended")
        return seconds is not None

    def _ticks_on_standby(self, jupyter: Jupyter) -> Iterator[None]:
        for _ in self._ticks(BEAT_SECONDS):
            jupyter.raise_if_over()
            self._previous.raise_if_session_ended()
            self._is_waiting_for_user()
            yield

    def _open_gateway(self, node: str, jupyter: Optional[Jupyter], targets: Targets) -> Ready:
        # A machine with no scheduler is its own login node, so its gateway can be on loopback.
        plain = not self._description.has_scheduler
        first_port = jupyter.port + 1 if jupyter else self._description.first_port
        listener = ports.listen(first_port, ports.LOOPBACK if plain else ports.EVERYWHERE)
        Gateway(listener, self._tls, targets.by_name()).start()
        names, limits = [socket.gethostname(), node], self._limit.limits
        are_named = plain or any(name in os.environ for name in DEVICE_VARIABLES)
        return Ready(
            gateway_hosts=[ports.LOOPBACK] if plain else sorted(set(names), key=names.index),
            gateway_port=listener.getsockname()[1],
            targets=sorted(targets.by_name()),
            jupyter_port=jupyter.port if jupyter else None,
            front_page=jupyter.front_page() if jupyter else None,
            cuda_visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
            rocr_visible_devices=os.environ.get("ROCR_VISIBLE_DEVICES"),
            gpus_unnamed_by=None if are_named else job.gpu_grant(os.environ).unnamed_by,
            time_limit=limits.time,
            ends_at=limits.ends_at,
            cpus=limits.cpus,
            memory=limits.memory,
        )

    def _start_idle_clock(
        self,
        jupyter: Optional[Jupyter],
        targets: Targets,
        runtime: str,
        gpus: GpuSource,
    ) -> Optional[IdleClock]:
        if not self._description.idle_timeout:
            return None
        from . import activity  # slow to import, and Jupyter would wait for it

        server, idle_files = jupyter.server_pid() if jupyter else None, IdleFiles(runtime)
        signs: List[activity.Sign] = [
            activity.GpuUse(self._description.asked, gpus),
            activity.CpuUse(server, self._job),
            *([activity.KernelUse(jupyter, runtime)] if jupyter else []),
            activity.Change("the user is at work", lambda: (targets.used_at, idle_files.kept_at())),
            activity.Change("a terminal is typed in", Terminals().typed_at),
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
            if self._batch:  # first, as work that has finished was not stopped
                self._batch.raise_if_over()
            self._raise_if_told_to_end()
            self._memory.look()
            yield
            if not self._wind_up:
                time.sleep(seconds)
            elif self._wind_up.may_move.wait(seconds):
                self._raise_if_told_to_end()
                raise SessionOver("renewed")

    def _raise_if_told_to_end(self) -> None:
        if self._folder.has(files.STOP):
            raise SessionOver("stopped")
        if self._limit.is_reached():
            raise SessionOver("time-limit")
        if self._signals.caught & ENDING and not self._batch:
            raise SessionOver("signal")
        if not (self._description.has_scheduler or _wake_launcher()):
            raise SessionOver("signal")


def _wake_launcher() -> bool:
    """Returns whether it is alive. With no scheduler it is the job, and it leads our group.

    Clients take its end for the session's, so we must neither outlive it nor leave it stopped.
    """
    try:
        os.kill(os.getpgrp(), signal.SIGCONT)
    except ProcessLookupError:
        return False
    return True


def _read_secrets(folder: Folder) -> Tuple[str, ssl.SSLContext]:
    """The token, and the gateway's key."""
    name = files.TOKEN
    with contextlib.suppress(ssl.SSLError):
        token = folder.read_token()
        if re.fullmatch("[0-9a-f]{48}", token):
            name = files.KEY
            return token, protocol.tls_context(folder.path(name), server_side=True)
    raise SessionFailed(f"The file {folder.path(name)} is damaged.", "Start a new session.")
