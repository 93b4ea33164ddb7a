"""Records the cell output of every kernel that a client connects to."""

import asyncio
import contextlib
import logging
from typing import Any, Dict, List, Set

from jupyter_events import EventLogger
from tornado import web
from tornado.ioloop import PeriodicCallback

from ...cells.journal import Journal
from ...cells.run import Run
from ..futures import log_failure
from ..paths import absolute_path
from .clients import KernelClients
from .kernel_runs import KernelRuns
from .subscription import OutputSubscription
from .writer import JournalWriter

_TICK_MILLISECONDS = 500
# Jupyter queues messages for a page that has gone, with no bound. It then sends them so fast that
# its own rate limit drops most, and some of what follows.
_MAX_BACKLOG_MESSAGES, _MAX_BACKLOG_BYTES = 1000, 1_000_000


class Recorder:
    """Owns the session's journal, a subscription to each kernel, and the writer of the file."""

    def __init__(self, server: Any, folder: str, log: logging.Logger) -> None:
        self.journal = Journal()
        self._server = server
        self._log = log
        self._writer = JournalWriter(folder, self.journal, log)
        self._subscriptions: Dict[str, OutputSubscription] = {}
        self._clients: Dict[str, KernelClients] = {}
        self._notebooks: Dict[str, str] = {}  # paths, by the client id of a page with the sidebar
        self._last_run_by_a_page: Set[str] = set()  # kernel ids
        self._ticker = PeriodicCallback(self._tick, _TICK_MILLISECONDS)
        files = server.contents_manager.event_schema_id
        server.event_logger.add_listener(schema_id=files, listener=self._follow_rename)

    def subscribe(self, kernel_id: str) -> OutputSubscription:
        """Starts recording a kernel, unless it is already being recorded."""
        if kernel_id not in self._subscriptions:
            manager = self._server.kernel_manager.get_kernel(kernel_id)
            runs = KernelRuns(kernel_id, self.journal)
            subscription = OutputSubscription(manager, runs, self._log)
            self._subscriptions[kernel_id] = subscription
            self._clients[kernel_id] = KernelClients(subscription, self._notebooks, self._log)
        if not self._ticker.is_running():
            self._ticker.start()
        return self._subscriptions[kernel_id]

    def clients_of(self, kernel_id: str) -> KernelClients:
        self.subscribe(kernel_id)
        return self._clients[kernel_id]

    def record_request(self, kernel_id: str, message: Dict[str, Any]) -> None:
        """Adds a run for an execute_request that a client is sending to a kernel."""
        subscription = self.subscribe(kernel_id)
        subscription.check_for_restart()
        path = self._notebooks.get(message["header"].get("session"))
        run = subscription.runs.on_request(message, path)
        if run and path:
            self._last_run_by_a_page.add(kernel_id)
        elif run:
            self._last_run_by_a_page.discard(kernel_id)
            lookup = asyncio.ensure_future(self._set_path_from_kernel(run))
            log_failure(lookup, self._log, "A recorded cell's notebook could not be looked up.")

    def set_notebook(self, client: str, path: str) -> None:
        """Assigns a client's runs, past and future, to the notebook that its page shows.

        Only the page can say which, as two notebooks may share a kernel and their cells' ids.
        """
        self._notebooks[client] = path
        for run in self.journal.runs.values():
            is_known = run.facts["claimed"] and run.facts["path"] == path
            if run.facts["client"] == client and not is_known:
                run.update_facts(path=path, claimed=True)
                self._last_run_by_a_page.add(run.facts["kernel"])

    def widgets_capturing(self, run: Run) -> List[str]:
        subscription = self._subscriptions.get(run.facts["kernel"])
        return subscription.runs.widgets.capturing(run.id) if subscription else []

    def may_have_widget(self, kernel_id: str, comm: str) -> bool:
        if kernel_id not in self._subscriptions:
            return False
        widgets = self._subscriptions[kernel_id].runs.widgets
        return comm in widgets.open or not widgets.is_complete

    def catch_up(self) -> None:
        """Puts into the journal whatever the kernels have sent by now."""
        for subscription in self._subscriptions.values():
            subscription.drain()
            subscription.runs.record_widgets()

    async def close(self) -> None:
        self._ticker.stop()
        while self._subscriptions:
            self._subscriptions.popitem()[1].close()
            self._clients.popitem()[1].close()
        await self._writer.close()

    async def _follow_rename(self, logger: EventLogger, schema_id: str, data: dict) -> None:  # type: ignore[type-arg]
        """Updates runs' paths when a notebook or its folder is renamed.

        Older event loggers insist on exactly this signature.
        """
        if data.get("action") == "rename":
            old = absolute_path(self._server, data["source_path"])
            new = absolute_path(self._server, data["path"])
            for run in self.journal.runs.values():
                if f"{run.facts['path']}/".startswith(f"{old}/"):
                    run.update_facts(path=new + run.facts["path"][len(old) :])

    async def _set_path_from_kernel(self, run: Run) -> None:
        """Gives a run that no page has named the path of its kernel's notebook or console."""
        with contextlib.suppress(web.HTTPError, KeyError):
            session = await self._server.session_manager.get_session(kernel_id=run.facts["kernel"])
            if run.facts["path"] is None:
                run.update_facts(path=absolute_path(self._server, session["path"]))

    def _tick(self) -> None:
        """Notices kernels that restarted or ended, then trims the journal and writes it."""
        for kernel_id, subscription in list(self._subscriptions.items()):
            if kernel_id in self._server.kernel_manager:
                subscription.check_for_restart()
                subscription.runs.record_widgets()
                self._clients[kernel_id].tick()
                self._limit_jupyters_backlog(kernel_id, subscription)
            else:
                self._subscriptions.pop(kernel_id).close()
                self._clients.pop(kernel_id).close()
                self._last_run_by_a_page.discard(kernel_id)
        self.journal.trim()
        self._writer.flush()

    def _limit_jupyters_backlog(self, kernel_id: str, subscription: OutputSubscription) -> None:
        """Discards Jupyter's queue of messages for a disconnected page once it is long.

        It does so only for a page with the sidebar, which gets its output from the journal instead.
        """
        kernels = self._server.kernel_manager
        is_long = (
            subscription.messages > _MAX_BACKLOG_MESSAGES or subscription.bytes > _MAX_BACKLOG_BYTES
        )
        if kernels.kernel_model(kernel_id)["connections"]:
            subscription.messages = subscription.bytes = 0
        elif is_long and kernel_id in self._last_run_by_a_page:
            kernels.stop_buffering(kernel_id)
