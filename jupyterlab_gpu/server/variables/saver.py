"""Interrupts running cells, and keeps every notebook's saved variables up to date."""

import asyncio
import contextlib
import fcntl
import math
import os
import time
from typing import Any, Awaitable, Dict, List, NamedTuple, Optional, Set

from jupyter_core.utils import ensure_async

from ...record import variables
from ..futures import log_failure
from .asking import KernelGone, KernelUnsupported, RequestFailed, ask
from .cell_watcher import CellWatcher
from .restorer import Restorer
from .shares import divide
from .store import Store

_POLL_SECONDS = 0.02
# The share of a call's time for which it waits for interrupted cells. A cell that ignores its
# interrupt must leave some for the caller's next call.
_WAITING_SHARE = 2 / 3
_STILL_RUNNING = "a cell was still running when the last job ended"
_CUT_SHORT = "the last job ended before they were saved"
_INTERRUPTED = "gpunb interrupted this cell, because the job is about to end."


class _Interrupt(NamedTuple):
    cell: int
    at: float


class _Kernel:
    """How far one kernel has got with saving, since the job began to end."""

    def __init__(self) -> None:
        self.paths: List[str] = []
        self.work: "Optional[asyncio.Future[None]]" = None
        self.sizes: Optional[List[int]] = None  # as last measured
        self.is_measured = False  # and not yet saved
        self.is_unsupported = False
        self.problem: Optional[str] = None
        self.failed_at: Optional[int] = None  # how many cells it had run by then
        self.seconds_allowed = 0.0  # for its last save
        self.was_hurried = False  # its last save left a variable out for lack of time
        self.size = 0

    @property
    def is_working(self) -> bool:
        return self.work is not None and not self.work.done()


class Saver:
    """Has each kernel measure its variables, and then save its share of `max_bytes`."""

    def __init__(
        self, server: Any, store: Store, restorer: Restorer, cells: CellWatcher, max_bytes: int
    ) -> None:
        self._server, self._store, self._max_bytes = server, store, max_bytes
        self._restorer, self._cells = restorer, cells
        self._kernels: Dict[str, _Kernel] = {}
        self._discards = 0
        self._has_news = False  # a kernel has answered since the shares were worked out

    @property
    def is_on(self) -> bool:
        return self._max_bytes > 0

    async def save(self, seconds: float, interrupt: bool, insist: bool) -> None:
        """Has the kernels save. Returns once all is saved that can be, or else after `seconds`.

        Each cell is interrupted once, so that its `finally` can run. To `insist` is to repeat that.
        """
        until, discards = time.time() + seconds, self._discards
        interrupted: Dict[str, _Interrupt] = {}
        again_after = max(1, seconds / 10) if insist else math.inf
        asked: Set[str] = set()  # each once, so that a notebook in use cannot hold up the answer
        await self._label_folders()
        while discards == self._discards:
            busy = {
                each
                for each in self._server.kernel_manager.list_kernel_ids()
                if self._is_busy(each)
            }
            if interrupt:
                await self._interrupt(busy, interrupted, again_after)
            may_wait = until - time.time() > seconds * (1 - _WAITING_SHARE)
            is_waiting = interrupt and bool(busy) and may_wait
            if is_waiting:
                asked.clear()
            if not (self._advance(busy, asked, until) or is_waiting) or time.time() >= until:
                break
            await asyncio.sleep(_POLL_SECONDS)

    def discard(self) -> None:
        """Drops what this job's kernels have saved, since they go on and will outdate it."""
        self._discards += 1
        for kernel_id in list(self._kernels):
            self.forget(kernel_id)

    def forget(self, kernel_id: str) -> None:
        """Removes what a kernel has saved. One that is still writing then fails."""
        kernel = self._kernels.pop(kernel_id, None)
        if kernel:
            if kernel.work:
                kernel.work.cancel()
            self._store.remove(kernel_id)

    async def _label_folders(self) -> None:
        """Gives each notebook's kernel a folder, in place of any that an earlier job left."""
        paths: Dict[str, List[str]] = {}
        for session in await self._server.session_manager.list_sessions() if self.is_on else []:
            notebook = self._store.notebook_of(session)
            if notebook and session["kernel"]:
                paths.setdefault(session["kernel"]["id"], []).append(notebook)
        for kernel_id in set(self._kernels).difference(paths):
            if kernel_id in self._server.kernel_manager:  # or else the server may be stopping
                self.forget(kernel_id)
            else:
                del self._kernels[kernel_id]
        for kernel_id, notebooks in paths.items():
            kernel = self._kernels.setdefault(kernel_id, _Kernel())
            if kernel.paths != sorted(notebooks):
                kernel.paths = sorted(notebooks)
                for outdated in [name for path in notebooks for name in self._store.left_for(path)]:
                    self._store.remove(outdated)
            self._label(kernel_id, kernel, self._is_busy(kernel_id))

    def _label(self, kernel_id: str, kernel: _Kernel, is_busy: bool) -> None:
        if self._kernels.get(kernel_id) is kernel and not self._restorer.is_loading(kernel_id):
            problem = kernel.problem or (_STILL_RUNNING if is_busy else _CUT_SHORT)
            try:
                self._store.label(kernel_id, kernel.paths, problem)
            except OSError as error:
                self._server.log.warning("%s cannot keep its variables: %s", kernel.paths[0], error)

    def _is_busy(self, kernel_id: str) -> bool:
        """Whether it runs something other than a request of ours."""
        kernel = self._kernels.get(kernel_id)
        if self._restorer.is_loading(kernel_id):
            return False
        holds_lock = _holds_lock(kernel_id)
        if holds_lock is not None or (kernel and kernel.is_working):
            return bool(holds_lock)
        manager = self._server.kernel_manager.get_kernel(kernel_id)
        return getattr(manager, "execution_state", None) == "busy"

    async def _interrupt(
        self, busy: Set[str], done: Dict[str, _Interrupt], again_after: float
    ) -> None:
        """Interrupts each busy kernel's cell, and notes that in `done`.

        A cell that catches its interrupt lets the next one begin, which needs its own.
        """
        for kernel_id in busy:
            last = done.get(kernel_id)
            now = _Interrupt(self._cells.cells_run(kernel_id), time.time())
            if last is None or last.cell != now.cell:
                self._cells.tell_running_cell(kernel_id, _INTERRUPTED)
            elif now.at - last.at < again_after:
                continue
            done[kernel_id] = now
            with contextlib.suppress(Exception):  # it has just been shut down
                await ensure_async(self._server.kernel_manager.interrupt_kernel(kernel_id))

    def _advance(self, busy: Set[str], asked: Set[str], until: float) -> bool:
        """Gives each idle kernel its next request. Returns whether there is more to wait for."""
        loading = [each for each in self._kernels if self._restorer.is_loading(each)]
        idle = {
            kernel_id: kernel
            for kernel_id, kernel in self._kernels.items()
            if kernel_id not in busy and kernel_id not in loading and not kernel.is_unsupported
        }
        for kernel_id, kernel in idle.items():
            is_free = not (kernel_id in asked or kernel.is_working or kernel.is_measured)
            if is_free and self._is_due(kernel_id, kernel, until - time.time()):
                asked.add(kernel_id)
                self._label(kernel_id, kernel, False)
                self._start(kernel_id, kernel, self._measure(kernel_id, kernel, until))
        self._save_measured(idle, until)
        return bool(loading) or any(each.is_working or each.is_measured for each in idle.values())

    def _is_due(self, kernel_id: str, kernel: _Kernel, seconds: float) -> bool:
        if kernel.was_hurried and seconds > 4 * kernel.seconds_allowed + 1:
            return True
        if self._store.is_up_to_date(kernel_id):
            return False
        return kernel.failed_at != self._cells.cells_run(kernel_id)

    def _save_measured(self, idle: Dict[str, _Kernel], until: float) -> None:
        """Has each kernel that has measured its variables save its share.

        One that has saved does so again, with less, if another's smaller variables need the room.
        """
        if not (self._has_news or any(kernel.is_measured for kernel in idle.values())):
            return
        self._has_news = False
        sizes = {name: kernel.sizes for name, kernel in idle.items() if kernel.sizes is not None}
        shares = divide(self._max_bytes - self._store.size_of_all_but(list(sizes)), sizes)
        for kernel_id, share in shares.items():
            kernel = idle[kernel_id]
            if not kernel.is_working and (kernel.is_measured or kernel.size > share):
                kernel.is_measured, kernel.size = False, share
                self._start(kernel_id, kernel, self._save(kernel_id, kernel, share, until))

    def _start(self, kernel_id: str, kernel: _Kernel, work: Awaitable[None]) -> None:
        async def attempt() -> None:
            cells_run = self._cells.cells_run(kernel_id)
            try:
                await work
                return
            except KernelUnsupported as error:
                kernel.problem, kernel.is_unsupported = str(error), True
            except RequestFailed as error:
                kernel.problem = f"saving them failed ({error})"
            except KernelGone:
                kernel.problem = "the kernel died as they were being saved"
            kernel.failed_at, kernel.is_measured = cells_run, False
            kernel.sizes, kernel.was_hurried = None, False
            self._server.log.warning("%s keeps no variables: %s.", kernel.paths[0], kernel.problem)
            self._label(kernel_id, kernel, False)

        kernel.work = asyncio.ensure_future(attempt())
        kernel.work.add_done_callback(self._note_news)
        log_failure(kernel.work, self._server.log, "A notebook's variables could not be saved.")

    def _note_news(self, _: object) -> None:
        self._has_news = True

    async def _measure(self, kernel_id: str, kernel: _Kernel, until: float) -> None:
        kernel.seconds_allowed = max(until - time.time(), 0)
        answer = await ask(self._server, kernel_id, "measure", most=self._max_bytes, until=until)
        kernel.sizes, kernel.is_measured = answer["sizes"], True

    async def _save(self, kernel_id: str, kernel: _Kernel, share: int, until: float) -> None:
        cells_run = self._cells.cells_run(kernel_id)
        answer = await ask(self._server, kernel_id, "save", most=share, until=until)
        kernel.problem, kernel.failed_at = None, None if answer["is_new"] else cells_run
        kernel.was_hurried = answer["was_hurried"]
        kernel.size = self._store.size_of(kernel_id)


def _holds_lock(kernel_id: str) -> Optional[bool]:
    """Whether hooks/startup.py holds this kernel's lock, as it does while a cell runs.

    None if the kernel has no such lock.
    """
    try:
        with open(os.environ[variables.BUSY_FILE] + kernel_id) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (KeyError, OSError):
        return None
    return False
