"""Tells a kernel's clients what they missed besides output: its status, widgets and prompts.

That goes on their websockets to the kernel, and so stays in order with the kernel's own messages.
src/missed/kernelsync.ts is the other end.
"""

import asyncio
import functools
import logging
from typing import Any, Callable, Container, Dict, Optional, Set

from ...cells.run import Content
from ..futures import log_failure
from .client_socket import ClientSocket, Message
from .kernel_runs import COMMS
from .prompts import Prompts
from .subscription import OutputSubscription
from .widgets.feed import WidgetFeed
from .widgets.states import TARGET

SYNC_REQUEST, _SYNC_REPLY, _PROMPT = "gpunb_sync_request", "gpunb_sync_reply", "gpunb_prompt"
#: The messages from a client that `KernelClients.intercept` wants.
INTERCEPTED = (SYNC_REQUEST, "execute_request", "input_reply", "comm_info_request", *COMMS)
_WIDGET_CONTROL = "jupyter.widget.control"


class _Client:
    """One websocket."""

    def __init__(self, socket: ClientSocket, is_returning: bool) -> None:
        self.socket = socket
        self.id = socket.client_id  # a page keeps it when it reconnects
        self.is_returning = is_returning
        self.feed = WidgetFeed(socket)
        self.control_comms: Set[str] = set()
        #: Done once Jupyter has sent what it had queued, and passes the kernel's messages on.
        self.subscribed: "Optional[asyncio.Future[Any]]" = None


class KernelClients:
    """One kernel's websockets. `pages` has the ids of the clients that have the sidebar."""

    def __init__(
        self, subscription: OutputSubscription, pages: Container[str], log: logging.Logger
    ) -> None:
        self._prompts = Prompts(subscription.session, self._share_prompt)
        self._subscription = subscription
        self._runs = subscription.runs
        self._pages = pages
        self._log = log
        self._clients: Dict[Any, _Client] = {}  # by Jupyter's connection
        self._ever_connected: Set[str] = set()
        self._showing_widgets: Set[str] = set()  # the clients whose widgets we keep up to date
        self._reported_lost: Set[str] = set()  # requests that a page was told never arrived

    def connect(self, connection: Any, connect: Callable[[], Any]) -> Any:
        """Runs Jupyter's own `connect`, and returns what that does."""
        self._subscription.check_for_restart()
        socket = ClientSocket(connection, lambda: self._subscription.kernel_session)
        is_returning = socket.client_id in self._ever_connected
        client = self._clients[connection] = _Client(socket, is_returning)
        self._ever_connected.add(client.id)
        if client.id not in self._pages:
            self._showing_widgets.discard(client.id)
        self._prompts.release(client.id)
        client.subscribed = connect()
        if connection.channels and "stdin" not in connection.channels:  # `disconnect` took it
            stream = connection.kernel_manager.connect_stdin(identity=connection.session.bsession)
            stream.channel = "stdin"
            connection.channels["stdin"] = stream
        return client.subscribed

    def disconnect(self, connection: Any) -> None:
        """Keeps the stdin socket of a page with unfinished cells, which may yet call input()."""
        client = self._clients.pop(connection, None)
        if client and client.id in self._pages and self._runs.has_unfinished(client.id):
            stream = connection.channels.pop("stdin", None)
            if stream and not stream.closed():
                self._prompts.keep(client.id, stream)

    def intercept(self, connection: Any, message: Message) -> bool:
        """Looks at a message from a client. Returns whether to keep it from the kernel."""
        client, kind = self._clients[connection], message["header"]["msg_type"]
        if kind == SYNC_REQUEST:
            self._once_subscribed(client, lambda: self._sync(client, message))
            return True
        if kind == "comm_info_request":
            if self._feeds_widgets_to(client) and message["content"].get("target_name") == TARGET:
                self._once_subscribed(client, lambda: self._send_comm_info(client, message))
                return True
            return False
        if kind == "input_reply":
            self._note_answer(str(message["content"].get("value", "")))
        if kind in COMMS:
            return self._on_clients_comm(client, kind, message)
        # The old connection may yet deliver a request, after the page has said that it was lost.
        return message["header"].get("msg_id") in self._reported_lost

    def withhold(self, connection: Any, message: Message) -> bool:
        """Looks at a prompt or a comm's message for a client. Returns whether to keep it back."""
        client, kind = self._clients.get(connection), message["header"]["msg_type"]
        if kind == "input_request":
            self._prompts.note(message)
        if client is None or kind not in COMMS:
            return False
        comm, known = message["content"]["comm_id"], client.feed.known
        if kind == "comm_open":
            is_repeat = comm in known  # a second model would leave the first one's views frozen
            known.add(comm)
            return is_repeat
        if kind == "comm_close":
            known.discard(comm)
            return False
        return self._feeds_widgets_to(client) and self._echoes_captured_output(message["content"])

    def tick(self) -> None:
        """Shares captured output, and corrects the pages if a busy kernel has said "idle"."""
        self._share_captured_output()
        self._prompts.release_all_but(self._runs.has_unfinished)
        seems_idle, self._subscription.seems_idle = self._subscription.seems_idle, False
        for client in self._clients.values():
            if seems_idle and client.id in self._pages:
                self._once_subscribed(client, functools.partial(self._send_status, client.socket))

    def close(self) -> None:
        self._prompts.release_all_but(lambda _: False)

    def _share_captured_output(self) -> None:
        """Updates Output widgets in other clients, as a client captures only its own output."""
        widgets = self._runs.widgets
        for comm, sources in widgets.take_captured().items():
            widget = widgets.open[comm]
            widget.changed = self._subscription.last_message_at  # in case this update is lost
            for client in self._clients.values():
                if self._feeds_widgets_to(client) and sources != {client.id}:
                    client.feed.update(comm, {"outputs": widget.state["outputs"]})

    def _sync(self, client: _Client, request: Message) -> None:
        """Answers a page that has connected. Whatever it sent before this request has arrived."""
        asked, socket, widgets = request["content"], client.socket, self._runs.widgets
        since = int(asked["since"])
        reply: Content = {"status": "ok", "widgets": []}
        if self._feeds_widgets_to(client) and asked.get("widgets") is None:
            reply["widgets"] = [*widgets.open, *(c for c, at in widgets.closed if at >= since)]
        elif self._feeds_widgets_to(client):
            client.feed.known.update(asked["widgets"])
            client.feed.catch_up(widgets, since)
        lost = reply["lost"] = [run for run in asked["runs"] if not self._runs.was_sent(run)]
        self._reported_lost.update(lost)
        for run in asked["runs"]:
            if not self._runs.is_unfinished(run):  # JupyterLab's toolbar waits for this
                parent = dict(request["header"], msg_id=run)
                socket.send("iopub", "status", {"execution_state": "idle"}, parent)
        prompt = self._prompts.waiting
        is_waiting = prompt and self._runs.is_unfinished(prompt["parent_header"].get("msg_id"))
        socket.send("stdin", _PROMPT, {"prompt": prompt if is_waiting else None})
        self._send_status(socket)
        socket.send("shell", _SYNC_REPLY, reply, request["header"])

    def _on_clients_comm(self, client: _Client, kind: str, message: Message) -> bool:
        """Answers a request for every widget's state, as a busy kernel would not."""
        content = message["content"]
        comm = content["comm_id"]
        is_control = kind == "comm_open" and content.get("target_name") == _WIDGET_CONTROL
        # Only a page with the sidebar can say which widgets it has kept through an outage.
        can_answer = client.id in self._pages or not client.is_returning
        if is_control and can_answer and self._runs.widgets.is_complete:
            client.control_comms.add(comm)
            self._showing_widgets.add(client.id)
        if comm not in client.control_comms:
            if kind == "comm_open":
                client.feed.known.add(comm)
            at, buffers = self._subscription.last_message_at, message.get("buffers") or ()
            self._runs.widgets.on_comm(kind, at, content, buffers, from_client=True)
            return False
        if kind == "comm_msg":
            self._once_subscribed(client, lambda: self._send_states(client, comm))
        return True

    def _send_states(self, client: _Client, control_comm: str) -> None:
        """Opens the widgets one by one, since a page misses updates while it loads a whole set."""
        if not client.is_returning:
            client.feed.catch_up(self._runs.widgets, self._subscription.last_message_at + 1)
        data = {"method": "update_states", "states": {}, "buffer_paths": []}
        client.socket.send("iopub", "comm_msg", {"comm_id": control_comm, "data": data})

    def _send_comm_info(self, client: _Client, request: Message) -> None:
        """Lists the widgets, which a page asks for if they took more than a few seconds to load."""
        known = client.feed.known & self._runs.widgets.open.keys()
        reply = {"status": "ok", "comms": {comm: {"target_name": TARGET} for comm in known}}
        client.socket.send("shell", "comm_info_reply", reply, request["header"])
        client.socket.send("iopub", "status", {"execution_state": "idle"}, request["header"])
        self._send_status(client.socket)

    def _send_status(self, socket: ClientSocket) -> None:
        state = "busy" if self._subscription.is_busy else "idle"
        socket.send("iopub", "status", {"execution_state": state})

    def _once_subscribed(self, client: _Client, send: Callable[[], None]) -> None:
        """Calls `send` at a moment when we and the client have heard the same of the kernel."""

        async def wait_and_send() -> None:
            if client.subscribed is not None:
                await asyncio.wait([client.subscribed])
            output = client.socket.connection.channels.get("iopub")
            if client.socket.connection in self._clients and output and not output.closed():
                self._subscription.check_for_restart()
                self._subscription.drain()
                output.flush()
                self._subscription.drain()
                send()

        sending = asyncio.ensure_future(wait_and_send())
        log_failure(sending, self._log, "A page could not be told its kernel's state.")

    def _feeds_widgets_to(self, client: _Client) -> bool:
        return client.id in self._showing_widgets and self._runs.widgets.is_complete

    def _echoes_captured_output(self, content: Content) -> bool:
        """Whether the kernel is repeating some page's report of an Output widget. Ours is newer."""
        widget, data = self._runs.widgets.open.get(content["comm_id"]), content["data"]
        if not (widget and widget.captured and data.get("method") == "echo_update"):
            return False
        return "outputs" in data["state"]

    def _share_prompt(self, prompt: Message) -> None:
        """Passes a prompt to the other pages, one of which may have taken over its cell."""
        for client in self._clients.values():
            if client.id in self._pages and client.id != prompt["parent_header"].get("session"):
                client.socket.send("stdin", _PROMPT, {"prompt": prompt})

    def _note_answer(self, answer: str) -> None:
        prompt, self._prompts.waiting = self._prompts.waiting, None
        if prompt:
            self._subscription.drain()
            self._runs.on_answer(prompt["parent_header"].get("msg_id"), prompt["content"], answer)
            for client in self._clients.values():
                if client.id in self._pages:
                    client.socket.send("stdin", _PROMPT, {"prompt": None})
