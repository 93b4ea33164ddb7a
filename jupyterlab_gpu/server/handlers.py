"""The sidebar's routes: `status`, `stream`, `save`, `release`, `end-process` and `farewell`.

Each refuses a caller who is not logged in, and none counts as user activity.
"""

import asyncio
import json
from typing import Any, Dict, Optional, Union

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from tornado import web, websocket

from ..job.allocation import Allocation
from ..job.current import CurrentJob
from . import processes
from .futures import log_failure
from .monitor import StatusMonitor
from .page import Page

_RELEASE_SAVE_SECONDS = 30.0


class _Handler(JupyterHandler):
    # Otherwise JupyterHub would never find a server idle while a tab is open.
    _track_activity = False

    def initialize(self, monitor: StatusMonitor, allocation: Allocation, **_: Any) -> None:
        self.monitor = monitor
        self.allocation = allocation

    def _fields(self) -> Dict[str, Any]:
        body = self.get_json_body()
        return body if isinstance(body, dict) else {}

    def _refuse(self, status: int, message: str, **details: object) -> None:
        self.set_status(status)
        self.finish(json.dumps({"message": message, **details}))


class StatusHandler(_Handler, APIHandler):
    """GET status: the job and its GPUs, as JSON."""

    auth_resource = "sessions"  # it names notebooks

    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.finish(json.dumps(await self.monitor.status()))


class StreamHandler(WebSocketMixin, websocket.WebSocketHandler, _Handler):
    """The websocket that pushes the status to one page. page.py describes its messages."""

    _page: Optional[Page] = None

    async def get(self, *args: Any, **kwargs: Any) -> None:
        user = self.current_user
        if not (
            user
            and await ensure_async(self.authorizer.is_authorized(self, user, "read", "sessions"))
        ):
            raise web.HTTPError(403)
        await super().get(*args, **kwargs)

    def open(self, *args: Any, **kwargs: Any) -> None:
        super().open(*args, **kwargs)
        self._page = Page(self._send, self.allocation.keep)
        self.monitor.pages.add(self._page)
        history, record = self.monitor.history.describe(), self.allocation.session.id or None
        self._send(json.dumps({"type": "history", "record": record, **history}))

    def on_message(self, message: Union[str, bytes]) -> None:
        try:
            if self._page and self._page.receive(str(message)):
                self.monitor.sample_now()
        except ValueError:
            self.close(1003, "Not a message that this version knows")

    def on_close(self) -> None:
        if self._page:
            self.monitor.pages.discard(self._page)
            self._page.closed()

    def _send(self, message: str) -> "asyncio.Future[None]":
        """Sends a message. The future ends once it is sent; on a closed socket, never."""
        try:
            sent = self.write_message(message)
        except websocket.WebSocketClosedError:
            return asyncio.get_event_loop().create_future()
        closed = (websocket.WebSocketClosedError,)  # on_close deals with that
        log_failure(sent, self.log, "A message to the sidebar could not be sent.", closed)
        return sent


class SaveHandler(_Handler, APIHandler):
    """POST save: has every page save its documents, and lists the failures."""

    auth_resource = "contents"

    @web.authenticated
    @authorized
    async def post(self) -> None:
        failures = await self.monitor.farewell.save(_RELEASE_SAVE_SECONDS)
        await self.finish(json.dumps({"failures": failures}))


class ReleaseHandler(_Handler, APIHandler):
    """POST release: has every page save its documents, then ends the session or the job."""

    auth_resource = "server"  # as for shutting it down

    @web.authenticated
    @authorized
    async def post(self) -> None:
        if not (self.allocation.in_session or self.allocation.job):
            return self._refuse(404, "This server runs in no job.")
        farewell = self.monitor.farewell
        failures = await farewell.save(_RELEASE_SAVE_SECONDS)
        if failures and self.get_query_argument("unsaved", "") != "discard":
            return self._refuse(409, "Not everything could be saved.", failures=failures)
        job = None if self.allocation.supervised else self.allocation.job
        farewell.reason = "stopped"  # in case the scheduler's signal comes before its answer
        refusal = await self._cancel(job) if job else None
        if refusal is not None:
            farewell.reason = None
            return self._refuse(500, f"The scheduler did not end the job: {refusal.strip()}")
        await farewell.tell("stopped")
        self.set_status(202)
        await self.finish()
        if self.allocation.in_session:
            self._end_session()
        return None

    async def _cancel(self, job: CurrentJob) -> Optional[str]:
        """Cancels a job that gpunb did not submit. Returns the reason if that is refused."""
        loop = asyncio.get_event_loop()
        obstacle = await loop.run_in_executor(None, job.why_cannot_cancel)
        in_session = self.allocation.in_session
        if obstacle or not (job.kills_without_warning or in_session):
            return obstacle or await loop.run_in_executor(None, job.cancel)
        # It would leave busy kernels running and a session's secrets behind, so they go first.
        await ensure_async(self.kernel_manager.shutdown_all())
        if in_session:
            await self.monitor.farewell.tell("stopped")
            self.allocation.remove_secrets()
        refusal = await loop.run_in_executor(None, job.cancel)
        if refusal is not None and in_session:
            loop.call_soon(self._end_session)
            return f"{refusal.strip()} The session has been stopped."
        return refusal and f"{refusal} The kernels have been shut down."

    def _end_session(self) -> None:
        self.allocation.mark_stopped()
        self.settings["serverapp"].stop()


class EndProcessHandler(_Handler, APIHandler):
    """POST end-process: signals one of the user's processes on a GPU, and says if it `ended`."""

    auth_resource = "server"

    @web.authenticated
    @authorized
    async def post(self) -> None:
        fields = self._fields()
        pid, command, force = fields.get("pid"), fields.get("command"), fields.get("force") is True
        if not (type(pid) is int and isinstance(command, str)):
            return self._refuse(400, "Give the pid and the command of a process in the status.")
        status = await asyncio.shield(self.monitor.sample_now())
        if not processes.is_running(pid):
            await self.finish(json.dumps({"ended": True}))
            return None
        refusal = processes.why_not_end(pid, command, status["gpus"])
        if refusal:
            return self._refuse(409, refusal)
        try:
            ended = await processes.end(pid, force)
        except PermissionError:
            return self._refuse(409, f"The system does not let this Jupyter end process {pid}.")
        self.log.info("Process %s was told to end, from the sidebar.", pid)
        self.monitor.sample_now()
        await self.finish(json.dumps({"ended": ended}))
        return None


class FarewellHandler(_Handler, APIHandler):
    """POST farewell: the supervisor is about to stop the server. Pages save, and are told why."""

    auth_resource = "server"

    @web.authenticated
    @authorized
    async def post(self) -> None:
        fields = self._fields()
        reason, seconds = fields.get("reason"), fields.get("seconds")
        if not (isinstance(reason, str) and isinstance(seconds, (int, float)) and seconds >= 0):
            raise web.HTTPError(400, "A farewell needs a reason and seconds.")
        await self.monitor.farewell.save_and_tell(reason, seconds)
        await self.finish("{}")


ROUTES = {
    "status": StatusHandler,
    "stream": StreamHandler,
    "save": SaveHandler,
    "release": ReleaseHandler,
    "end-process": EndProcessHandler,
    "farewell": FarewellHandler,
}
