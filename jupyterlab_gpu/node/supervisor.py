"""The job's main process: starts its work, opens the gateway, and cleans up however it ends."""

import contextlib
import os
import shutil
import signal
import socket
import threading
import time
from typing import Iterator, List, Optional

from . import job, ports
from .batch import Batch
from .folder import Ended, Folder, Problem
from .gateway import Gateway
from .idle import IdleClock, Notices
from .jupyter import Jupyter, make_runtime_folder
from .targets import Targets
from .terminals import Terminals

START_SECONDS = 15 * 60
ABANDONED_SECONDS = 30
PORT_ATTEMPTS = 10
# With these it runs a job again, or keeps it in an error state. ended.json has the real one.
_GRID_ENGINES_OWN = (99, 100)


class Supervisor:
    def __init__(self, folder: Folder, activated: bool) -> None:
        """`activated` says that this process already runs inside the user's environment."""
        self._folder = folder
        inside = activated and "container" not in folder.session["request"]
        self._wrapper = [] if inside else ["bash", folder.path("environment.sh")]
        self._scheduler: str = folder.session["scheduler"]
        self._job = job.find(os.environ, self._scheduler)
        self._started = time.time()
        self._limit: Optional[int] = folder.session["request"].get("time")
        self._ends_at: Optional[float] = self._limit and self._started + self._limit
        self._signalled = False
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._note_signal)

    def run(self, cleanup: contextlib.ExitStack) -> None:
        """Serve until the session ends, which is always by an exception."""
        node = job.node_name(self._job)
        self._folder.announce("started", job_id=self._job and self._job.id, node=node)
        asking = threading.Thread(target=self._ask_for_limit, daemon=True)
        asking.start()
        runtime = make_runtime_folder()
        cleanup.callback(shutil.rmtree, runtime, ignore_errors=True)
        kind = self._folder.session["request"].get("kind")
        jupyter = None if kind else self._start_jupyter(runtime, cleanup)
        terminals = Terminals(self._wrapper, self._folder.shell, [runtime, *self._folder.secrets()])
        cleanup.callback(terminals.close)
        targets = Targets(jupyter.port if jupyter else None, terminals)
        asking.join(2)
        self._open_gateway(node, jupyter, targets)
        # Last, so that nothing of ours can fail once the work has begun.
        batch = Batch(self._folder, runtime, self._wrapper) if kind == "batch" else None
        if batch:
            cleanup.callback(batch.stop)
        idle = self._idle_clock(jupyter, targets, runtime, cleanup)
        findable_at = time.monotonic()
        for _ in self._ticks(0.5):
            (jupyter or batch or terminals).check()
            if idle and idle.expired:
                raise Ended("idle")
            # With its folder deleted and no client attached, nobody could reach or stop the job.
            if batch or not self._folder.is_gone():
                findable_at = time.monotonic()
            if time.monotonic() - max(findable_at, targets.heard_at) > ABANDONED_SECONDS:
                raise Ended("stopped")

    def _open_gateway(self, node: str, jupyter: Optional[Jupyter], targets: Targets) -> None:
        # A plain server is its own login node, so its gateway need not face the network.
        plain = self._scheduler == "none"
        first_port = jupyter.port + 1 if jupyter else self._folder.session["first_port"]
        listener = ports.listen(first_port, ports.LOOPBACK if plain else ports.EVERYWHERE)
        Gateway(listener, self._folder.path("key.pem"), targets.by_name()).start()
        names = [socket.gethostname(), node]
        self._folder.announce(
            "ready",
            gateway_hosts=[ports.LOOPBACK] if plain else sorted(set(names), key=names.index),
            gateway_port=listener.getsockname()[1],
            targets=sorted(targets.by_name()),
            jupyter_port=jupyter and jupyter.port,
            front_page=jupyter and jupyter.front_page(),
            cuda_visible_devices=os.environ.get("CUDA_VISIBLE_DEVICES"),
            time_limit=self._limit,
            ends_at=self._ends_at,
        )

    def _idle_clock(
        self,
        jupyter: Optional[Jupyter],
        targets: Targets,
        runtime: str,
        cleanup: contextlib.ExitStack,
    ) -> Optional[IdleClock]:
        timeout = self._folder.session.get("idle_timeout")
        if not timeout:
            return None
        from . import activity  # slow to import, and Jupyter would wait for it

        server, notices = jupyter.server_pid() if jupyter else None, Notices(runtime)
        gpus = activity.Gpus(self._folder.session["request"], server)
        cleanup.callback(gpus.close)
        signs: List[activity.Sign] = [
            gpus,
            activity.Processors(server, self._job),
            *([activity.Kernels(jupyter, runtime)] if jupyter else []),
            activity.Change("the user is at work", lambda: (targets.used_at, notices.kept_at())),
        ]
        clock = IdleClock(timeout, signs, notices)
        clock.start()
        return clock

    def _start_jupyter(self, runtime: str, cleanup: contextlib.ExitStack) -> Jupyter:
        free = ports.free_ports(self._folder.session["first_port"])
        for _, port in zip(range(PORT_ATTEMPTS), free):
            jupyter = Jupyter(self._folder, runtime, port, self._wrapper)
            cleanup.callback(jupyter.stop)
            if self._comes_up(jupyter):
                return jupyter
            # Someone may have taken the port while Jupyter was importing. Anything else is final.
            if ports.is_free(port) or self._folder.has("problem"):
                raise Problem(
                    f"Jupyter exited with status {jupyter.exit_status()} before it was ready.",
                    "Fix what its log shows, or choose another environment "
                    "with --module, --conda or --venv.",
                )
        raise Problem("Jupyter found no free port on the node.", "Start elsewhere with --port.")

    def _comes_up(self, jupyter: Jupyter) -> bool:
        for _ in self._ticks(0.02):
            if jupyter.exit_status() is not None:
                break
            if jupyter.is_ready():
                return True
            if time.time() - self._started > START_SECONDS:
                raise Problem(
                    f"Jupyter was still not ready after {START_SECONDS // 60} minutes.",
                    "Check that --pre and your start-up files do not wait for anything.",
                )
        return False

    def _ticks(self, seconds: float) -> Iterator[None]:
        """Yield at intervals, until the session is told to end."""
        while True:
            if self._folder.has("stop"):
                raise Ended("stopped")
            if self._signalled:
                raise Ended("signal")
            if self._about_to_be_killed():
                raise Ended("time-limit")
            yield
            time.sleep(seconds)

    def _about_to_be_killed(self) -> bool:
        """Grid Engine sends KILL at the limit, and keeps no note of why that we could read."""
        if self._scheduler != "gridengine" or not (self._limit and self._ends_at):
            return False
        return time.time() > self._ends_at - min(30, self._limit / 4)

    def _ask_for_limit(self) -> None:
        limits = self._job.limits() if self._job else job.Limits()
        if limits.time:
            self._limit, self._ends_at = limits.time, limits.ends_at or self._started + limits.time

    def _note_signal(self, *_: object) -> None:
        self._signalled = True


def main(arguments: List[str]) -> int:
    folder = Folder(os.environ["GPUNB_SESSION_DIR"])
    reason, status = "failed", None
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(folder.remove_secrets)
        try:
            Supervisor(folder, activated="--activated" in arguments).run(cleanup)
        except Ended as ended:
            reason, status = ended.reason, ended.status
        except Problem as problem:
            folder.report(problem)
        except OSError as error:
            advice = "Check your disk quota and the node's /tmp, then try again."
            folder.report(Problem(f"The job could not go on: {error}.", advice))
    with contextlib.suppress(OSError):
        folder.announce("ended", reason=reason, status=status)
    return 1 if reason == "failed" or status in _GRID_ENGINES_OWN else status or 0
