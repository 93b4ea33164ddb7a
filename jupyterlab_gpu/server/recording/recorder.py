"""Records every kernel that a client connects to."""

import asyncio
import contextlib
import logging
import os
from typing import Any, Dict, List, Set

from jupyter_events import EventLogger
from tornado import web
from tornado.ioloop import PeriodicCallback

from ...cells.journal import Journal, of_notebook
from ...cells.run import Run
from .messages import KernelRuns
from .tap import Tap
from .writer import Writer

_TICK_MILLISECONDS = 500
# Jupyter queues messages for a page that has gone, with no bound. It then sends them so fast that
# its own rate limit drops most, and some of what follows.
_LONGEST_BACKLOG_MESSAGES, _LONGEST_BACKLOG_BYTES = 1000, 1_000_000


class Recorder:
    def __init__(self, server: Any, folder: str, log: logging.Logger) -> None:
        self.journal = Journal()
        self._server = server
        self._writer = Writer(folder, self.journal, log)
        self._taps: Dict[str, Tap] = {}
        self._notebooks: Dict[str, str] = {}  # of the clients that are our pages
        self._run_by_a_page: Set[str] = set()  # kernels
        self._ticker = PeriodicCallback(self._tick, _TICK_MILLISECONDS)
        files = server.contents_manager.event_schema_id
        server.event_logger.add_listener(schema_id=files, listener=self._follow_rename)

    def watch(self, kernel_id: str) -> Tap:
        if kernel_id not in self._taps:
            manager = self._server.kernel_manager.get_kernel(kernel_id)
            self._taps[kernel_id] = Tap(manager, KernelRuns(kernel_id, self.journal))
        if not self._ticker.is_running():
            self._ticker.start()
        return self._taps[kernel_id]

    def note_request(self, kernel_id: str, message: Dict[str, Any]) -> None:
        tap = self.watch(kernel_id)
        tap.check()
        path = self._notebooks.get(message["header"].get("session"))
        run = tap.kernel.request(message, path)
        if run and path:
            self._run_by_a_page.add(kernel_id)
        elif run:
            self._run_by_a_page.discard(kernel_id)
            asyncio.ensure_future(self._ask_for_path(run))  # noqa: RUF006

    def claim(self, client: str, path: str) -> None:
        """A page says which notebook it shows, as two may share a kernel and their cells' ids."""
        self._notebooks[client] = path
        for run in self.journal.runs.values():
            is_known = run.facts["claimed"] and run.facts["path"] == path
            if run.facts["client"] == client and not is_known:
                run.note(path=path, claimed=True)
                self._run_by_a_page.add(run.facts["kernel"])

    def runs_of(self, path: str) -> List[Run]:
        self.catch_up()
        return of_notebook(self.journal.runs.values(), path)

    def catch_up(self) -> None:
        """Whatever a kernel has sent by now is then in the journal."""
        for tap in self._taps.values():
            tap.drain()

    def full_path(self, path: str) -> str:
        """The same in a later session, whatever its file browser's root."""
        root = os.path.realpath(self._server.root_dir)
        return os.path.normpath(os.path.join(root, path.lstrip("/")))

    async def close(self) -> None:
        self._ticker.stop()
        while self._taps:
            self._taps.popitem()[1].close()
        await self._writer.close()

    async def _follow_rename(self, logger: EventLogger, schema_id: str, data: dict) -> None:  # type: ignore[type-arg]
        """Of a notebook or its folder. Older event loggers insist on just this signature."""
        if data.get("action") == "rename":
            old, new = self.full_path(data["source_path"]), self.full_path(data["path"])
            for run in self.journal.runs.values():
                if f"{run.facts['path']}/".startswith(f"{old}/"):
                    run.note(path=new + run.facts["path"][len(old) :])

    async def _ask_for_path(self, run: Run) -> None:
        with contextlib.suppress(web.HTTPError, KeyError):
            session = await self._server.session_manager.get_session(kernel_id=run.facts["kernel"])
            if run.facts["path"] is None:
                run.note(path=self.full_path(session["path"]))

    def _tick(self) -> None:
        for kernel_id, tap in list(self._taps.items()):
            if kernel_id in self._server.kernel_manager:
                tap.check()
                self._bound_backlog(kernel_id, tap)
            else:
                self._taps.pop(kernel_id).close()
        self.journal.trim()
        self._writer.flush()

    def _bound_backlog(self, kernel_id: str, tap: Tap) -> None:
        """Only for our own page, which has the record instead."""
        kernels = self._server.kernel_manager
        is_long = tap.messages > _LONGEST_BACKLOG_MESSAGES or tap.bytes > _LONGEST_BACKLOG_BYTES
        if kernels.kernel_model(kernel_id)["connections"]:
            tap.messages = tap.bytes = 0
        elif is_long and kernel_id in self._run_by_a_page:
            kernels.stop_buffering(kernel_id)
